//! A guest under its manifest: the things that it offers, by the names that clients see.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, bail};
use belljar_telemetry::{Service, Telemetry};
use rmcp::model;

use super::manifest::{Lifetime, Manifest, ToolSettings};
use super::naming::{name, snake};
use crate::config::did_you_mean;
use crate::guest::{Callable, Guest, Pattern, Skipped};
use crate::recorder::{Capture, Meters, ToolMeters};
use crate::sandbox::{Account, Ask, Gate, Jar, Limits, Mount, Throttle};

/// One version of a component, ready to be called. Calls in flight keep it alive.
pub struct Component {
    pub stem: String,
    pub guest: Arc<Guest>,
    pub jar: Arc<Jar>,
    pub gate: Arc<Gate>,
    pub throttle: Option<Arc<Throttle>>,
    pub service: Service,
    pub capture: Capture,
    pub baggage: bool,
    pub ask: Vec<Ask>,
}

/// Something that a client can list.
pub struct Listed<L, D> {
    /// The name or URI by which it is asked for.
    pub key: String,
    /// With the component's prefix: what callers' patterns are matched against.
    pub name: String,
    pub listing: L,
    pub component: Arc<Component>,
    pub detail: D,
}

pub struct ToolDetail {
    pub callable: Arc<Callable>,
    pub meters: ToolMeters,
}

pub type Tool = Listed<model::Tool, ToolDetail>;
/// The detail is its listing under the guest's own name.
pub type Prompt = Listed<model::Prompt, model::Prompt>;
pub type Resource = Listed<model::Resource, ()>;
pub type Template = Listed<model::ResourceTemplate, Arc<Pattern>>;

pub(super) struct Offer {
    pub component: Arc<Component>,
    pub tools: Vec<Arc<Tool>>,
    pub prompts: Vec<Arc<Prompt>>,
    pub resources: Vec<Arc<Resource>>,
    pub templates: Vec<Arc<Template>>,
    pub skipped: Vec<Skipped>,
}

/// What a component's versions share while its limits stay, so that a reload resets no count.
#[derive(Clone, Default)]
pub(super) struct Admission {
    gate: Option<Arc<Gate>>,
    throttle: Option<Arc<Throttle>>,
}

pub(super) struct Parts<'a> {
    pub earlier: &'a Admission,
    pub stem: &'a str,
    pub guest: &'a Arc<Guest>,
    pub manifest: &'a Manifest,
    pub limits: Limits,
    pub account: &'a Arc<Account>,
    pub telemetry: &'a Telemetry,
    pub meters: &'a Arc<Meters>,
}

impl Offer {
    pub fn new(parts: &Parts) -> Result<Self> {
        let Parts { stem, guest, manifest, meters, .. } = *parts;
        let prefix = prefix(stem, manifest);
        let Named { tools, skipped } = Named::new(guest, prefix, manifest)?;
        let component = Arc::new(Component::new(parts));
        let tools = tools.into_iter().map(|(listing, callable)| {
            let name = listing.name.to_string();
            let detail = ToolDetail { callable, meters: ToolMeters::new(meters, &name) };
            listed(&component, name.clone(), name, listing, detail)
        });
        let prompts = guest.prompts.iter().map(|own| {
            let (name, mut listing) = (name(prefix, &own.name), own.clone());
            listing.name.clone_from(&name);
            listed(&component, name.clone(), name, listing, own.clone())
        });
        let resources = guest
            .resources
            .iter()
            .map(|it| listed(&component, it.uri.clone(), name(prefix, &it.name), it.clone(), ()));
        let templates = guest.templates.iter().map(|(it, pattern)| {
            let (key, name) = (it.uri_template.clone(), name(prefix, &it.name));
            listed(&component, key, name, it.clone(), pattern.clone())
        });
        Ok(Self {
            tools: tools.collect(),
            prompts: prompts.collect(),
            resources: resources.collect(),
            templates: templates.collect(),
            skipped,
            component,
        })
    }
}

fn listed<L, D>(
    component: &Arc<Component>,
    key: String,
    name: String,
    listing: L,
    detail: D,
) -> Arc<Listed<L, D>> {
    Arc::new(Listed { key, name, listing, component: component.clone(), detail })
}

pub(super) fn prefix<'a>(stem: &'a str, manifest: &'a Manifest) -> &'a str {
    manifest.prefix.as_ref().map_or(stem, |prefix| prefix.as_str())
}

