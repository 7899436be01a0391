//! `NAME.mcp.json`: the definitions that the operator agreed to, and how a server's differ.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::Size;
use crate::source::protocol::Listing;
use crate::source::{sha256, weight};

pub const PINNED_SUFFIX: &str = ".mcp.json";
const VERSION: u32 = 1;
/// Room for the largest lists that a server may give, indented.
const MAX_BYTES: u64 = 64 << 20;

pub struct Pinned {
    pub listing: Listing,
    /// SHA-256 of the file, in hex.
    pub digest: String,
}

#[derive(Serialize, Deserialize)]
struct Stored<L> {
    version: u32,
    #[serde(flatten)]
    listing: L,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Difference {
    Changed,
    Gone,
    New,
}

impl Pinned {
    pub fn text(listing: &Listing) -> Result<String> {
        let text = serde_json::to_string_pretty(&Stored { version: VERSION, listing })? + "\n";
        ensure!(
            text.len() as u64 <= MAX_BYTES,
            "its lists are over the limit of {}",
            Size(MAX_BYTES)
        );
        Ok(text)
    }

    pub fn read(path: &Path) -> Result<Self> {
        let name = path.file_name().unwrap_or_default().display();
        let metadata = match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => bail!("{name} is missing"),
            other => other?,
        };
        let limit = Size(MAX_BYTES);
        ensure!(
            metadata.is_file() && metadata.len() <= limit.0,
            "{name} is no file of at most {limit}"
        );
        let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {name}"))?;
        let (json, damaged) =
            (text.trim_start_matches('\u{feff}'), || format!("{name} is damaged"));
        ensure!(weight::fits(json, MAX_BYTES as usize / 2), "{name} holds too many values");
        let Versioned { version } = serde_json::from_str(json).with_context(damaged)?;
        ensure!(
            version == VERSION,
            "{name} has version {version}, and this Belljar reads {VERSION}"
        );
        let Stored { listing, .. } = serde_json::from_str(json).with_context(damaged)?;
        Ok(Self { listing, digest: sha256(text.as_bytes()) })
    }
}

pub(super) fn name_of(definition: &Value) -> &str {
    definition["name"].as_str().unwrap_or_default()
}

/// By name, in order. The order of a list, or of an object's keys, is no difference.
pub(super) fn differences(pinned: &[Value], live: &[Value]) -> Vec<(String, Difference)> {
    let (pinned, live) = (by_name(pinned), by_name(live));
    let names: HashSet<_> = pinned.keys().chain(live.keys()).collect();
    let differing = names.into_iter().filter_map(|name| {
        let [before, now] = [&pinned, &live].map(|it| it.get(name).map_or(&[][..], Vec::as_slice));
        Some((name.to_string(), difference(before, now)?))
    });
    let mut differing: Vec<_> = differing.collect();
    differing.sort_by(|a, b| a.0.cmp(&b.0));
    differing
}

/// Between the definitions of one name.
pub(super) fn difference(pinned: &[&Value], live: &[&Value]) -> Option<Difference> {
    match (pinned, live) {
        _ if pinned == live => None,
        ([], _) => Some(Difference::New),
        (_, []) => Some(Difference::Gone),
        _ => Some(Difference::Changed),
    }
}

fn by_name(definitions: &[Value]) -> HashMap<&str, Vec<&Value>> {
    let mut named: HashMap<_, Vec<_>> = HashMap::new();
    definitions.iter().for_each(|it| named.entry(name_of(it)).or_default().push(it));
    named
}
