//! `[env]`: the only variables that a tool sees, as its environment and through `wasi:config`.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, Visitor};
use wasmtime::component::{ComponentType, Linker, Lower};
use wasmtime_wasi::WasiCtxBuilder;

use super::State;
use crate::config::{Secret, Text};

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
    Integer(i64),
    Float(f64),
    Boolean(bool),
    Secret(Held),
    /// Text that is meant as a variable, although it has the name of a manifest's key.
    Deliberate {
        value: Text,
    },
}

/// Either of the tables that a variable may be.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    secret: Option<Secret>,
    value: Option<Text>,
}

/// A secret that the tool must hold itself. It is redacted from telemetry.
#[derive(Clone, Debug, PartialEq, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Held {
    secret: Secret,
}

impl Variable {
    pub fn value(&self) -> String {
        match self {
            Self::Text(text) | Self::Deliberate { value: text } => text.as_str().into(),
            Self::Secret(held) => held.secret.expose().to_string(),
            Self::Integer(_) | Self::Float(_) | Self::Boolean(_) => self.to_string(),
        }
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) | Self::Deliberate { value: text } => text.fmt(f),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::Integer(number) => number.fmt(f),
            Self::Boolean(flag) => flag.fmt(f),
            Self::Secret(held) => write!(f, "{:?}", held.secret),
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

    fn visit_f64<E>(self, number: f64) -> Result<Variable, E> {
        Ok(Variable::Float(number))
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
        match Table::deserialize(MapAccessDeserializer::new(table))? {
            Table { secret: Some(secret), value: None } => Ok(Variable::Secret(Held { secret })),
            Table { secret: None, value: Some(value) } => Ok(Variable::Deliberate { value }),
            _ => Err(de::Error::custom("expected either `secret` or `value`")),
        }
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
