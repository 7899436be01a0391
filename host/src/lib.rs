//! Belljar: an MCP server that runs each tool as a sandboxed, traced WASI component.
//!
//! A call flows one way, and imports point the same way:
//!
//! ```text
//! cli → mcp | console | install → invoke → catalog → guest → sandbox → recorder, config
//! ```

mod catalog;
pub mod cli;
mod config;
mod console;
mod guest;
mod install;
mod invoke;
mod mcp;
mod recorder;
mod sandbox;
mod settings;
