//! `NAME.toml`: what one component is granted. It only composes the capabilities' own types.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};

use crate::config::{self, Text};
use crate::recorder::Capture;
use crate::sandbox::{Ask, Env, Grants, HttpRule, LimitSettings, Mount};

/// What one component is granted. Without a manifest it has clocks and randomness, and no more.
#[derive(Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "A Belljar manifest")]
pub struct Manifest {
    /// Its `service.name` in telemetry. Default: the file's stem.
    pub service_name: Option<Text>,
    /// What its tools' names begin with. Default: the file's stem; "" for bare names.
    pub prefix: Option<Text>,
    /// The SHA-256 of the only bytes that may serve.
    #[serde(deserialize_with = "digest")]
    pub sha256: Option<String>,
    /// Where `belljar sync` gets them.
    pub source: Option<Text>,
    pub instance: Lifetime,
    /// Whether the tool and its requests see the caller's baggage and tracestate.
    pub baggage: bool,
    /// "errors" exports its error text alone; false exports nothing that it prints or sets.
    /// Default: the host's switch, which is off.
    #[serde(deserialize_with = "capture")]
    #[schemars(schema_with = "capture_schema")]
    pub capture: Option<Capture>,
    /// What it may ask of the client.
    pub ask: Vec<Ask>,
    pub limits: LimitSettings,
    /// Seen as the WASI environment and through wasi:config.
    pub env: Env,
    pub mount: Vec<Mount>,
    pub http: Vec<HttpRule>,
    /// By function name.
    pub tools: BTreeMap<String, ToolSettings>,
}

/// How long an instance lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Lifetime {
    /// A new instance for each call.
    #[default]
    Fresh,
    /// One instance, shared by all callers, whose calls take turns.
    Persistent,
}

#[derive(Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolSettings {
    /// Replaces the component's own description.
    pub description: Option<Text>,
    /// Whether it is neither listed nor callable.
    pub hidden: bool,
}

impl Manifest {
    pub fn grants(&self) -> Grants {
        Grants { env: self.env.clone(), mounts: self.mount.clone(), http: self.http.clone() }
    }

    /// A line per grant, with nothing expanded.
    pub fn describe_grants(&self) -> Vec<String> {
        let env = self.env.iter().map(|(key, value)| format!("env {key}={value}"));
        let mut lines: Vec<_> = self.http.iter().map(HttpRule::to_string).collect();
        lines.extend(self.mount.iter().map(Mount::to_string).chain(env));
        lines.extend(self.ask.iter().map(|ask| format!("ask {}", ask.name())));
        lines.extend(self.baggage.then(|| "baggage".into()));
        lines.extend(
            (self.instance == Lifetime::Persistent).then(|| "a persistent instance".into()),
        );
        lines
    }
}

/// The keys of a manifest that say which bytes it is for.
#[derive(Default)]
pub struct Pin {
    pub sha256: Option<String>,
    pub source: Option<String>,
    pub prefix: Option<String>,
    /// Those that `[tools]` names, which the bytes must have.
    pub functions: Vec<String>,
}

impl Pin {
    /// Expands no other key, so the tool's secrets need not be at hand.
    pub fn read(manifest: &Path) -> Result<Self> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Keys {
            #[serde(deserialize_with = "digest")]
            sha256: Option<String>,
            source: Option<Text>,
            prefix: Option<Text>,
            tools: BTreeMap<String, de::IgnoredAny>,
        }

        let Keys { sha256, source, prefix, tools } = config::load(manifest).value?;
        let owned = |text: Text| text.as_str().to_owned();
        let functions = tools.into_keys().collect();
        Ok(Self { sha256, source: source.map(owned), prefix: prefix.map(owned), functions })
    }
}

fn digest<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let text = Text::deserialize(deserializer)?.as_str().trim().to_lowercase();
    let digits = text.trim_start_matches("sha256:");
    match digits.len() == 64 && digits.chars().all(|c| c.is_ascii_hexdigit()) {
        true => Ok(Some(digits.into())),
        false => Err(de::Error::custom("expected 64 hex digits, as `belljar inspect` prints them")),
    }
}

fn capture<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Capture>, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::Boolean(false) => Ok(Some(Capture::Nothing)),
        toml::Value::String(text) if text == "errors" => Ok(Some(Capture::Errors)),
        _ => Err(de::Error::custom(
            "expected \"errors\" or false; all content is captured only by the host's own switch",
        )),
    }
}

fn capture_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"enum": ["errors", false]})
}
