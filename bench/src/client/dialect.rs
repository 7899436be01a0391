//! What one client's requests look like.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

const MODERN: &str = "2026-07-28";

#[derive(Clone, Copy, PartialEq)]
pub enum Era {
    /// With a handshake, and over HTTP a session.
    Legacy,
    Modern,
}

#[derive(Clone, Deserialize)]
pub struct Dialect {
    pub version: String,
    pub capabilities: Value,
    /// Those beyond what the protocol asks for.
    pub headers: BTreeMap<String, String>,
    /// A call, with `$id$`, `$tool$` and `$arguments$` to fill in.
    pub call: Option<String>,
}

impl Dialect {
    /// The benchmark's own: what the protocol requires, and a `traceparent`.
    pub fn plain(era: Era) -> Self {
        let version = if era == Era::Modern { MODERN } else { "2025-06-18" }.into();
        Self { version, capabilities: json!({}), headers: BTreeMap::new(), call: None }
    }

    /// The official clients', by name. A test in `tests/bench` compares them with the real ones.
    pub fn official() -> Result<BTreeMap<String, Self>> {
        Ok(serde_json::from_str(include_str!("../../clients.json"))?)
    }

    pub fn era(&self) -> Era {
        if self.version == MODERN { Era::Modern } else { Era::Legacy }
    }
}
