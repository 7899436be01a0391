//! Reading a manifest only as far as installing needs.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, de};

use super::manifest::digest;
use crate::config::{self, Text};

/// The keys of a manifest that say which bytes it is for.
#[derive(Default)]
pub struct Pin {
    pub sha256: Option<String>,
    pub source: Option<String>,
    pub prefix: Option<String>,
    /// Those that `[tools]` names, which the bytes must have.
    pub functions: Vec<String>,
    pub only: Option<Vec<String>>,
}

impl Pin {
    /// Expands no other key, so the tool's secrets need not be at hand.
    pub fn read(manifest: &Path) -> Result<Self> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Keys {
            #[serde(deserialize_with = "digest")]
            sha256: Option<String>,
            source: Option<Text>,
            prefix: Option<Text>,
            tools: BTreeMap<String, de::IgnoredAny>,
            only: Option<Vec<String>>,
        }

        let Keys { sha256, source, prefix, tools, only } = config::load(manifest).value?;
        let owned = |text: Text| text.as_str().to_owned();
        let functions = tools.into_keys().collect();
        Ok(Self { sha256, source: source.map(owned), prefix: prefix.map(owned), functions, only })
    }
}
