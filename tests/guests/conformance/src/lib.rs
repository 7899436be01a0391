//! The fixtures that `@modelcontextprotocol/conformance` calls, as an ordinary component.

mod asking;
mod prompts;
mod resources;
mod schemas;
mod tools;

const PIXEL: &[u8] = include_bytes!("pixel.png");
