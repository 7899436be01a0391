//! A component's name in the folder.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::settings;
use crate::source::remote::PINNED_SUFFIX;

const MAX_LENGTH: usize = 200;

/// A file name without `.wasm`, known to stay inside the folder and to be served from it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Stem(String);

impl Stem {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn component_file(&self) -> String {
        format!("{self}.wasm")
    }

    pub fn lock_file(&self) -> String {
        format!("{self}.lock")
    }

    /// In JSON, and in YAML.
    pub fn description_files(&self) -> [String; 2] {
        ["json", "yaml"].map(|format| format!("{self}.openapi.{format}"))
    }

    pub fn pinned_list_file(&self) -> String {
        format!("{self}{PINNED_SUFFIX}")
    }

    /// Every file that `add` may write beside the manifest.
    pub fn files(&self) -> Vec<String> {
        [self.pinned_list_file(), self.component_file(), self.lock_file()]
            .into_iter()
            .chain(self.description_files())
            .collect()
    }

    pub fn manifest_file(&self) -> String {
        format!("{self}.toml")
    }
}

impl FromStr for Stem {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        let stem = name.strip_suffix(".wasm").unwrap_or(name);
        ensure!(
            stem.starts_with(|c: char| c != '.')
                && stem.len() <= MAX_LENGTH
                && !stem.contains(['/', '\\'])
                && !stem.contains(belljar_telemetry::terminal::is_invisible),
            "{name:?} cannot name a component: use a visible file name of at most {MAX_LENGTH} \
             bytes, with no slash and no leading dot"
        );
        // macOS would take `Belljar.toml` for the settings too.
        ensure!(
            !stem.eq_ignore_ascii_case(settings::STEM),
            "the name {stem:?} is reserved for the host's settings: choose another"
        );
        Ok(Self(stem.into()))
    }
}

impl fmt::Display for Stem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stem_is_one_visible_file_name() {
        for name in ["", ".", "..", "../x", "a/b", "a\\b", ".x", ".wasm", "a\nb", "Belljar.wasm"] {
            assert!(name.parse::<Stem>().is_err(), "{name:?}");
        }
        assert_eq!("météo-1.2.wasm".parse::<Stem>().unwrap().manifest_file(), "météo-1.2.toml");
    }
}
