//! Belljar: an MCP server that runs each tool as a sandboxed, traced WASI component.
//!
//! A call flows one way, and imports point the same way:
//!
//! ```text
//! cli → dev → mcp | console | install | scaffold → invoke → catalog → source → sandbox → recorder, config
//! ```

mod approval;
mod caller;
mod catalog;
pub mod cli;
mod config;
mod console;
mod dev;
mod history;
mod install;
mod invoke;
mod mcp;
mod origin_guard;
mod recorder;
mod recording;
mod replay;
mod sandbox;
mod scaffold;
mod settings;
mod source;
mod throttle;
