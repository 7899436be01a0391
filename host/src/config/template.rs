//! A secret with `${caller.name}` or `${caller.secrets.NAME}` in it, which each call fills in.

use std::borrow::Cow;

use anyhow::{Result, ensure};
use serde::de::{self, Deserialize, Deserializer};

use super::Secret;
use super::expand::{CALLER_MARK, reading};

/// What could be expanded has been. References to the caller stand between marks.
#[derive(Clone, Debug, PartialEq)]
pub struct Template(Secret);

pub enum Part<'a> {
    Text(&'a str),
    CallerName,
    CallerSecret(&'a str),
}

/// Runs `read` with references to the caller allowed.
pub(super) fn with_caller<T>(read: impl FnOnce() -> T) -> T {
    reading(|it| it.has_caller = true);
    let value = read();
    reading(|it| it.has_caller = false);
    value
}

impl Template {
    pub(super) fn new(secret: Secret) -> Result<Self> {
        let is_paired = secret.as_str().matches(CALLER_MARK).count().is_multiple_of(2);
        ensure!(is_paired, "it holds a line break or a control character");
        Ok(Self(secret))
    }

    pub fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        let parts = self.0.as_str().split(CALLER_MARK).enumerate();
        parts.map(|(index, part)| match part.strip_prefix("secrets.") {
            _ if index % 2 == 0 => Part::Text(part),
            Some(name) => Part::CallerSecret(name),
            None => Part::CallerName,
        })
    }

    /// Its value, if that is the same for every caller.
    pub fn constant(&self) -> Option<&Secret> {
        (!self.0.as_str().contains(CALLER_MARK)).then_some(&self.0)
    }

    pub fn fits_in_a_header(&self) -> bool {
        self.parts().all(|part| match part {
            Part::Text(text) => http::HeaderValue::try_from(text).is_ok(),
            _ => true,
        })
    }
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(with_caller(|| Secret::deserialize(deserializer))?).map_err(de::Error::custom)
    }
}

impl schemars::JsonSchema for Template {
    fn schema_name() -> Cow<'static, str> {
        Secret::schema_name()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        Secret::json_schema(generator)
    }
}
