//! A source under its manifest: the things that it offers, by the names that clients see.

use std::ops::Deref;
use std::sync::Arc;

use anyhow::Result;
use belljar_telemetry::{Service, Telemetry};
use rmcp::model;
use tokio::sync::Semaphore;

use super::manifest::Manifest;
use super::naming::name;
use super::tools::{NamedTools, ToolPolicy};
use crate::caller::Caller;
use crate::recorder::{Capture, Meters, ToolMeters};
use crate::sandbox::{Holdings, Lifetime, Limits, Program, Queue, Sandbox, cores};
use crate::settings::Record;
use crate::source::{Kind, Offered, Pattern, Skipped, Source};
use crate::throttle::Throttle;

const HIGH_CONCURRENCY: usize = 32;

/// One version of a stem, ready to be called. Calls in flight keep it alive.
pub struct Component {
    pub stem: String,
    pub source: Arc<dyn Source>,
    pub sandbox: Arc<Sandbox>,
    pub queue: Arc<Queue>,
    pub throttle: Option<Arc<Throttle>>,
    /// Bounds the threads that check its larger inputs.
    pub checkers: Arc<Semaphore>,
    pub service: Service,
    pub capture: Capture,
    pub record: Option<Record>,
    /// What it was loaded from.
    pub kind: Option<Kind>,
    pub baggage: bool,
    /// Whether a call may tell or ask its client anything before its result.
    pub needs_client: bool,
}

/// A tool, prompt, resource or template.
pub struct Item {
    /// The name or URI by which it is asked for.
    pub key: String,
    /// With the component's prefix.
    pub name: String,
    pub component: Arc<Component>,
    pub offered: Offered,
    pub policy: ToolPolicy,
    /// Set for a tool.
    pub meters: Option<ToolMeters>,
}

/// An item, as a client's list shows it.
pub struct Listed<L> {
    pub listing: L,
    pub item: Arc<Item>,
}

pub type Tool = Listed<model::Tool>;
pub type Prompt = Listed<model::Prompt>;
pub type Resource = Listed<model::Resource>;
pub type Template = Listed<model::ResourceTemplate>;

impl<L> Deref for Listed<L> {
    type Target = Item;

    fn deref(&self) -> &Item {
        &self.item
    }
}

impl Item {
    /// A resource is allowed by its name or by its URI. Nothing can stop the writes of a tool that
    /// runs elsewhere, so a read-only caller gets it only on the manifest's word.
    pub fn is_open_to(&self, caller: &Caller) -> bool {
        let may_write_unseen = matches!(self.offered, Offered::Tool(_))
            && !self.policy.read_only
            && self.component.source.describe().runs_elsewhere;
        !(caller.read_only && may_write_unseen)
            && (caller.matches(&self.name) || caller.matches(&self.key))
    }

    pub fn prompt_name(&self) -> Option<&str> {
        matches!(self.offered, Offered::Prompt(_)).then_some(self.name.as_str())
    }

    /// Whether it is a template that `uri` fits.
    pub fn covers(&self, uri: &str) -> bool {
        let templates: &[(_, Arc<Pattern>)] = &self.component.source.describe().templates;
        matches!(self.offered, Offered::Template(index) if templates[index].1.matches(uri))
    }
}

pub(super) struct Offer {
    pub component: Arc<Component>,
    pub tools: Vec<Arc<Tool>>,
    pub prompts: Vec<Arc<Prompt>>,
    pub resources: Vec<Arc<Resource>>,
    pub templates: Vec<Arc<Template>>,
    pub skipped: Vec<Skipped>,
    /// The tools whose `readOnlyHint` is not published.
    pub withheld_claims: Vec<String>,
}

/// What a component's versions share while its limits stay, so that a reload resets no count.
#[derive(Clone, Default)]
pub(super) struct Admission {
    queue: Option<Arc<Queue>>,
    throttle: Option<Arc<Throttle>>,
}

pub(super) struct Parts<'a> {
    pub earlier: &'a Admission,
    pub stem: &'a str,
    pub source: &'a Arc<dyn Source>,
    pub manifest: &'a Manifest,
    pub kind: Option<Kind>,
    pub limits: Limits,
    pub holdings: &'a Holdings,
    pub telemetry: &'a Telemetry,
    pub meters: &'a Arc<Meters>,
}

