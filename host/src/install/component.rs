//! A component's bytes, held in memory so that what is checked is what is installed.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempDir;

use super::stem::Stem;
use crate::catalog::{self, Inspection, Pin, sha256};

pub struct ComponentFile {
    pub bytes: Vec<u8>,
    /// SHA-256, in hex.
    pub digest: String,
}

impl ComponentFile {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { digest: sha256(&bytes), bytes }
    }

    /// Whether these are the bytes that `pin` names.
    pub fn matches(&self, pin: &str) -> bool {
        pin.strip_prefix("sha256:").unwrap_or(pin).eq_ignore_ascii_case(&self.digest)
    }

    /// Under its own name, in a folder that goes when it is dropped.
    pub(super) fn temporary_copy(&self, stem: &Stem) -> Result<(TempDir, PathBuf)> {
        let staging = tempfile::tempdir().context("cannot make a temporary folder")?;
        let file = staging.path().join(stem.component_file());
        std::fs::write(&file, &self.bytes).context("cannot write to the temporary folder")?;
        Ok((staging, file))
    }

    /// Loads the component as the host would, away from the tools folder.
    pub async fn validate(&self, stem: &Stem, pin: &Pin) -> Result<Inspection> {
        let (staging, file) = self.temporary_copy(stem)?;
        let found = catalog::inspect(&file, stem.as_str(), pin).await.map_err(|error| {
            let temporary = format!("{}/", staging.path().display());
            anyhow!(format!("{error:#}").replace(&temporary, ""))
        })?;
        ensure!(
            !(found.tools.is_empty() && found.prompts.is_empty() && found.resources.is_empty()),
            "it exports nothing that can be a tool; `belljar inspect` lists what was skipped"
        );
        Ok(found)
    }
}