impl Component {
    /// Whether a call gives the client its result and nothing else.
    pub fn is_silent(&self) -> bool {
        !self.guest.talks_to_client && self.ask.is_empty()
    }

    pub(super) fn admission(&self) -> Admission {
        Admission { gate: Some(self.gate.clone()), throttle: self.throttle.clone() }
    }

    fn new(parts: &Parts) -> Self {
        let Parts { stem, guest, manifest, limits, account, telemetry, .. } = *parts;
        let mut jar = Jar::new(&guest.program, manifest.grants(), limits, account.clone());
        jar.persistent = manifest.instance == Lifetime::Persistent;
        let capacity = jar.capacity();
        let gate = parts.earlier.gate.clone().filter(|gate| gate.capacity == capacity);
        let throttle = parts.earlier.throttle.clone().filter(|it| Some(it.rate) == limits.rate);
        let service = manifest.service_name.as_ref().map_or(stem, |name| name.as_str());
        let by_default =
            if telemetry.config().capture { Capture::Content } else { Capture::Deliberate };
        Self {
            stem: stem.into(),
            guest: guest.clone(),
            gate: gate.unwrap_or_else(|| Gate::new(capacity).into()),
            jar: Arc::new(jar),
            throttle: throttle.or_else(|| limits.rate.map(|rate| Throttle::new(rate).into())),
            service: telemetry.hosted_service(service, &format!("sha256:{}", guest.digest)),
            capture: manifest.capture.unwrap_or(by_default),
            baggage: manifest.baggage,
            ask: manifest.ask.clone(),
        }
    }
}

/// A guest's tools as they are listed, and those that cannot be.
pub(super) struct Named {
    pub tools: Vec<(model::Tool, Arc<Callable>)>,
    pub skipped: Vec<Skipped>,
}

impl Named {
    pub fn new(guest: &Guest, prefix: &str, manifest: &Manifest) -> Result<Self> {
        let short = |tool: &Arc<Callable>| snake(&tool.listing.name);
        let namesakes = tally(guest.tools.iter().map(short));
        let settings: HashMap<_, _> =
            manifest.tools.iter().map(|(key, it)| (snake(key), it)).collect();
        let mut keys: Vec<_> = guest.skipped.iter().map(|it| snake(&it.name)).collect();
        let mut tools = Vec::new();
        for tool in &guest.tools {
            let function = match &tool.interface {
                Some(interface) if namesakes[&short(tool)] > 1 => {
                    snake(&format!("{interface}_{}", short(tool)))
                }
                _ => short(tool),
            };
            let spellings = [name(prefix, &function), function, short(tool)];
            let chosen: Vec<&ToolSettings> =
                spellings.iter().filter_map(|it| settings.get(it).copied()).collect();
            if !chosen.iter().any(|it| it.hidden) {
                let mut listing = tool.listing.clone();
                listing.name = spellings[0].clone().into();
                let own =
                    chosen.iter().find_map(|it| it.description.as_ref()).map(|it| it.as_str());
                let description = own.or(listing.description.as_deref());
                listing.description = with_mounts(description, &manifest.mount).map(Into::into);
                tools.push((listing, tool.clone()));
            }
            keys.extend(spellings);
        }
        // A mistyped `hidden` must not leave its tool exposed.
        if let Some(key) = manifest.tools.keys().find(|key| !keys.contains(&snake(key))) {
            let hint = did_you_mean(key, keys.iter().map(String::as_str));
            bail!("its manifest has [tools.{key}], but it has no such function{hint}");
        }
        let uses = tally(tools.iter().map(|(listing, _)| listing.name.to_string()));
        let doubles =
            tools.extract_if(.., |(listing, _)| uses[&*listing.name] > 1).map(|(listing, tool)| {
                Skipped {
                    name: tool.listing.name.to_string(),
                    reason: format!("another of its functions is also called `{}`", listing.name),
                }
            });
        let skipped = guest.skipped.iter().cloned().chain(doubles).collect();
        Ok(Self { tools, skipped })
    }
}

fn tally(names: impl Iterator<Item = String>) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    counts
}

/// The model has to know where a tool's files are.
fn with_mounts(description: Option<&str>, mounts: &[Mount]) -> Option<String> {
    if mounts.is_empty() {
        return description.map(String::from);
    }
    let paths: Vec<_> = mounts.iter().map(Mount::as_seen_by_tool).collect();
    let text =
        format!("{}\n\nIts files are under {}.", description.unwrap_or_default(), paths.join(", "));
    Some(text.trim_start().into())
}
