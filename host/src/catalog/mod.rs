//! The folder, as named tools, prompts and resources that follow its files.

mod entry;
mod heap;
mod inspect;
mod manifest;
mod mount_guard;
mod naming;
mod offer;
mod overlap;
mod owners;
mod pin;
mod publish;
mod scan;
mod snapshot;
mod tools;
mod warnings;
mod watcher;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use belljar_telemetry::Telemetry;
use tokio::sync::watch;
use tokio::time::Instant;

pub use self::inspect::{Inspection, inspect, inspect_description};
pub use self::manifest::Manifest;
pub use self::mount_guard::check_mounts;
pub use self::naming::name as tool_name;
pub use self::offer::{Item, Listed, Prompt, Resource, Template, Tool};
pub use self::owners::Index;
pub use self::pin::Pin;
pub use self::snapshot::{Phase, Report, Snapshot, Status};
use self::watcher::Watcher;
use crate::recorder::Meters;
use crate::sandbox::Budget;
use crate::settings::{Settings, SettingsFile};
pub use crate::source::sha256;
use crate::source::{Loader, Request};

/// Many clients list only once, and some allow it only 10 s from their start.
const FIRST_LIST_WAIT: Duration = Duration::from_secs(7);

/// What to load.
#[derive(Clone, PartialEq)]
pub enum Scope {
    /// Everything, and every later change.
    Live,
    Once,
    /// Only the components that could have this tool.
    Tool(String),
}

pub struct Catalog {
    snapshots: watch::Receiver<Arc<Snapshot>>,
    list_deadline: OnceLock<Instant>,
}

impl Catalog {
    /// Returns at once; components load in the background.
    pub fn start(
        folder: PathBuf,
        scope: Scope,
        settings: SettingsFile,
        budget: Arc<Budget>,
        telemetry: Telemetry,
        meters: Arc<Meters>,
    ) -> Result<Self> {
        let (sender, snapshots) =
            watch::channel(Arc::new(Snapshot::starting(settings.current.clone())));
        let loader = Loader::new()?;
        let (entries, idle) = (BTreeMap::new(), BTreeMap::new());
        let watcher =
            Watcher { folder, scope, settings, loader, budget, telemetry, meters, entries, idle };
        std::thread::Builder::new().name("folder".into()).spawn(move || watcher.run(&sender))?;
        Ok(Self { snapshots, list_deadline: OnceLock::new() })
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshots.borrow().clone()
    }

    /// Whether these are still the settings in force.
    pub fn has_settings(&self, settings: &Arc<Settings>) -> bool {
        Arc::ptr_eq(&self.snapshots.borrow().settings, settings)
    }

    pub fn changes(&self) -> watch::Receiver<Arc<Snapshot>> {
        self.snapshots.clone()
    }

    pub async fn ready(&self) -> Arc<Snapshot> {
        self.when(|snapshot| snapshot.ready).await
    }

    /// What to list: all of the folder, unless it is still loading 7 s after the first list.
    pub async fn listable(&self) -> Arc<Snapshot> {
        let deadline = *self.list_deadline.get_or_init(|| Instant::now() + FIRST_LIST_WAIT);
        tokio::time::timeout_at(deadline, self.ready()).await.unwrap_or_else(|_| self.snapshot())
    }

    /// The earliest list that a client which connects now can have had. No request waits on it.
    pub async fn first_listed(&self) -> Arc<Snapshot> {
        let (mut changes, soonest) = (self.changes(), Instant::now() + FIRST_LIST_WAIT);
        let deadline = self.list_deadline.get().copied().unwrap_or(soonest);
        let ready = async { changes.wait_for(|snapshot| snapshot.ready).await.is_ok() };
        tokio::time::timeout_at(deadline, ready).await.ok();
        self.snapshot()
    }

    /// Waits for any load that could change what `request` means.
    pub async fn settled(&self, request: &Request) -> Arc<Snapshot> {
        match request {
            Request::CallTool { .. } => self.when(|snapshot| snapshot.settles(request)).await,
            _ => {
                self.listable().await;
                self.when(|snapshot| snapshot.ready || snapshot.find(request).is_some()).await
            }
        }
    }

    async fn when(&self, holds: impl Fn(&Snapshot) -> bool) -> Arc<Snapshot> {
        let now = self.snapshot();
        if holds(&now) {
            return now;
        }
        let mut changes = self.changes();
        changes.wait_for(|snapshot| holds(snapshot)).await.ok();
        self.snapshot()
    }
}
