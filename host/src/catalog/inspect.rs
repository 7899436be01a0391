//! What a file would offer, without serving it.

use std::path::Path;

use anyhow::Result;
use rmcp::model::{Prompt, Tool};

use super::loader::Loader;
use super::manifest::Manifest;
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
    /// URIs and templates.
    pub resources: Vec<String>,
    pub skipped: Vec<Skipped>,
}

/// Runs nothing of the component but `describe`, with no grants.
pub async fn inspect(file: &Path, stem: &str, prefix: Option<&str>) -> Result<Inspection> {
    let guest = Loader::new(Sandbox::new(0)?).load(file.into(), None).await?;
    let prefix = prefix.unwrap_or(stem);
    let Named { tools, skipped } = Named::new(&guest, prefix, &Manifest::default())?;
    let mut prompts = guest.prompts.clone();
    prompts.iter_mut().for_each(|prompt| prompt.name = name(prefix, &prompt.name));
    let templates = guest.templates.iter().map(|(template, _)| template.uri_template.clone());
    Ok(Inspection {
        digest: guest.digest.clone(),
        size: file.metadata()?.len(),
        imports: guest.program.imports.clone(),
        tools: tools.into_iter().map(|(listing, _)| listing).collect(),
        prompts,
        resources: guest.resources.iter().map(|it| it.uri.clone()).chain(templates).collect(),
        skipped,
    })
}
