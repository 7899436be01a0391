//! The folder at one moment.

use std::sync::Arc;

use belljar_telemetry::redact::Redactor;
use serde::Serialize;

use super::naming::Claim;
use super::{Directory, Prompt, Resource, Template, Tool};
use crate::settings::Settings;

pub struct Snapshot {
    pub tools: Directory<Tool>,
    pub prompts: Directory<Prompt>,
    pub resources: Directory<Resource>,
    pub templates: Directory<Template>,
    pub settings: Arc<Settings>,
    /// Knows the secrets of the settings and of every manifest.
    pub redactor: Arc<Redactor>,
    /// Whether all that was there at start-up has loaded or failed.
    pub ready: bool,
    pub(super) loading: Vec<Claim>,
    pub(super) components: Vec<Status>,
}

impl Snapshot {
    pub(super) fn starting(settings: Arc<Settings>) -> Self {
        Self {
            tools: Directory::new(),
            prompts: Directory::new(),
            resources: Directory::new(),
            templates: Directory::new(),
            redactor: Arc::new(Redactor::new(settings.sources.secrets.clone())),
            settings,
            ready: false,
            loading: vec![Claim::new("")],
            components: Vec::new(),
        }
    }

    /// Whether no load in progress can change what `name` means. At start-up, one could still
    /// clash with it.
    pub(super) fn settles(&self, name: &str) -> bool {
        self.ready && self.tools.contains_key(name)
            || !self.loading.iter().any(|it| it.covers(name))
    }

    /// Who answers for `uri`: whoever listed it, else the fitting template with the longest fixed start.
    pub fn resource(&self, uri: &str) -> Option<Readable<'_>> {
        let fitting = self.templates.values().filter(|template| template.detail.matches(uri));
        let patterned = || fitting.max_by_key(|template| template.key.find('{'));
        let fixed = self.resources.get(uri).map(|resource| Readable::Fixed(resource));
        fixed.or_else(|| patterned().map(|template| Readable::Patterned(template)))
    }

    /// For the operator.
    pub fn report(&self) -> Report {
        let mut components = self.components.clone();
        for tool in self.tools.values() {
            let owner = components.binary_search_by(|status| status.stem.cmp(&tool.component.stem));
            if let Ok(owner) = owner {
                components[owner].tools.push(tool.listing.clone());
            }
        }
        Report { components }
    }
}

pub enum Readable<'a> {
    Fixed(&'a Resource),
    Patterned(&'a Template),
}

#[derive(Serialize)]
pub struct Report {
    pub components: Vec<Status>,
}

#[derive(Clone, Serialize)]
pub struct Status {
    #[serde(skip)]
    pub(super) stem: String,
    pub file: String,
    pub service: String,
    pub digest: Option<String>,
    pub state: Phase,
    /// A serving component can have one too: a broken replacement, or a name that clashes.
    pub error: Option<String>,
    pub warnings: Vec<String>,
    pub grants: Vec<String>,
    pub limits: Option<String>,
    pub tools: Vec<rmcp::model::Tool>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Serving,
    Loading,
    Failed,
}
