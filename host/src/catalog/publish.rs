//! From the folder's entries to a snapshot, and telling the operator what changed.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use belljar_schema::incompatibility;
use belljar_telemetry::redact::{Redactor, clip};
use belljar_telemetry::terminal::notice;

use super::entry::Entry;
use super::mount_guard::Refusals;
use super::offer::{Listed, Offer};
use super::owners::{Clashes, Index, Items, Owners};
use super::snapshot::{Phase, Snapshot, Status};
use super::{overlap, warnings};
use crate::config::Size;
use crate::settings::SettingsFile;

const LISTED_CHARS: usize = 300;

#[derive(Default)]
pub(super) struct Publisher {
    /// Of tools, prompts, resources and templates.
    owners: [Owners; 4],
}

struct Assignment<'a> {
    entries: &'a BTreeMap<String, Entry>,
    serving: Vec<&'a Offer>,
    ready: bool,
    clashes: Clashes,
    /// The stems that got a name.
    named: HashSet<String>,
}

impl Assignment<'_> {
    fn assign<L>(&mut self, owners: &Owners, items: Items<L>) -> Index<Listed<L>> {
        owners.assign(self.entries, &self.serving, items, &mut self.clashes)
    }

    fn settle<L>(&mut self, owners: &mut Owners, index: &Index<Listed<L>>) {
        // At start-up, loading first wins nothing.
        if self.ready {
            owners.record(index, self.entries, &self.serving);
        }
        if !self.clashes.is_empty() {
            self.named.extend(index.values().map(|item| item.component.stem.clone()));
        }
    }
}

impl Publisher {
    pub fn snapshot(
        &mut self,
        entries: &BTreeMap<String, Entry>,
        idle: &BTreeMap<String, Entry>,
        file: &SettingsFile,
        refused: &Refusals,
        ready: bool,
    ) -> Snapshot {
        let settings = &file.current;
        let serving = entries.values().filter(|entry| !refused.contains_key(&entry.stem));
        let mut names = Assignment {
            entries,
            serving: serving.filter_map(Entry::offered).collect(),
            ready,
            clashes: Clashes::new(),
            named: HashSet::new(),
        };
        let [tool_owners, prompt_owners, resource_owners, template_owners] = &mut self.owners;
        let tools = names.assign(tool_owners, |offer| &offer.tools);
        let prompts = names.assign(prompt_owners, |offer| &offer.prompts);
        let mut resources = names.assign(resource_owners, |offer| &offer.resources);
        let mut templates = names.assign(template_owners, |offer| &offer.templates);
        overlap::withhold(
            (&mut resources, resource_owners),
            (&mut templates, template_owners),
            entries,
            &mut names.clashes,
        );
        names.settle(tool_owners, &tools);
        names.settle(prompt_owners, &prompts);
        names.settle(resource_owners, &resources);
        names.settle(template_owners, &templates);

        let secrets =
            entries.values().flat_map(|it| &it.sources.secrets).chain(&settings.sources.secrets);
        let redactor = Arc::new(Redactor::new(secrets.cloned()));
        let statuses = entries.values().map(|entry| {
            let (refusal, clash) = (refused.get(&entry.stem), names.clashes.get(&entry.stem));
            let serving = refusal.is_none()
                && entry.offered().is_some()
                && (clash.is_none() || names.named.contains(&entry.stem));
            let error = refusal.cloned().or(entry.error()).or(clash.cloned());
            let hidden = |text: String| redactor.hide_secrets(&text).into();
            let status = status(entry, serving, error.map(hidden));
            Status { warnings: status.warnings.into_iter().map(hidden).collect(), ..status }
        });
        let mut snapshot = Snapshot {
            warnings: warnings::of_idle_manifests(idle.values(), &file.path, entries).collect(),
            retrying: names.serving.is_empty() && entries.values().any(Entry::will_retry),
            settings_error: file.error.clone(),
            components: statuses.collect(),
            tools,
            prompts,
            resources,
            templates,
            settings: settings.clone(),
            redactor,
            ready,
            loading: entries
                .values()
                .filter(|entry| entry.is_loading())
                .map(Entry::claim)
                .collect(),
        };
        if ready && snapshot.loading.is_empty() {
            snapshot.warnings.extend(warnings::of_callers(&snapshot));
        }
        snapshot
    }
}

