//! Transports, authentication, and MCP messages to and from calls.

mod asking;
mod changes;
mod conversation;
mod handler;
pub mod http;
mod lists;
mod message;
mod notices;
mod origin;
mod requests;
pub mod stdio;

pub use self::handler::Handler;

pub const MAX_REQUEST_BYTES: usize = 16 << 20;
