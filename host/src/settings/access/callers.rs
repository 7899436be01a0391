//! `[callers]`: each named caller's token and rights.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};

use super::everything;
use crate::caller::CallerRights;
use crate::config::{Rate, Secret};

/// Shorter tokens can be guessed.
const MIN_TOKEN_LENGTH: usize = 16;

/// A named caller that sends `Authorization: Bearer TOKEN`.
#[derive(Clone, Deserialize, JsonSchema, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct CallerSettings {
    /// At least 16 characters; usually `${VARIABLE}` or `${file:PATH}`.
    #[schemars(with = "Secret")]
    pub token: Token,
    /// What it may see and call, as names with `*` and `?`. Default: everything.
    #[serde(default = "everything")]
    pub tools: Vec<String>,
    /// Its calls per second, minute or hour, such as "100/s". Default: no limit.
    pub rate: Option<Rate>,
    /// Whether every write of its calls is refused. Default: false.
    #[serde(default)]
    pub read_only: bool,
    /// Whether it may decide the writes that are held for others. Default: false.
    #[serde(default)]
    pub approver: bool,
    /// What `${caller.secrets.NAME}` stands for in its calls.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Secret>")]
    secrets: BTreeMap<String, LateSecret>,
}

/// A caller's file may be missing for a while, which must hold up no other setting.
#[derive(Clone, PartialEq)]
struct LateSecret(Result<Secret, String>);

impl<'de> Deserialize<'de> for LateSecret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = String::deserialize(deserializer)?;
        match Secret::parse(&written).map_err(|error| format!("{error:#}")) {
            Err(error) if !written.contains("${file:") => Err(de::Error::custom(error)),
            secret => Ok(Self(secret)),
        }
    }
}

#[derive(Clone, Deserialize, PartialEq)]
#[serde(from = "LateSecret")]
pub struct Token(Result<Secret, String>);

impl From<LateSecret> for Token {
    fn from(token: LateSecret) -> Self {
        Self(token.0.and_then(check_token))
    }
}

fn check_token(token: Secret) -> Result<Secret, String> {
    let text = token.expose();
    match text.len() >= MIN_TOKEN_LENGTH && text.bytes().all(|byte| byte.is_ascii_graphic()) {
        true => Ok(token),
        false => Err(format!(
            "it must be at least {MIN_TOKEN_LENGTH} ASCII characters, without spaces; make one with \
             `openssl rand -hex 24`"
        )),
    }
}

impl Token {
    /// Why it cannot be used.
    pub(super) fn problem(&self) -> Option<&String> {
        self.0.as_ref().err()
    }

    pub fn expose(&self) -> Option<Arc<str>> {
        self.0.as_ref().ok().map(Secret::expose)
    }
}

impl CallerSettings {
    pub fn rights(&self) -> CallerRights {
        let Self { rate, read_only, approver, .. } = *self;
        let secrets = self.secrets.iter().map(|(name, it)| (name.clone(), it.0.clone())).collect();
        CallerRights { tools: self.tools.clone(), rate, read_only, approver, secrets }
    }

    pub(super) fn gives_no_more_than(&self, before: &Self) -> bool {
        let had = |pattern| before.tools.contains(pattern) || before.tools == everything();
        let CallerRights { tools, read_only, approver, .. } = before.rights();
        self.tools.iter().all(had)
            && self.read_only >= read_only
            && self.approver <= approver
            && Self { tools, read_only, approver, ..self.clone() } == *before
    }
}
