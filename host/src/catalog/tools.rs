//! A source's tools under its manifest: which are listed, and as what.

use std::collections::HashMap;

use anyhow::{Result, bail};
use rmcp::model::Tool;
use wildmatch::WildMatch;

use super::manifest::{Manifest, ToolSettings};
use super::naming::{name, name_as_spelled, snake};
use crate::config::did_you_mean;
use crate::sandbox::{Approve, Mount};
use crate::source::{Description, OwnTool, Skipped};

/// What the manifest holds one tool to.
#[derive(Clone, Copy, Default)]
pub struct ToolPolicy {
    pub read_only: bool,
    pub approve: Approve,
}

pub(super) struct NamedTool {
    pub listing: Tool,
    /// Its place in the description.
    pub index: usize,
    pub policy: ToolPolicy,
    /// Whether it claims to be read-only, and nothing holds it to that.
    pub claim_withheld: bool,
}

pub(super) struct NamedTools {
    pub tools: Vec<NamedTool>,
    pub skipped: Vec<Skipped>,
}

impl NamedTools {
    pub fn new(description: &Description, prefix: &str, manifest: &Manifest) -> Result<Self> {
        let short = |tool: &OwnTool| snake(&tool.listing.name);
        let namesakes = tally(description.tools.iter().map(short));
        let settings: HashMap<_, _> =
            manifest.tools.iter().map(|(key, it)| (snake(key), it)).collect();
        let only: Vec<_> = manifest.only.iter().flatten().map(|it| WildMatch::new(it)).collect();
        let unoffered = description.skipped.iter().map(|it| &it.name);
        let mut keys: Vec<_> = unoffered
            .flat_map(|it| [snake(it), name(prefix, it), snake(&name_as_spelled(prefix, it))])
            .collect();
        let mut tools = Vec::new();
        for (index, tool) in description.tools.iter().enumerate() {
            let function = match &tool.interface {
                Some(interface) if namesakes[&short(tool)] > 1 => {
                    snake(&format!("{interface}_{}", short(tool)))
                }
                _ => short(tool),
            };
            let listed = match description.keeps_spelling {
                true => name_as_spelled(prefix, &tool.listing.name),
                false => name(prefix, &function),
            };
            let spellings =
                [listed.clone(), snake(&listed), name(prefix, &function), function, short(tool)];
            let chosen: Vec<&ToolSettings> =
                spellings.iter().filter_map(|it| settings.get(it).copied()).collect();
            let is_only = |name: &str| only.iter().any(|it| it.matches(name));
            let wanted = manifest.only.is_none()
                || is_only(&tool.listing.name)
                || spellings.iter().any(|it| is_only(it));
            if wanted && !chosen.iter().any(|it| it.hidden) {
                tools.push(NamedTool::new(tool, index, &spellings[0], &chosen, manifest));
            }
            keys.extend(spellings);
        }
        // A mistyped `hidden` must not leave its tool exposed.
        if let Some(key) = manifest.tools.keys().find(|key| !keys.contains(&snake(key))) {
            let hint = did_you_mean(key, keys.iter().map(String::as_str));
            bail!("its manifest has [tools.{key}], but it has no such function{hint}");
        }
        let uses = tally(tools.iter().map(|tool| tool.listing.name.to_string()));
        let doubles =
            tools.extract_if(.., |tool| uses[&*tool.listing.name] > 1).map(|tool| Skipped {
                name: description.tools[tool.index].listing.name.to_string(),
                reason: format!("another of its functions is also called `{}`", tool.listing.name),
            });
        let skipped = description.skipped.iter().cloned().chain(doubles).collect();
        Ok(Self { tools, skipped })
    }
}

impl NamedTool {
    fn new(
        tool: &OwnTool,
        index: usize,
        name: &str,
        settings: &[&ToolSettings],
        manifest: &Manifest,
    ) -> Self {
        let mut listing = tool.listing.clone();
        listing.name = name.to_owned().into();
        let own = settings.iter().find_map(|it| it.description.as_ref()).map(|it| it.as_str());
        let description = own.or(listing.description.as_deref());
        listing.description = with_mounts(description, &manifest.mount).map(Into::into);
        let claims = listing.annotations.as_ref().is_some_and(|it| it.read_only_hint == Some(true));
        // An API's claim is the host's own, from the method, so the host holds the tool to it.
        let by_method =
            manifest.openapi.is_some() && manifest.http.iter().all(|it| it.reads() != Some(false));
        let policy = ToolPolicy {
            read_only: claims && by_method || settings.iter().any(|it| it.read_only),
            approve: settings.iter().map(|it| it.approve).max().unwrap_or_default(),
        };
        // Clients skip their own confirmation on this hint, so it must be true.
        let claim_withheld =
            claims && !policy.read_only && (manifest.permits_writes() || manifest.mcp.is_some());
        if policy.read_only || claim_withheld {
            listing.annotations.get_or_insert_default().read_only_hint =
                policy.read_only.then_some(true);
        }
        Self { listing, index, policy, claim_withheld }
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
