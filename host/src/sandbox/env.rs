//! `[env]`: the only variables that a tool sees, as its environment and through `wasi:config`.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, Visitor};
use wasmtime::component::{ComponentType, Linker, Lower};
use wasmtime_wasi::WasiCtxBuilder;

use super::State;
use super::http::SendTo;
use crate::config::{ONLY_IN_CREDENTIALS, Secret, Template, Text};

/// The drafts differ only in name.
const CONFIG_INTERFACES: [&str; 3] = [
    "wasi:config/store@0.2.0-rc.1",
    "wasi:config/store@0.2.0-draft",
    "wasi:config/runtime@0.2.0-draft",
];

pub type Env = BTreeMap<String, Variable>;

/// A variable's value.
#[derive(Clone, Debug, PartialEq, JsonSchema)]
#[serde(untagged)]
pub enum Variable {
    Text(Text),
    // A decimal is allowed too, and arrives as text.
    Integer(#[schemars(with = "f64")] i64),
    Boolean(bool),
    Secret(#[schemars(with = "Table")] Secret),
    /// The tool sees a placeholder.
    #[schemars(skip)]
    Placeholder(Box<SendTo>),
    #[schemars(skip)]
    Deliberate {
        value: Text,
    },
}

/// Either of the tables that a variable may be.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Table {
    /// Redacted from telemetry. Without `send_to`, the tool holds it.
    secret: Option<Template>,
    /// The tool sees a placeholder, which the host swaps for the secret in requests under this URL.
    send_to: Option<Text>,
    /// The one header in which it is swapped. Default: Authorization.
    header: Option<String>,
    /// The one query parameter in which it is swapped, in place of a header.
    query: Option<String>,
    /// Text that is meant as a variable, although it has the name of a manifest's key.
    value: Option<Text>,
}

impl Table {
    fn variable(self, name: &str) -> anyhow::Result<Variable> {
        let Self { secret, send_to, header, query, value } = self;
        ensure!(
            send_to.is_some() || header.is_none() && query.is_none(),
            "`header` and `query` need `send_to`, the URL that the secret is for"
        );
        Ok(match (secret, send_to, value) {
            (Some(secret), Some(to), None) => {
                Variable::Placeholder(SendTo::new(name, secret, to, header, query)?.into())
            }
            (Some(secret), None, None) => {
                Variable::Secret(secret.constant().context(ONLY_IN_CREDENTIALS)?.clone())
            }
            (None, None, Some(value)) => Variable::Deliberate { value },
            _ => bail!("expected either `secret`, with or without `send_to`, or `value`"),
        })
    }
}

impl Variable {
    pub fn send_to(&self) -> Option<&SendTo> {
        if let Self::Placeholder(secret) = self { Some(secret) } else { None }
    }

    /// Whether the tool sees a value that the manifest does not spell out, and which may be secret.
    pub fn holds_secret(&self) -> bool {
        self.send_to().is_none() && self.value() != self.to_string()
    }

    /// What the tool sees.
    pub fn value(&self) -> String {
        match self {
            Self::Text(text) | Self::Deliberate { value: text } => text.as_str().into(),
            Self::Secret(secret) => secret.as_str().into(),
            Self::Placeholder(secret) => secret.placeholder().into(),
            Self::Integer(_) | Self::Boolean(_) => self.to_string(),
        }
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) | Self::Deliberate { value: text } => text.fmt(f),
            Self::Integer(number) => number.fmt(f),
            Self::Boolean(flag) => flag.fmt(f),
            Self::Secret(secret) => write!(f, "{secret:?}"),
            Self::Placeholder(secret) => write!(f, "[secret], {secret}"),
        }
    }
}

/// Reads `[env]`. A line appended to a manifest lands in its last table, often this one, and a
/// `capture` or `sha256` that became a variable would protect nothing.
pub fn read_env<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Env, D::Error> {
    deserializer.deserialize_map(EnvVisitor)
}

struct EnvVisitor;

impl<'de> Visitor<'de> for EnvVisitor {
    type Value = Env;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table of variables")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Env, A::Error> {
        let mut env = Env::new();
        while let Some(name) = table.next_key::<String>()? {
            let variable = table.next_value_seed(VariableVisitor { name: &name })?;
            env.insert(name, variable);
        }
        Ok(env)
    }
}

/// What to do about a manifest's key that is under `[env]`.
pub fn misplaced_key(name: &str) -> String {
    format!(
        "`{name}` is under [env], where it is only a variable; move it above the first [table], or \
         write {name} = {{ value = \"…\" }} to keep the variable"
    )
}

// An untagged derive would hide why a value failed to expand.
struct VariableVisitor<'a> {
    name: &'a str,
}

impl<'de> DeserializeSeed<'de> for VariableVisitor<'_> {
    type Value = Variable;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Variable, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for VariableVisitor<'_> {
    type Value = Variable;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text in quotes, or { secret = \"…\" }; the manifest's own keys go above [env]")
    }

    fn visit_str<E: de::Error>(self, written: &str) -> Result<Variable, E> {
        let text = Text::parse(written).map_err(|error| E::custom(format!("{error:#}")))?;
        let digits = text.as_str().trim().trim_start_matches("sha256:");
        match self.name {
            "capture" if digits == "errors" => Err(E::custom(misplaced_key(self.name))),
            "sha256" if hex::decode(digits).is_ok_and(|digest| digest.len() == 32) => {
                Err(E::custom(misplaced_key(self.name)))
            }
            _ => Ok(Variable::Text(text)),
        }
    }

    fn visit_i64<E>(self, number: i64) -> Result<Variable, E> {
        Ok(Variable::Integer(number))
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<Variable, E> {
        if self.name == "capture" && !flag {
            return Err(E::custom(misplaced_key(self.name)));
        }
        Ok(Variable::Boolean(flag))
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Variable, A::Error> {
        let table = Table::deserialize(MapAccessDeserializer::new(table))?;
        table.variable(self.name).map_err(de::Error::custom)
    }
}

fn pairs(env: &Env) -> Vec<(String, String)> {
    env.iter().map(|(key, variable)| (key.clone(), variable.value())).collect()
}

pub(super) fn provide(wasi: &mut WasiCtxBuilder, env: &Env) {
    wasi.envs(&pairs(env));
}

#[derive(ComponentType, Lower)]
#[component(variant)]
#[expect(dead_code, reason = "the interface's type; reading a manifest's values cannot fail")]
enum ConfigError {
    #[component(name = "upstream")]
    Upstream(String),
    #[component(name = "io")]
    Io(String),
}

pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    for name in CONFIG_INTERFACES {
        let mut config = linker.instance(name)?;
        config.func_wrap("get", |store, (key,): (String,)| {
            Ok((Ok::<_, ConfigError>(store.data().grants.env.get(&key).map(Variable::value)),))
        })?;
        config.func_wrap("get-all", |store, (): ()| {
            Ok((Ok::<_, ConfigError>(pairs(&store.data().grants.env)),))
        })?;
    }
    Ok(())
}
