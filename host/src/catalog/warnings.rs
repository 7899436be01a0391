//! What loads without an error, and is probably not what the operator meant.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

use super::Snapshot;
use super::entry::Entry;
use super::manifest::Manifest;
use crate::config::did_you_mean;
use crate::sandbox::{Variable, misplaced_key};
use crate::settings::Record;

/// A caller's pattern that names no tool.
const METRICS: &str = "/metrics";

pub(super) fn of_manifest(manifest: &Manifest) -> impl Iterator<Item = String> {
    let unmarked = manifest.env.iter().filter(|(_, it)| !matches!(it, Variable::Deliberate { .. }));
    let misplaced =
        unmarked.filter(|(name, _)| Manifest::has_key(name)).map(|(name, _)| misplaced_key(name));
    let records = manifest.record.is_some_and(|it| it != Record::Nothing);
    let idle = "its `record` does nothing, since a remote server's calls cannot be recorded";
    let of_an_api = [
        ("base_url", manifest.base_url.is_some()),
        ("slashes_in", !manifest.slashes_in.is_empty()),
        ("result_tokens", manifest.result_tokens.is_some()),
    ];
    let astray = of_an_api.into_iter().filter(|(_, is_set)| *is_set && manifest.openapi.is_none());
    let astray = astray.map(|(key, _)| format!("its `{key}` does nothing without `openapi`"));
    misplaced.chain((records && manifest.mcp.is_some()).then(|| idle.to_owned())).chain(astray)
}

/// A misnamed manifest leaves its component without the limits that it was meant to have.
pub(super) fn of_idle_manifests<'a>(
    idle: impl Iterator<Item = &'a Entry>,
    settings: &Path,
    entries: &BTreeMap<String, Entry>,
) -> impl Iterator<Item = String> {
    let is_settings =
        move |path: &PathBuf| path.canonicalize().ok() == settings.canonicalize().ok();
    idle.filter(move |entry| !entry.found.manifests.iter().any(is_settings)).map(|entry| {
        let bare = entries.values().filter(|it| it.found.manifests.is_empty());
        let hint = did_you_mean(&entry.stem, bare.map(|it| it.stem.as_str()));
        let remedy =
            if hint.is_empty() { "; `belljar sync` fetches one that is pinned" } else { &hint };
        format!("{} has no {}.wasm beside it, so it does nothing{remedy}", entry.file(), entry.stem)
    })
}

pub(super) fn of_callers(snapshot: &Snapshot) -> Vec<String> {
    let access = &snapshot.settings.access;
    let callers = access.callers.iter().map(|(name, it)| ("caller", name, &it.tools));
    let scopes = access.oauth.iter().flat_map(|oauth| &oauth.scopes);
    let holders = callers.chain(scopes.map(|(name, it)| ("scope", name, &it.tools)));
    let names = || snapshot.items().flat_map(|it| [&*it.name, &*it.key]).chain([METRICS]);
    let mut warnings = Vec::new();
    for (kind, holder, patterns) in holders {
        for pattern in patterns {
            let matcher = WildMatch::new(pattern);
            if !names().any(|name| matcher.matches(name)) {
                let hint = did_you_mean(pattern, names());
                warnings
                    .push(format!("`{pattern}` of the {kind} `{holder}` matches nothing{hint}"));
            }
        }
    }
    warnings
}
