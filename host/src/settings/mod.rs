//! `belljar.toml`: what holds for the whole host.

pub mod access;
mod telemetry;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use belljar_telemetry::terminal::notice;
use schemars::JsonSchema;
use serde::Deserialize;

use self::access::{Access, CallerSettings, HttpSettings, OauthSettings};
use self::telemetry::TelemetrySettings;
use crate::config::{self, Secret, Size, Sources, Watched};
use crate::sandbox::LimitSettings;

/// The stem of the settings file, which no component may have.
pub const STEM: &str = "belljar";
const DEFAULT_TOTAL_MEMORY: Size = Size(1 << 30);
const MIN_STATE_KEY: usize = 32;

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
    loops: Loops,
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

pub struct Settings {
    pub total_memory: Size,
    pub state_key: Option<Secret>,
    pub limits: LimitSettings,
    pub telemetry: TelemetrySettings,
    pub loops: Loops,
    pub access: Access,
    pub sources: Sources,
}

impl Settings {
    fn new(file: File, sources: Sources) -> Result<Self> {
        let File { total_memory, state_key, limits, telemetry, loops, http, callers, oauth } = file;
        ensure!(
            state_key.as_ref().is_none_or(|key| key.expose().len() >= MIN_STATE_KEY),
            "state_key needs at least {MIN_STATE_KEY} characters; `openssl rand -hex 32` makes one"
        );
        let access = Access { http, callers, oauth };
        access.check().map_err(|error| anyhow!(error))?;
        let total_memory = total_memory.unwrap_or(DEFAULT_TOTAL_MEMORY);
        Ok(Self { total_memory, state_key, limits, telemetry, loops, access, sources })
    }
}

/// The settings file, and the last good settings that it held.
pub struct SettingsFile {
    pub path: PathBuf,
    pub current: Arc<Settings>,
    watched: Watched,
}

impl SettingsFile {
    /// A file that was `chosen` must exist; the folder's own need not.
    pub fn open(folder: &Path, chosen: Option<PathBuf>) -> Result<Self> {
        if let Some(path) = &chosen {
            ensure!(path.exists(), "the settings file {} does not exist", path.display());
        }
        let path = chosen.unwrap_or_else(|| folder.join(format!("{STEM}.toml")));
        let (settings, watched) = read(&path);
        Ok(Self { current: Arc::new(settings?), path, watched })
    }

    /// Reads the file again if it changed. True if new settings are in force.
    pub fn refresh(&mut self) -> bool {
        if !self.watched.changed() {
            return false;
        }
        let settings;
        (settings, self.watched) = read(&self.path);
        match settings.and_then(|settings| self.check_successor(settings)) {
            Ok(settings) => {
                self.current = Arc::new(settings);
                true
            }
            Err(error) => {
                notice(format!("error: {error:#}; the last good settings stay in force"));
                false
            }
        }
    }

    fn check_successor(&self, next: Settings) -> Result<Settings> {
        let path = self.path.display();
        ensure!(
            next.access.authenticates() || !self.current.access.authenticates(),
            "{path} no longer sets up authentication, which takes a restart"
        );
        if next.telemetry != self.current.telemetry {
            notice(format!("warning: {path}: [telemetry] changed; restart to apply it"));
        }
        Ok(next)
    }
}

fn read(path: &Path) -> (Result<Settings>, Watched) {
    let config::Loaded { value, sources, watched } = config::load::<File>(path);
    let checked =
        |file| Settings::new(file, sources).map_err(|it| anyhow!("{}: {it}", path.display()));
    (value.and_then(checked), watched)
}
