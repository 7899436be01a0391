//! `sre-copilot`: an on-call agent whose every run is one trace.
//!
//! Imports point one way: `cli → run → model | toolbox | memory → conversation | person`.

pub mod cli;
mod conversation;
mod instructions;
mod memory;
mod metrics;
mod model;
pub mod options;
mod person;
pub mod report;
mod run;
mod secrets;
pub mod tap;
mod text;
mod toolbox;

/// The default `service.name`, and `gen_ai.agent.name`.
const NAME: &str = "sre-copilot";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The value of a variable, unless it is unset or blank.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
