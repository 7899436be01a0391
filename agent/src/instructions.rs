//! The system prompt: the built-in one, and what a team adds to it.

use std::fs::File;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::options::Prompt;
use crate::text;

const DIGEST_CHARS: usize = 12;
const HEADING: &str = "The team's instructions
These come from the team that runs you. Where they differ from the above, they hold.";

/// Empty by default.
#[derive(Clone, Default)]
pub struct Instructions {
    addition: String,
    version_suffix: String,
}

impl Instructions {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = text::read_limited(File::open(path)?)?;
        let text = text::decode(&bytes)?;
        ensure!(!text.trim().is_empty(), "it is empty");
        Ok(Self {
            addition: format!("\n{HEADING}\n\n{text}"),
            version_suffix: format!("+{}", &text::sha256(&bytes)[..DIGEST_CHARS]),
        })
    }

    pub fn system_prompt(&self, prompt: Prompt) -> String {
        format!("{}{}", prompt.text(), self.addition)
    }

    /// The value of `agent.prompt.version`.
    pub fn version(&self, prompt: Prompt) -> String {
        format!("{}{}", prompt.name(), self.version_suffix)
    }
}