impl Offer {
    pub fn new(parts: &Parts) -> Result<Self> {
        let Parts { stem, source, manifest, meters, .. } = *parts;
        let (prefix, description) = (manifest.prefix(stem), source.describe());
        let NamedTools { tools, skipped } = NamedTools::new(description, prefix, manifest)?;
        let withheld = tools.iter().filter(|tool| tool.claim_withheld);
        let withheld_claims = withheld.map(|tool| tool.listing.name.to_string()).collect();
        let component = Arc::new(Component::new(parts));
        let item = |key: &str, name: String, offered| Item {
            key: key.into(),
            name,
            component: component.clone(),
            offered,
            policy: ToolPolicy::default(),
            meters: None,
        };
        let tools = tools.into_iter().map(|tool| {
            let name = &*tool.listing.name;
            let (policy, meters) = (tool.policy, Some(ToolMeters::new(meters, name)));
            let item =
                Item { policy, meters, ..item(name, name.into(), Offered::Tool(tool.index)) };
            listed(tool.listing, item)
        });
        let prompts = description.prompts.iter().enumerate().map(|(index, own)| {
            let (name, mut listing) = (name(prefix, &own.name), own.clone());
            listing.name.clone_from(&name);
            listed(listing, item(&name, name.clone(), Offered::Prompt(index)))
        });
        let resources = description
            .resources
            .iter()
            .map(|it| listed(it.clone(), item(&it.uri, name(prefix, &it.name), Offered::Resource)));
        let templates = description.templates.iter().enumerate().map(|(index, (it, _))| {
            listed(
                it.clone(),
                item(&it.uri_template, name(prefix, &it.name), Offered::Template(index)),
            )
        });
        Ok(Self {
            tools: tools.collect(),
            prompts: prompts.collect(),
            resources: resources.collect(),
            templates: templates.collect(),
            skipped,
            withheld_claims,
            component,
        })
    }
}

fn listed<L>(listing: L, item: Item) -> Arc<Listed<L>> {
    Arc::new(Listed { listing, item: item.into() })
}

impl Component {
    /// Whether its calls share no instance, and meet no low `concurrency` and no rate, by which a
    /// client could tell in which order they began.
    pub fn runs_in_any_order(&self) -> bool {
        !self.sandbox.keeps_instances()
            && self.queue.capacity >= HIGH_CONCURRENCY
            && self.throttle.is_none()
    }

    pub fn digest(&self) -> &str {
        &self.source.describe().digest
    }

    pub(super) fn admission(&self) -> Admission {
        Admission { queue: Some(self.queue.clone()), throttle: self.throttle.clone() }
    }

    fn new(parts: &Parts) -> Self {
        let Parts { earlier, stem, source, manifest, limits, holdings, telemetry, .. } = *parts;
        let (description, program) = (source.describe(), source.program());
        let usual = if description.keeps_state { Lifetime::PerCaller } else { Lifetime::Fresh };
        let lifetime = manifest.instance.unwrap_or(usual);
        let sandbox = Sandbox::new(manifest.grants(), limits, lifetime, holdings.clone(), program);
        let capacity =
            program.map_or(u32::MAX, Program::max_instances).min(limits.concurrency) as usize;
        let queue = earlier.queue.clone().filter(|queue| queue.capacity == capacity);
        let throttle = earlier.throttle.clone().filter(|it| Some(it.rate) == limits.rate);
        let service = manifest.service_name.as_ref().map_or(stem, |name| name.as_str());
        let by_default =
            if telemetry.config().capture { Capture::Content } else { Capture::Deliberate };
        Self {
            stem: stem.into(),
            source: source.clone(),
            sandbox: Arc::new(sandbox),
            queue: queue.unwrap_or_else(|| Queue::new(capacity)),
            throttle: throttle.or_else(|| limits.rate.map(|rate| Throttle::new(rate).into())),
            checkers: Semaphore::new(cores()).into(),
            service: telemetry.hosted_service(service, &format!("sha256:{}", description.digest)),
            capture: manifest.capture.unwrap_or(by_default),
            record: manifest.record,
            kind: parts.kind.clone(),
            baggage: manifest.baggage,
            needs_client: description.talks_to_client
                || !manifest.ask.is_empty()
                || manifest.holds_writes(),
        }
    }
}

impl Drop for Component {
    fn drop(&mut self) {
        self.sandbox.end_instances();
    }
}
