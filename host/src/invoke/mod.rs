//! The one path of a call, whoever asks. It starts in `call.rs`.

mod admit;
mod approve;
mod attend;
mod call;
mod client;
mod denials;
mod failure;
mod finish_on_drop;
mod history;
mod loops;
mod operation;
mod outcome;
mod parked;
mod record;
mod recording;
mod request_info;
mod rounds;
mod run;
mod seal;
mod spare_request;
mod waiting;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use belljar_history::History;
use belljar_telemetry::store::Store;
use belljar_telemetry::terminal::notice;
use belljar_telemetry::{Options, Telemetry};
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::client::{Client, NoClient};
use self::denials::Denials;
pub use self::denials::NotedDenial;
pub use self::failure::Failure;
use self::loops::Loops;
pub use self::outcome::{Finished, Outcome};
use self::parked::Parked;
pub use self::request_info::{RequestInfo, Transport};
pub use self::rounds::Resumption;
use self::waiting::WaitingCalls;
use crate::approval::Approvals;
use crate::catalog::{Catalog, Scope};
use crate::config::Rate;
use crate::recorder::Meters;
use crate::sandbox::{Account, Budget, usable_memory};
use crate::settings::{Settings, SettingsFile};
use crate::throttle::Throttle;

const REFUSED_TOKEN_LOGS: Rate = Rate { calls: 10, per: Duration::from_secs(60) };
/// How long cancelled calls get to end their spans.
const WIND_DOWN: Duration = Duration::from_millis(250);
/// How long remote servers get to end their sessions.
const TIME_TO_CLOSE: Duration = Duration::from_secs(1);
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
    /// Whether it shows its own history, and so needs one even if the settings keep none.
    pub shows_history: bool,
}

pub struct Host {
    catalog: Catalog,
    telemetry: Telemetry,
    pub history: Option<Arc<History>>,
    meters: Arc<Meters>,
    loops: Loops,
    denials: Denials,
    refused_token_logs: Throttle,
    in_flight: TaskTracker,
    parked: Arc<Parked>,
    waiting: WaitingCalls,
    pub approvals: Arc<Approvals>,
    /// Holds the inputs of calls whose components are still loading.
    waiting_for_loads: Arc<Account>,
    /// The URIs of resources that their components said have changed.
    pub updates: broadcast::Sender<String>,
    /// Cancelled once no more messages will be read.
    pub draining: CancellationToken,
}

impl Host {
    /// Returns at once; components load in the background.
    pub fn start(start: Start) -> Result<Arc<Self>> {
        let Start { dir, settings, watch, only, prometheus, store, shows_history } = start;
        ensure!(dir.is_dir(), "there is no folder {}; make it, or name another", dir.display());
        dir.read_dir()
            .map_err(|error| anyhow::anyhow!("cannot read {}: {error}", dir.display()))?;
        let denials = Denials::new(&dir)?;
        let settings = SettingsFile::open(&dir, settings)?;
        let config = settings.current.telemetry.config(&settings.path)?;
        if watch && (!shows_history || config.exports()) {
            notice(config.describe());
        }
        let telemetry = Telemetry::start(config, Options { prometheus, store })?;
        let history = history::start(&dir, &settings.current.history, shows_history, &telemetry);
        if watch && let Some(history) = &history {
            history.keep_tidy();
            crate::history::keep_swept();
        }
        let budget = Budget::new(usable_memory(settings.current.total_memory.0));
        let memory = budget.clone();
        let meters = Arc::new(Meters::new(telemetry.meter(), move || memory.used()));
        meters.auth_failures(0);
        let scope = if watch { Scope::Live } else { only.map_or(Scope::Once, Scope::Tool) };
        Ok(Arc::new(Self {
            approvals: Approvals::new(dir.clone()),
            waiting: WaitingCalls::default(),
            catalog: Catalog::start(
                dir,
                scope,
                settings,
                budget.clone(),
                telemetry.clone(),
                meters.clone(),
            )?,
            telemetry,
            history,
            meters,
            loops: Loops::new(),
            denials,
            refused_token_logs: Throttle::new(REFUSED_TOKEN_LOGS),
            in_flight: TaskTracker::new(),
            parked: Arc::default(),
            waiting_for_loads: Account::new(&budget),
            updates: broadcast::Sender::new(WAITING_UPDATES),
            draining: CancellationToken::new(),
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
        let snapshot = self.catalog.snapshot();
        snapshot.ready && !snapshot.retrying
    }

    /// Ends what would never end by itself: subscriptions, and waiting for clients' answers.
    pub fn drain(&self) {
        self.draining.cancel();
        self.parked.cancel_all();
    }

    /// Ends remote sessions and flushes telemetry, in bounded time.
    pub async fn shutdown(&self) {
        self.drain();
        self.approvals.close();
        self.in_flight.close();
        tokio::time::timeout(WIND_DOWN, self.in_flight.wait()).await.ok();
        tokio::time::timeout(TIME_TO_CLOSE, self.catalog.snapshot().close_sources()).await.ok();
        self.history.iter().for_each(|history| history.flush());
        self.telemetry.shutdown();
    }
}
