//! Where calls run: the engine, what they may use, and how much.
//!
//! Each capability is a module that owns its configuration and its linking.

mod approval;
pub mod bindings;
mod cache;
mod cached_files;
mod call;
pub mod child;
mod client;
mod client_channel;
mod clocks;
mod compile;
mod engine;
mod env;
mod environment;
mod file_access;
mod files;
mod functions;
mod grants;
mod http;
mod idle_slots;
mod instance;
mod kept;
mod keyvalue;
mod limiter;
mod limits;
mod logging;
mod memory;
mod npm_engine;
mod otel;
mod program;
mod queue;
mod random;
mod scheduler;
mod sockets;
mod state;
mod stdio;
mod store;
mod tape;
mod threads;
mod tracing;

pub use self::approval::{Approval, Approve, HeldWrite};
pub use self::call::{Call, Denial, Incidents, StoppedWrite};
pub use self::client::{Ask, ClientState, Notice, Question, ToClient};
pub use self::client_channel::{ClientReceiver, client_channel};
pub use self::compile::{
    COMPILE_COMMAND, CompileArgs, MAX_COMPONENT_BYTES, check_header, compile_standard_input,
    end_compiles_with_host,
};
pub use self::engine::usable_memory;
pub use self::env::{Env, Variable, misplaced_key, read_env};
pub use self::environment::{Environment, Need, Rights};
pub use self::file_access::MAX_BLOCKED_FILES;
pub use self::files::Mount;
pub use self::grants::{Grants, Holdings, Sandbox};
pub use self::http::{HttpRule, Reads, http_budget};
pub use self::idle_slots::trim_idle_slots;
pub use self::instance::{Stop, Work};
pub use self::kept::Lifetime;
pub use self::keyvalue::StoreGrant;
pub use self::limiter::Shortage;
pub use self::limits::{LimitSettings, Limits};
pub use self::memory::{Account, Budget, Reservation};
pub use self::program::{Program, ProgramLoader, on_own_thread};
pub use self::queue::{MAX_QUEUED_CALLS, NoTurn, Queue, Turn};
pub use self::state::State;
pub use self::store::Store;
pub use self::tape::{Departure, Effects, Mask, Tape};
pub use self::threads::{MAX_BLOCKING_THREADS, cores, serving_thread, workers};

/// The version under which wasmtime-wasi defines the functions that capabilities replace.
const WASI: &str = "0.2.12";
