//! Transports, authentication, and MCP messages to and from calls.

mod changes;
mod client;
mod delivery;
mod handler;
pub mod http;
mod lists;
mod message;
mod request_info;
mod shortcut;
pub mod stdio;
mod unanswered;

pub use self::handler::Handler;

pub const MAX_REQUEST_BYTES: usize = 16 << 20;
