//! What a file would offer, without serving it.

use std::path::Path;

use anyhow::Result;
use rmcp::model::{Prompt, Tool};
use serde_json::{Value, json};

use super::loader::Loader;
use super::manifest::{Manifest, Pin, ToolSettings};
use super::naming::name;
use super::offer::Named;
use crate::guest::Skipped;
use crate::sandbox::Sandbox;

pub struct Inspection {
    /// SHA-256, in hex.
    pub digest: String,
    pub size: u64,
    pub imports: Vec<String>,
    pub tools: Vec<Tool>,
    pub prompts: Vec<Prompt>,
    /// Each URI or template, and its listing.
    pub resources: Vec<(String, Value)>,
    pub skipped: Vec<Skipped>,
}

/// Runs nothing of the component but `describe`, with no grants.
pub async fn inspect(file: &Path, stem: &str, pin: &Pin) -> Result<Inspection> {
    let guest = Loader::new(Sandbox::new(0)?).load(file.into(), None).await?;
    let prefix = pin.prefix.as_deref().unwrap_or(stem);
    let settings = pin.functions.iter().map(|it| (it.clone(), ToolSettings::default()));
    let manifest = Manifest { tools: settings.collect(), ..Manifest::default() };
    let Named { tools, skipped } = Named::new(&guest, prefix, &manifest)?;
    let mut prompts = guest.prompts.clone();
    prompts.iter_mut().for_each(|prompt| prompt.name = name(prefix, &prompt.name));
    let resources = guest.resources.iter().map(|it| (it.uri.clone(), json!(it)));
    let templates = guest.templates.iter().map(|(it, _)| (it.uri_template.clone(), json!(it)));
    Ok(Inspection {
        digest: guest.digest.clone(),
        size: file.metadata()?.len(),
        imports: guest.program.imports.clone(),
        tools: tools.into_iter().map(|(listing, _)| listing).collect(),
        prompts,
        resources: resources.chain(templates).collect(),
        skipped,
    })
}
