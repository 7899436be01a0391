//! `belljar.toml`: what holds for the whole host.

pub mod access;
mod file;
mod history;
mod telemetry;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use self::access::{Access, CallerSettings, HttpSettings, OauthSettings};
pub use self::file::SettingsFile;
use self::history::HistorySection;
pub use self::history::{HistorySettings, Record};
use self::telemetry::TelemetrySettings;
use crate::config::{Secret, Size, Sources, Timeout};
use crate::sandbox::LimitSettings;

/// The stem of the settings file, which no component may have.
pub const STEM: &str = "belljar";
const DEFAULT_TOTAL_MEMORY: Size = Size(1 << 30);
const MIN_STATE_KEY: usize = 32;

/// Where a tools folder's own settings are, or would be.
pub fn path_in(folder: &Path) -> PathBuf {
    folder.join(STEM).with_extension("toml")
}

/// Belljar's host-wide settings.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "belljar.toml")]
pub struct File {
    /// Memory for all tools together, of which one component gets half at most. Default 1GiB.
    total_memory: Option<Size>,
    /// Signs `requestState`; at least 32 characters. Replicas must share it. Default: random.
    state_key: Option<Secret>,
    /// The limits of components whose manifests give none.
    limits: LimitSettings,
    /// Read at start-up. The `OTEL_*` variables win.
    telemetry: TelemetrySettings,
    /// Read at start-up, but for `record`.
    history: HistorySection,
    loops: Loops,
    approvals: ApprovalSettings,
    http: HttpSettings,
    /// Who may call over HTTP, by name.
    callers: BTreeMap<String, CallerSettings>,
    oauth: Option<OauthSettings>,
}

/// What to do about an agent that goes in circles, beyond marking and counting.
#[derive(Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Loops {
    /// Refuse a call once this many identical ones, or rounds of a cycle, came just before it.
    pub refuse_after: Option<NonZeroU32>,
}

/// Writes that are held for a person.
#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ApprovalSettings {
    /// How long one waits before it is declined. Default "5m".
    pub timeout: Timeout,
}

impl Default for ApprovalSettings {
    fn default() -> Self {
        Self { timeout: Timeout(Duration::from_secs(5 * 60)) }
    }
}

#[derive(Clone, PartialEq)]
pub struct Settings {
    pub total_memory: Size,
    pub state_key: Option<Secret>,
    pub limits: LimitSettings,
    pub telemetry: TelemetrySettings,
    pub history: HistorySettings,
    pub loops: Loops,
    pub approvals: ApprovalSettings,
    pub access: Access,
    pub sources: Sources,
}

impl Settings {
    fn new(file: File, sources: Sources) -> Result<Self> {
        let File {
            total_memory,
            state_key,
            limits,
            telemetry,
            history,
            loops,
            approvals,
            http,
            callers,
            oauth,
        } = file;
        ensure!(
            state_key.as_ref().is_none_or(|key| key.expose().len() >= MIN_STATE_KEY),
            "state_key needs at least {MIN_STATE_KEY} characters; `openssl rand -hex 32` makes one"
        );
        let access = Access::new(http, callers, oauth).map_err(|error| anyhow!(error))?;
        let total_memory = total_memory.unwrap_or(DEFAULT_TOTAL_MEMORY);
        let history = history.check()?;
        Ok(Self {
            total_memory,
            state_key,
            limits,
            telemetry,
            history,
            loops,
            approvals,
            access,
            sources,
        })
    }

    /// Whether they differ from `before` only in taking callers or their rights away.
    fn gives_no_more_than(&self, before: &Self) -> bool {
        let (access, sources) = (before.access.clone(), before.sources.clone());
        self.access.gives_no_more_than(&before.access)
            && Self { access, sources, ..self.clone() } == *before
    }
}
