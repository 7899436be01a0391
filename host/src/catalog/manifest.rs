//! `NAME.toml`: what one component is granted. It only composes the capabilities' own types.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::Result;
use belljar_openapi::Budget;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};

use crate::config::{FilePath, Stamp, Text};
use crate::recorder::Capture;
use crate::sandbox::{
    Approve, Ask, Env, Grants, Holdings, HttpRule, Lifetime, LimitSettings, Mount, StoreGrant,
};
use crate::settings::Record;
use crate::source::openapi::ApiSettings;
use crate::source::remote::RemoteAddress;
use crate::source::{Kind, Spec};

/// What one component is granted. Without a manifest it has clocks and randomness, and no more.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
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
    /// The OpenAPI description whose operations are its tools, in place of a component.
    pub openapi: Option<FilePath>,
    /// What the API's paths are put after. An `[[http]]` rule must allow it too.
    pub base_url: Option<Text>,
    /// The arguments in an API's paths that may hold a `/`, such as a file's path; "*" for all.
    pub slashes_in: Vec<String>,
    /// An API's result that is larger than this comes back as an outline. Default 10000.
    pub result_tokens: Option<NonZeroU32>,
    /// The Streamable HTTP address of an MCP server that runs elsewhere, in place of a component.
    /// An `[[http]]` rule must allow it too.
    pub mcp: Option<RemoteAddress>,
    /// Its command line, after the program's name.
    pub args: Vec<Text>,
    /// Default: "per-caller" for an npm server, and otherwise "fresh".
    pub instance: Option<Lifetime>,
    /// Offer only the tools whose names match one of these, with `*` and `?`.
    pub only: Option<Vec<String>>,
    /// Whether the tool and its requests see the caller's baggage and tracestate.
    pub baggage: bool,
    /// "errors" exports its error text alone; false exports nothing that it prints or sets.
    /// Default: the host's switch, which is off.
    #[serde(deserialize_with = "capture")]
    #[schemars(schema_with = "capture_schema")]
    pub capture: Option<Capture>,
    /// Which calls are kept whole, for replay. Default: the host's setting, which is false.
    pub record: Option<Record>,
    /// What it may ask of the client.
    pub ask: Vec<Ask>,
    pub limits: LimitSettings,
    /// Seen as the WASI environment and through wasi:config.
    #[serde(deserialize_with = "crate::sandbox::read_env")]
    pub env: Env,
    pub mount: Vec<Mount>,
    pub http: Vec<HttpRule>,
    pub store: Option<StoreGrant>,
    /// By function name.
    pub tools: BTreeMap<String, ToolSettings>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolSettings {
    /// Replaces the component's own description.
    pub description: Option<Text>,
    /// Whether it is neither listed nor callable.
    pub hidden: bool,
    /// Whether every write of its is refused.
    pub read_only: bool,
    /// Whether a person must agree before it runs; "operator" if the caller's own user may not.
    pub approve: Approve,
}

impl Manifest {
    /// Refuses keys that are each valid, and unsafe together.
    pub(super) fn checked(self) -> Result<Self> {
        let acts_as_caller = self.http.iter().any(HttpRule::is_per_caller)
            || self.env.values().filter_map(|it| it.send_to()).any(|it| it.is_per_caller());
        anyhow::ensure!(
            !acts_as_caller || self.instance != Some(Lifetime::Persistent),
            "instance = \"persistent\" is shared by all callers, so what it fetched with one \
             caller's credentials could reach another; use instance = \"per-caller\""
        );
        Ok(self)
    }

    /// Whether `name` is one of a manifest's top-level keys.
    pub fn has_key(name: &str) -> bool {
        static SCHEMA: LazyLock<schemars::Schema> =
            LazyLock::new(|| schemars::schema_for!(Manifest));
        // Variables are mostly in capitals, and then the schema need not be built.
        name.starts_with(char::is_lowercase) && SCHEMA.as_value()["properties"].get(name).is_some()
    }

    pub fn grants(&self) -> Grants {
        Grants {
            args: self.args.clone(),
            env: self.env.clone(),
            mounts: self.mount.clone(),
            http: self.http.clone(),
            ask: self.ask.clone(),
            store: self.store,
        }
    }

