//! `[history]`: how much of the past is kept.

use std::time::Duration;

use anyhow::{Result, ensure};
use belljar_history::MIN_SIZE;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};

use crate::config::{Size, Text};

const DEFAULT_SIZE: Size = Size(256 << 20);
const DEFAULT_KEEP: &str = "7d";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HistorySection {
    /// False keeps nothing. Default true.
    enabled: Option<bool>,
    /// The most disk space that this folder's history takes; at least 4MiB. Default 256MiB.
    size: Option<Size>,
    /// How long calls are kept, such as "12h" or "30d". Default 7d.
    keep: Option<Text>,
    /// Which calls are kept whole, unless their manifest says. It needs no restart. Default false.
    record: Record,
}

/// Which calls are kept whole, for replay.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Record {
    #[default]
    Nothing,
    Errors,
    All,
}

impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(deserializer)? {
            toml::Value::Boolean(false) => Ok(Self::Nothing),
            toml::Value::String(text) if text == "errors" => Ok(Self::Errors),
            toml::Value::String(text) if text == "all" => Ok(Self::All),
            _ => Err(de::Error::custom(r#"expected "errors", "all" or false"#)),
        }
    }
}

impl JsonSchema for Record {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Record".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"enum": ["errors", "all", false]})
    }
}

#[derive(Clone, PartialEq)]
pub struct HistorySettings {
    pub enabled: bool,
    pub size: u64,
    pub keep: Duration,
    pub record: Record,
}

impl HistorySettings {
    /// Those that are read only at start-up.
    pub(super) fn fixed(&self) -> (bool, u64, Duration) {
        (self.enabled, self.size, self.keep)
    }
}

impl HistorySection {
    pub fn check(self) -> Result<HistorySettings> {
        let Size(size) = self.size.unwrap_or(DEFAULT_SIZE);
        ensure!(
            size >= MIN_SIZE,
            "[history] needs a size of at least {}; `enabled = false` keeps nothing",
            Size(MIN_SIZE)
        );
        let keep = self.keep.as_ref().map_or(DEFAULT_KEEP, Text::as_str);
        let keep = humantime::parse_duration(keep.trim()).unwrap_or_default();
        ensure!(
            !keep.is_zero(),
            "[history] needs a time with a unit for keep, such as \"7d\"; `enabled = false` keeps \
             nothing"
        );
        Ok(HistorySettings {
            enabled: self.enabled != Some(false),
            size,
            keep,
            record: self.record,
        })
    }
}
