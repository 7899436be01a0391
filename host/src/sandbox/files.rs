//! `[[mount]]`: the only folders that a tool sees.

use std::fmt;
use std::path::{Component, Path};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};

use crate::config::{FolderPath, Text};

/// A folder that the tool may use.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mount {
    /// The folder. A relative path starts at the manifest's folder.
    pub host: FolderPath,
    /// Where the tool finds it, such as "/data". With "/", relative paths work.
    #[serde(deserialize_with = "absolute")]
    pub guest: Text,
    /// Whether the tool may change it. Default false.
    #[serde(default)]
    pub write: bool,
}

fn absolute<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Text, D::Error> {
    let text = Text::deserialize(deserializer)?;
    let path = Path::new(text.as_str());
    match path.is_absolute() && !path.components().any(|part| part == Component::ParentDir) {
        true => Ok(text),
        false => {
            Err(de::Error::custom(format!("`{text}` must be an absolute path, such as \"/data\"")))
        }
    }
}

impl Mount {
    /// What the model is told: nothing of the host's side.
    pub fn as_seen_by_tool(&self) -> String {
        format!("{} ({})", self.guest.as_str(), self.access())
    }

    fn access(&self) -> &'static str {
        if self.write { "read-write" } else { "read-only" }
    }
}

impl fmt::Display for Mount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "mount {} at {} ({})", self.host.written, self.guest, self.access())
    }
}
