//! A remote server's manifest, and its definitions laid out for review.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use belljar_telemetry::redact::Redactor;
use serde_json::json;
use toml_edit::{DocumentMut, value};
use url::{Host, Url};

use super::{Access, Stem, Surface};
use crate::catalog::Manifest;
use crate::config::{self, Text};
use crate::sandbox::LimitSettings;
use crate::source::remote::{Listing, Surveyor};

pub const SCHEME: &str = "mcp:";
/// POST carries messages, GET goes on with a broken stream, and DELETE ends a session.
const METHODS: [&str; 3] = ["POST", "GET", "DELETE"];
const TIME_TO_LIST: Duration = Duration::from_secs(15);
/// Parts of a host's name that say nothing of its server.
const COMMON_LABELS: [&str; 4] = ["mcp", "www", "api", "localhost"];

/// A server as the operator gave it, with no `${…}` expanded.
pub struct RemoteServer<'a> {
    pub url: &'a str,
    pub access: &'a Access,
}

impl RemoteServer<'_> {
    /// From its host's name: `grafana` for `grafana-mcp.example.com`. It checks the address too.
    pub fn stem(&self) -> Result<Stem> {
        let url = Url::parse(Text::parse(self.url)?.as_str()).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.context("write its address as in mcp:https://example.com/mcp")?;
        ensure!(
            !url.authority().contains('@'),
            "the address holds a user or password; pass credentials with --header"
        );
        let Some(Host::Domain(name)) = url.host() else { return "remote".parse() };
        let label = name.split('.').find(|label| !COMMON_LABELS.contains(label));
        label.unwrap_or("remote").trim_start_matches("mcp-").trim_end_matches("-mcp").parse()
    }

    pub fn configure(&self, manifest: &mut DocumentMut) -> Result<()> {
        if manifest.get("mcp").and_then(|it| it.as_str()) != Some(self.url) {
            manifest["mcp"] = value(self.url);
        }
        let without_query = self.url.split(['?', '#']).next().unwrap_or_default();
        self.access.grant(manifest, without_query, &METHODS, false).map(drop)
    }

    /// What it offers, asked for as the host will ask once the manifest at `path` is configured.
    pub async fn survey(&self, path: &Path, mut manifest: DocumentMut) -> Result<Listing> {
        self.configure(&mut manifest)?;
        // The operator has no token to exchange, so the rule's client asks in its own name.
        let rules =
            manifest["http"].as_array_of_tables_mut().into_iter().flat_map(|it| it.iter_mut());
        for oauth in rules.filter_map(|rule| rule.get_mut("oauth")?.as_table_like_mut()) {
            oauth.remove("exchange");
        }
        // Here the operator is the caller, and has its secrets in variables of the same names.
        let text = manifest.to_string().replace("${caller.secrets.", "${");
        let loaded =
            config::load_text::<Manifest>(path, &text.replace("${caller.name}", "operator"));
        let manifest = loaded.value?;
        let url = manifest.mcp.as_ref().context("it has no address")?.url.clone();
        let limits = manifest.limits.over(&LimitSettings::default());
        let surveyed = Surveyor::new(url, manifest.grants(), limits)?.survey(TIME_TO_LIST).await;
        // A server's refusal may quote the token that it was sent.
        let redactor = Redactor::new(loaded.sources.secrets);
        surveyed.map_err(|error| anyhow!(redactor.hide_secrets(&error.to_string()).into_owned()))
    }
}

/// All that is pinned, as the server gave it, whether or not the manifest offers it.
pub fn surface(url: &str, listing: &Listing) -> Surface {
    let mut surface = Surface::default();
    let Listing { instructions, capabilities, tools, prompts, resources, templates } = listing;
    let mut server = json!({"address": url, "capabilities": capabilities});
    if let Some(text) = instructions {
        server["instructions"] = text.as_str().into();
    }
    surface.insert("server".into(), server);
    for (kind, key, definitions) in [
        ("tool", "name", tools),
        ("prompt", "name", prompts),
        ("resource", "uri", resources),
        ("template", "uriTemplate", templates),
    ] {
        let mut seen = HashMap::new();
        for definition in definitions {
            let name = definition[key].as_str().unwrap_or_default();
            // A second of the same name must not hide the first.
            let label = match *seen.entry(name).and_modify(|count| *count += 1).or_insert(1) {
                1 => format!("{kind} {name}"),
                count => format!("{kind} {name} ({count})"),
            };
            let fields =
                if key == "name" { definition.clone() } else { json!({"listing": definition}) };
            surface.insert(label, fields);
        }
    }
    surface
}
