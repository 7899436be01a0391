//! `[env]`: the only variables that a tool sees, as its environment and through `wasi:config`.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserializer, MapAccess, Visitor};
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
    Boolean(bool),
    Secret(Held),
}

/// A secret that the tool must hold itself. It is redacted from telemetry.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Held {
    secret: Secret,
}

impl Variable {
    fn value(&self) -> String {
        match self {
            Self::Text(text) => text.as_str().into(),
            Self::Secret(held) => held.secret.expose().to_string(),
            Self::Integer(_) | Self::Boolean(_) => self.to_string(),
        }
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => text.fmt(f),
            Self::Integer(number) => number.fmt(f),
            Self::Boolean(flag) => flag.fmt(f),
            Self::Secret(held) => write!(f, "{:?}", held.secret),
        }
    }
}

// An untagged derive would hide why a value failed to expand.
impl<'de> Deserialize<'de> for Variable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(VariableVisitor)
    }
}

struct VariableVisitor;

impl<'de> Visitor<'de> for VariableVisitor {
    type Value = Variable;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text in quotes, or { secret = \"…\" }")
    }

    fn visit_str<E: de::Error>(self, written: &str) -> Result<Variable, E> {
        Text::parse(written).map(Variable::Text).map_err(|error| E::custom(format!("{error:#}")))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Variable, E> {
        Ok(Variable::Integer(number))
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Variable, E> {
        Ok(Variable::Boolean(flag))
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Variable, A::Error> {
        Held::deserialize(MapAccessDeserializer::new(table)).map(Variable::Secret)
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
