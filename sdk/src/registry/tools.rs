//! `#[tool]` functions.

use serde::de::DeserializeOwned;

use super::{find, run, sorted};
use crate::bindings::tools::{Guest, Output, ToolInfo};
use crate::bindings::{Component, types};
use crate::error::{Error, Result};

pub struct Tool {
    pub name: &'static str,
    pub describe: fn() -> ToolInfo,
    pub call: fn(&str) -> Result<Output>,
}

inventory::collect!(Tool);

impl Guest for Component {
    fn describe() -> Vec<ToolInfo> {
        sorted(|tool: &Tool| tool.name).map(|tool| (tool.describe)()).collect()
    }

    fn call(name: String, arguments: String) -> Result<Output, types::Error> {
        let tool = find(|tool: &Tool| tool.name == name)?;
        run(|| (tool.call)(&arguments))
    }
}

/// The host has checked the schema, but a type may ask for more than its schema says.
pub fn parse_arguments<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json))
        .map_err(|error| Error::invalid_arguments(error.to_string()))
}