    /// Whether it grants any way to change something.
    pub fn permits_writes(&self) -> bool {
        self.store.is_some()
            || self.mount.iter().any(|mount| mount.write)
            || self.http.iter().any(HttpRule::permits_writes)
    }

    /// Whether any call may have to wait for a person.
    pub fn holds_writes(&self) -> bool {
        self.tools.values().any(|tool| tool.approve != Approve::No)
            || self.http.iter().any(HttpRule::holds_writes)
    }

    pub fn prefix<'a>(&'a self, stem: &'a str) -> &'a str {
        self.prefix.as_ref().map_or(stem, Text::as_str)
    }

    /// What to load for it, given the component beside it. None if there is nothing.
    pub fn spec(
        &self,
        component: Option<&(PathBuf, Stamp)>,
        host_limits: &LimitSettings,
    ) -> Option<Spec> {
        let component = component.map(|(file, stamp)| Kind::Component(file.clone(), *stamp));
        let kind =
            self.api().map(Kind::Api).or(self.mcp.clone().map(Kind::Remote)).or(component)?;
        let limits = self.limits.over(host_limits);
        Some(Spec { kind, pin: self.sha256.clone(), grants: self.grants(), limits })
    }

    fn api(&self) -> Option<ApiSettings> {
        Some(ApiSettings {
            description: self.openapi.clone()?,
            base_url: self.base_url.clone(),
            slashes_in: self.slashes_in.clone(),
            budget: self.result_tokens.map(|tokens| Budget(tokens.get())).unwrap_or_default(),
        })
    }

    /// Whether it differs from `before` only in taking rights away. In doubt, it does not.
    pub(super) fn gives_no_more_than(&self, before: &Self) -> bool {
        let as_strict = |name| {
            let (old, new) = (before.tools.get(name), self.tools.get(name));
            let (old, new) = (old.cloned().unwrap_or_default(), new.cloned().unwrap_or_default());
            let ToolSettings { description, hidden, read_only, approve } = new;
            hidden >= old.hidden
                && read_only >= old.read_only
                && approve >= old.approve
                && description == old.description
        };
        let rest = Self {
            sha256: before.sha256.clone(),
            ask: before.ask.clone(),
            env: before.env.clone(),
            mount: before.mount.clone(),
            http: before.http.clone(),
            store: before.store,
            tools: before.tools.clone(),
            ..self.clone()
        };
        rest == *before
            && (before.sha256.is_none() || self.sha256 == before.sha256)
            && self.ask.iter().all(|ask| before.ask.contains(ask))
            && self.env.iter().all(|(key, value)| before.env.get(key) == Some(value))
            && self.mount.iter().all(|mount| before.mount.contains(mount))
            && (self.store.is_none() || self.store == before.store)
            // Without one rule, its requests may fall to a laxer one.
            && (self.http.is_empty() || self.http == before.http)
            && before.tools.keys().chain(self.tools.keys()).all(as_strict)
    }

    /// A line per grant, with nothing expanded.
    pub(super) fn describe_grants(&self, holdings: &Holdings) -> Vec<String> {
        let env = self.env.iter().map(|(key, value)| format!("env {key}={value}"));
        let mut lines: Vec<_> = self.http.iter().map(HttpRule::to_string).collect();
        lines.extend(self.mount.iter().map(Mount::to_string).chain(env));
        lines.extend(self.store.map(|StoreGrant { size }| {
            let folder = holdings.store.as_ref().and_then(|store| store.folder().ok());
            let place = folder.map(|it| format!(", in {}", it.display())).unwrap_or_default();
            format!("store {size}{place}")
        }));
        lines.extend(self.ask.iter().map(|ask| format!("ask {}", ask.name())));
        for (name, tool) in &self.tools {
            lines.extend(tool.read_only.then(|| format!("{name} is read-only")));
            lines.extend((tool.approve != Approve::No).then(|| format!("{name} needs approval")));
        }
        lines.extend(self.baggage.then(|| "baggage".into()));
        lines.extend(
            (self.instance == Some(Lifetime::Persistent)).then(|| "a persistent instance".into()),
        );
        lines
    }
}

pub(super) fn digest<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<String>, D::Error> {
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
