//! The two ways to be a tool: plain exported functions, and the interfaces in `wit/`.

mod answer;
mod content;
mod describe;
mod plain;
mod prompt;
mod resource;
mod tool;
mod weight;

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use rmcp::model::{Prompt, Resource, ResourceTemplate};

pub use self::answer::{Answer, Question, Questions, Refusal, object_size};
use self::describe::Exports;
pub use self::plain::{Docs, Skipped};
pub use self::prompt::{Complete, GetPrompt, Target};
pub use self::resource::{Pattern, ReadResource};
pub use belljar_schema::incompatibility;
pub use self::tool::Callable;
pub use self::weight::{count_values, parsed_weight};
use crate::sandbox::Program;

/// Of tools, prompts and resources together.
pub const MAX_OFFERS: usize = 10_000;
const CLIENT_INTERFACE: &str = "belljar:tool/client@";

/// What one component's bytes offer, under their own names.
pub struct Guest {
    pub program: Program,
    /// SHA-256, in hex.
    pub digest: String,
    pub tools: Vec<Arc<Callable>>,
    pub prompts: Vec<Prompt>,
    pub resources: Vec<Resource>,
    pub templates: Vec<(ResourceTemplate, Arc<Pattern>)>,
    pub skipped: Vec<Skipped>,
    /// Whether it can send progress or logs to the client, or ask it anything.
    pub talks_to_client: bool,
    exports: Exports,
}

impl Guest {
    /// Runs the component's `describe` functions, if it has any, with no grants.
    pub async fn new(program: Program, digest: String, docs: &Docs) -> Result<Self> {
        let (functions, skipped) = plain::discover(program.component(), docs);
        let mut guest = Self {
            tools: functions.into_iter().map(Callable::plain).map(Arc::new).collect(),
            prompts: Vec::new(),
            resources: Vec::new(),
            templates: Vec::new(),
            skipped,
            talks_to_client: program.imports.iter().any(|name| name.starts_with(CLIENT_INTERFACE)),
            exports: Exports::find(&program)?,
            program,
            digest,
        };
        guest.describe().await?;
        if guest.offers() == 0 {
            let reasons = guest.skipped.iter().map(|it| format!("; {}: {}", it.name, it.reason));
            bail!(
                "it exports no function that can be a tool{}; export one from its WIT world",
                reasons.take(5).collect::<String>()
            );
        }
        ensure!(guest.offers() <= MAX_OFFERS, "it offers over the limit of {MAX_OFFERS} tools");
        Ok(guest)
    }

    pub fn offers(&self) -> usize {
        self.tools.len() + self.prompts.len() + self.resources.len() + self.templates.len()
    }
}
