//! The one path of a call, whoever asks: span, admission, validation, run, outcome, metrics.

mod caller;
mod denials;
mod failure;
mod features;
mod loops;
mod operation;
mod run;
mod tool;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use belljar_telemetry::store::Store;
use belljar_telemetry::terminal::notice;
use belljar_telemetry::{Options, Telemetry};
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;

pub use self::caller::{Caller, Origin, Transport};
pub use self::denials::Denial;
use self::denials::Denials;
pub use self::failure::Failure;
pub use self::features::{PROMPTS_GET, Request};
use self::loops::Loops;
use self::operation::Operation;
pub use self::run::Outcome;
pub use self::tool::{Performed, unknown_tool};
use crate::catalog::{Catalog, Scope};
use crate::recorder::Meters;
use crate::sandbox::Sandbox;
use crate::settings::{Settings, SettingsFile};

/// How long cancelled calls get to end their spans.
const WIND_DOWN: Duration = Duration::from_millis(250);
const WAITING_UPDATES: usize = 256;

#[derive(Default)]
pub struct Start {
    pub dir: PathBuf,
    /// In place of the folder's `belljar.toml`.
    pub settings: Option<PathBuf>,
    /// Whether to follow the folder, and report on stderr.
    pub watch: bool,
    /// Load only what could have this tool.
    pub only: Option<String>,
    /// Keep metrics for `/metrics`.
    pub prometheus: bool,
    /// Also put every span and log here.
    pub store: Option<Arc<Store>>,
}

pub struct Host {
    catalog: Catalog,
    telemetry: Telemetry,
    meters: Arc<Meters>,
    loops: Loops,
    denials: Denials,
    in_flight: AtomicUsize,
    /// The URIs of resources that their components said have changed.
    pub updates: broadcast::Sender<String>,
    pub subscriptions_ended: CancellationToken,
}

impl Host {
    /// Returns at once; components load in the background.
    pub fn start(start: Start) -> Result<Arc<Self>> {
        let Start { dir, settings, watch, only, prometheus, store } = start;
        ensure!(dir.is_dir(), "there is no folder {}; make it, or name another", dir.display());
        dir.read_dir()
            .map_err(|error| anyhow::anyhow!("cannot read {}: {error}", dir.display()))?;
        let settings = SettingsFile::open(&dir, settings)?;
        let config = settings.current.telemetry.config(&settings.path)?;
        if watch && (store.is_none() || config.exports()) {
            notice(config.describe());
        }
        let telemetry = Telemetry::start(config, Options { prometheus, store })?;
        let sandbox = Sandbox::new(settings.current.total_memory.0)?;
        let memory = sandbox.memory.clone();
        let meters = Arc::new(Meters::new(telemetry.meter(), move || memory.used()));
        let scope = if watch { Scope::Live } else { only.map_or(Scope::Once, Scope::Tool) };
        Ok(Arc::new(Self {
            catalog: Catalog::start(
                dir,
                scope,
                settings,
                sandbox,
                telemetry.clone(),
                meters.clone(),
            )?,
            telemetry,
            meters,
            loops: Loops::new(),
            denials: Denials::default(),
            in_flight: 0.into(),
            updates: broadcast::Sender::new(WAITING_UPDATES),
            subscriptions_ended: CancellationToken::new(),
        }))
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub fn telemetry(&self) -> &Telemetry {
        &self.telemetry
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.catalog.snapshot().settings.clone()
    }

    pub fn is_ready(&self) -> bool {
        self.catalog.snapshot().ready
    }

    pub fn recent_denials(&self) -> Vec<Denial> {
        self.denials.recent()
    }

    /// Subscriptions never end by themselves, so draining ends them.
    pub fn end_subscriptions(&self) {
        self.subscriptions_ended.cancel();
    }

    /// Flushes telemetry, in bounded time.
    pub async fn shutdown(&self) {
        let since = Instant::now();
        while self.in_flight.load(Relaxed) > 0 && since.elapsed() < WIND_DOWN {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        self.telemetry.shutdown();
    }
}
