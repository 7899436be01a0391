//! Where components run: the engine, what they may use, and how much.
//!
//! Each capability is a module that owns its configuration and its linking.

pub mod bindings;
mod cache;
mod call;
mod client;
mod compile;
mod engine;
mod env;
mod files;
mod gate;
mod http;
mod jar;
mod limits;
mod logging;
mod memory;
mod otel;
mod scheduler;
mod sockets;
mod state;
mod stdio;
mod tracing;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use wasmtime::Engine;
use wasmtime::component::{Component, InstancePre, Linker};

use self::cache::Cache;
pub use self::call::{Call, Denial, Incidents};
pub use self::client::{Ask, Client, Notice};
pub use self::compile::{COMPILE_COMMAND, MAX_COMPONENT_BYTES, compile_standard_input};
pub use self::env::Env;
pub use self::files::Mount;
pub use self::gate::{Gate, Throttle};
pub use self::http::{HttpRule, http_budget};
pub use self::jar::{Grants, Jar, Ran, Run, Stop, Usage, Work};
pub use self::limits::{LimitSettings, Limits};
pub use self::memory::{Account, Budget, Shortage};
pub use self::scheduler::workers;
pub use self::state::State;

/// A compiled and linked component.
pub struct Program {
    pub pre: InstancePre<State>,
    pub imports: Vec<String>,
}

impl Program {
    pub fn component(&self) -> &Component {
        self.pre.component()
    }
}

pub struct Sandbox {
    engine: &'static Engine,
    linker: Linker<State>,
    cache: Cache,
    pub memory: Arc<Budget>,
}

impl Sandbox {
    pub fn new(total_memory: u64) -> Result<Self> {
        limits::raise_descriptor_limit();
        let engine = engine::shared();
        let mut linker = Linker::new(engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        let capabilities = [
            env::link,
            http::link,
            sockets::link,
            tracing::link,
            logging::link,
            otel::link,
            client::link,
        ];
        capabilities.iter().try_for_each(|link| link(&mut linker))?;
        Ok(Self { engine, linker, cache: Cache::open(engine), memory: Budget::new(total_memory) })
    }

    pub fn cache_folder(&self) -> Option<&Path> {
        self.cache.folder()
    }

    /// Compiles `bytes`, whose SHA-256 is `digest`, unless the cache has them. It blocks.
    pub fn load(&self, bytes: &[u8], digest: &str) -> Result<Program> {
        compile::check_header(bytes)?;
        let component = self.cache.get_or_compile(digest, || compile::in_child_process(bytes))?;
        let kind = component.component_type();
        let imports = kind.imports(self.engine).map(|(name, _)| name.to_owned()).collect();
        let pre = self.linker.instantiate_pre(&component).map_err(|error| {
            anyhow!(
                "it needs an import that Belljar does not provide ({error:#}); rebuild it against \
                 WASI 0.2 alone, or compose it with a component that exports this"
            )
        })?;
        Ok(Program { pre, imports })
    }
}