fn status(entry: &Entry, serving: bool, error: Option<String>) -> Status {
    let (manifest, offer) = (entry.manifest.as_ref().ok(), entry.offered());
    let skipped = offer.iter().flat_map(|offer| &offer.skipped);
    let mut warnings: Vec<_> =
        skipped.map(|it| format!("`{}` is skipped: {}", it.name, it.reason)).collect();
    let sandboxed = manifest.is_none_or(|manifest| manifest.mcp.is_none());
    if let Some(tools) = offer.map(|offer| &offer.withheld_claims).filter(|it| !it.is_empty()) {
        warnings.push(format!(
            "readOnlyHint is withheld from {}, since nothing enforces it; to {} it, add \
             `read_only = true` under [tools.{}]",
            clip(&tools.join(", "), LISTED_CHARS),
            if sandboxed { "enforce" } else { "vouch for" },
            if let [only] = &tools[..] { only } else { "NAME" }
        ));
    }
    warnings.extend(manifest.into_iter().flat_map(warnings::of_manifest));
    warnings
        .extend(offer.into_iter().flat_map(|it| it.component.source.describe().warnings.clone()));
    let limits = offer.map(|offer| offer.component.sandbox.limits);
    let share = Size(entry.holdings.account.share());
    if let Some(memory) = limits.map(|limits| limits.memory).filter(|memory| memory.0 > share.0) {
        warnings.push(format!(
            "it gets {share}, half of total_memory, not its memory limit of {memory}"
        ));
    }
    let service = manifest.and_then(|manifest| manifest.service_name.as_ref());
    Status {
        stem: entry.stem.clone(),
        file: entry.file(),
        service: service.map_or(entry.stem.clone(), ToString::to_string),
        digest: offer.map(|offer| offer.component.digest().into()),
        state: match (serving, entry.is_loading()) {
            (true, _) => Phase::Serving,
            (false, true) => Phase::Loading,
            (false, false) => Phase::Failed,
        },
        sandboxed,
        error,
        warnings,
        grants: manifest.map(|it| it.describe_grants(&entry.holdings)).unwrap_or_default(),
        limits: limits.map(|limits| limits.to_string()),
        tools: Vec::new(),
    }
}

/// Says on stderr what is new since `before`.
pub(super) fn announce(before: &Snapshot, now: &Snapshot) {
    let earlier: BTreeMap<_, _> = before.components.iter().map(|it| (&it.stem, it)).collect();
    for status in &now.components {
        let (file, old) = (&status.file, earlier.get(&status.stem));
        if let Some(error) = &status.error
            && old.is_none_or(|old| old.error != status.error)
        {
            notice(format!("error: {file}: {error}"));
        }
        if old.is_none_or(|old| old.warnings != status.warnings) {
            status
                .warnings
                .iter()
                .for_each(|warning| notice(format!("warning: {file}: {warning}")));
        }
        let is_new = old.is_none_or(|old| {
            old.state != Phase::Serving
                || old.digest != status.digest
                || old.grants != status.grants
        });
        if before.ready && status.state == Phase::Serving && is_new {
            notice(format!("loaded {file}"));
        }
    }
    for warning in now.warnings.iter().filter(|it| !before.warnings.contains(it)) {
        notice(format!("warning: {warning}"));
    }
    for (name, tool) in &now.tools {
        if let Some(old) = before.tools.get(name).filter(|old| !Arc::ptr_eq(old, tool))
            && let Some(why) =
                incompatibility(&old.listing.input_schema, &tool.listing.input_schema)
        {
            notice(format!(
                "warning: the schema of `{name}` changed incompatibly: {why}; clients that keep \
                 the old one must list the tools again"
            ));
        }
    }
    if now.ready && !before.ready {
        notice(format!(
            "serving {} tool(s) from {} file(s)",
            now.tools.len(),
            now.components.len()
        ));
    }
}
