//! `[history]`: how much of the past is kept.

use std::time::Duration;

use anyhow::{Result, ensure};
use belljar_history::MIN_SIZE;
use schemars::JsonSchema;
use serde::Deserialize;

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
}

#[derive(Clone, PartialEq)]
pub struct HistorySettings {
    pub enabled: bool,
    pub size: u64,
    pub keep: Duration,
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
        Ok(HistorySettings { enabled: self.enabled != Some(false), size, keep })
    }
}
