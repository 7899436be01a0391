//! The folder at one moment.

use std::collections::BTreeMap;
use std::sync::Arc;

use belljar_telemetry::redact::Redactor;
use futures::future::join_all;
use rmcp::model::Reference;
use serde::Serialize;

use super::naming::Claim;
use super::offer::Component;
use super::{Index, Item, Prompt, Resource, Template, Tool};
use crate::caller::Caller;
use crate::settings::Settings;
use crate::source::Request;

pub struct Snapshot {
    pub tools: Index<Tool>,
    pub prompts: Index<Prompt>,
    pub resources: Index<Resource>,
    pub templates: Index<Template>,
    pub settings: Arc<Settings>,
    /// Knows the secrets of the settings and of every manifest.
    pub redactor: Arc<Redactor>,
    /// Whether all that was there at start-up has loaded or failed.
    pub ready: bool,
    /// Whether nothing serves, because of failures that may pass.
    pub retrying: bool,
    /// What is wrong with the settings file now.
    pub settings_error: Option<String>,
    pub(super) loading: Vec<Claim>,
    pub(super) components: Vec<Status>,
    /// Those that are about no one component.
    pub(super) warnings: Vec<String>,
}

impl Snapshot {
    pub(super) fn starting(settings: Arc<Settings>) -> Self {
        Self {
            tools: Index::new(),
            prompts: Index::new(),
            resources: Index::new(),
            templates: Index::new(),
            redactor: Arc::new(Redactor::new(settings.sources.secrets.clone())),
            settings,
            ready: false,
            retrying: false,
            settings_error: None,
            loading: vec![Claim::new("")],
            components: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Whether no load in progress can change what `request` means. At start-up, one could still
    /// clash with it.
    pub fn settles(&self, request: &Request) -> bool {
        let Request::CallTool { name, .. } = request else { return self.ready };
        self.ready && self.tools.contains_key(name)
            || !self.loading.iter().any(|it| it.covers(name))
    }

    /// What a request is for.
    pub fn find(&self, request: &Request) -> Option<&Arc<Item>> {
        match request {
            Request::CallTool { name, .. } => Some(&self.tools.get(name)?.item),
            Request::GetPrompt { name, .. } => Some(&self.prompts.get(name)?.item),
            Request::ReadResource { uri } => self.resource(uri),
            Request::Complete(completion) => match &completion.of {
                Reference::Prompt(prompt) => Some(&self.prompts.get(&prompt.name)?.item),
                Reference::Resource(template) => Some(&self.templates.get(&template.uri)?.item),
                _ => None,
            },
        }
    }

    /// Whether `component` is the version that still serves.
    pub fn serves(&self, component: &Arc<Component>) -> bool {
        self.items().any(|it| Arc::ptr_eq(&it.component, component))
    }

    /// For a host that is stopping.
    pub async fn close_sources(&self) {
        let by_stem: BTreeMap<_, _> =
            self.items().map(|it| (&it.component.stem, &it.component.source)).collect();
        let closing: Vec<_> = by_stem.into_values().map(|source| source.close()).collect();
        join_all(closing).await;
    }

    /// Every tool, prompt, resource and template.
    pub fn items(&self) -> impl Iterator<Item = &Arc<Item>> {
        let items =
            self.tools.values().map(|it| &it.item).chain(self.prompts.values().map(|it| &it.item));
        let items = items.chain(self.resources.values().map(|it| &it.item));
        items.chain(self.templates.values().map(|it| &it.item))
    }

    /// The tool, if `caller` may know of it.
    pub fn tool_for(&self, caller: &Caller, name: &str) -> Option<&Arc<Tool>> {
        self.tools.get(name).filter(|tool| tool.is_open_to(caller))
    }

    /// Who answers for `uri`: whoever listed it, else the fitting template with the longest fixed start.
    pub fn resource(&self, uri: &str) -> Option<&Arc<Item>> {
        let fitting = self.templates.values().filter(|template| template.covers(uri));
        let patterned = || Some(&fitting.max_by_key(|template| template.key.find('{'))?.item);
        self.resources.get(uri).map(|resource| &resource.item).or_else(patterned)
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
        let callers = self.settings.access.callers.iter().map(|(name, it)| ListedCaller {
            name: name.clone(),
            tools: it.tools.clone(),
            rate: it.rate.map(|rate| rate.to_string()),
            read_only: it.read_only,
            approver: it.approver,
        });
        Report { components, callers: callers.collect(), warnings: self.warnings.clone() }
    }
}

#[derive(Serialize)]
pub struct Report {
    pub components: Vec<Status>,
    pub callers: Vec<ListedCaller>,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct ListedCaller {
    pub name: String,
    pub tools: Vec<String>,
    pub rate: Option<String>,
    pub read_only: bool,
    pub approver: bool,
}

#[derive(Clone, Serialize)]
pub struct Status {
    #[serde(skip)]
    pub(super) stem: String,
    pub file: String,
    pub service: String,
    pub digest: Option<String>,
    pub state: Phase,
    /// False for a remote server, whose code runs elsewhere.
    pub sandboxed: bool,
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
