//! What a file would offer, without serving it.

use std::path::Path;

use anyhow::{Context, Result};
use rmcp::model::{Prompt, Tool};
use serde_json::{Value, json};

use super::manifest::{Manifest, ToolSettings};
use super::naming::name;
use super::pin::Pin;
use super::tools::NamedTools;
use crate::config::Stamp;
use crate::sandbox::LimitSettings;
use crate::source::{Description, Loader, Skipped};

pub struct Inspection {
    /// SHA-256, in hex.
    pub digest: String,
    pub size: u64,
    pub imports: Vec<String>,
    pub instructions: Option<String>,
    pub tools: Vec<Tool>,
    pub prompts: Vec<Prompt>,
    /// Each URI or template, and its listing.
    pub resources: Vec<(String, Value)>,
    pub skipped: Vec<Skipped>,
}

/// Runs nothing of the component but `describe`, with no grants.
pub async fn inspect(file: &Path, stem: &str, pin: &Pin) -> Result<Inspection> {
    let size = file.metadata()?.len();
    let component = Stamp::of(file).map(|stamp| (file.into(), stamp));
    let spec = Manifest::default().spec(component.as_ref(), &LimitSettings::default());
    let source = Loader::new()?.load(spec.context("it has gone")?).await?;
    let imports = source.program().map(|program| program.imports.to_vec()).unwrap_or_default();
    Ok(Inspection { size, imports, ..inspect_description(source.describe(), stem, pin)? })
}

/// Under the names that clients would see.
pub fn inspect_description(offered: &Description, stem: &str, pin: &Pin) -> Result<Inspection> {
    let prefix = pin.prefix.as_deref().unwrap_or(stem);
    let settings = pin.functions.iter().map(|it| (it.clone(), ToolSettings::default()));
    let manifest =
        Manifest { tools: settings.collect(), only: pin.only.clone(), ..Manifest::default() };
    let NamedTools { tools, skipped } = NamedTools::new(offered, prefix, &manifest)?;
    let mut prompts = offered.prompts.clone();
    prompts.iter_mut().for_each(|prompt| prompt.name = name(prefix, &prompt.name));
    let resources = offered.resources.iter().map(|it| (it.uri.clone(), json!(it)));
    let templates = offered.templates.iter().map(|(it, _)| (it.uri_template.clone(), json!(it)));
    Ok(Inspection {
        digest: offered.digest.clone(),
        size: 0,
        imports: Vec::new(),
        instructions: offered.instructions.clone(),
        tools: tools.into_iter().map(|tool| tool.listing).collect(),
        prompts,
        resources: resources.chain(templates).collect(),
        skipped,
    })
}
