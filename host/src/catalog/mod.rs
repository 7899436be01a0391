//! The folder, as named tools, prompts and resources that follow its files.

mod directory;
mod entry;
mod guard;
mod inspect;
mod loader;
mod manifest;
mod naming;
mod offer;
mod overlap;
mod publish;
mod scan;
mod snapshot;
mod watcher;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use aws_lc_rs::digest::{SHA256, digest};
use belljar_telemetry::Telemetry;
use tokio::sync::watch;
use tokio::time::Instant;

pub use self::directory::Directory;
pub use self::inspect::{Inspection, inspect};
use self::loader::Loader;
pub use self::manifest::{Manifest, Pin};
pub use self::naming::name as tool_name;
pub use self::offer::{Component, Listed, Prompt, Resource, Template, Tool};
pub use self::snapshot::{Phase, Readable, Report, Snapshot, Status};
use self::watcher::Watcher;
use crate::recorder::Meters;
use crate::sandbox::Sandbox;
use crate::settings::SettingsFile;

/// Many clients list only once, and most give up after 30 s.
const FIRST_LIST_WAIT: Duration = Duration::from_secs(25);

/// In hex, as a manifest pins it.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}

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
    waiting: AtomicUsize,
}

impl Catalog {
    /// Returns at once; components load in the background.
    pub fn start(
        folder: PathBuf,
        scope: Scope,
        settings: SettingsFile,
        sandbox: Sandbox,
        telemetry: Telemetry,
        meters: Arc<Meters>,
    ) -> Result<Self> {
        let (sender, snapshots) =
            watch::channel(Arc::new(Snapshot::starting(settings.current.clone())));
        let loader = Loader::new(sandbox);
        let (entries, manifests) = (BTreeMap::new(), Vec::new());
        let watcher =
            Watcher { folder, scope, settings, loader, telemetry, meters, entries, manifests };
        std::thread::Builder::new().name("folder".into()).spawn(move || watcher.run(&sender))?;
        Ok(Self { snapshots, list_deadline: OnceLock::new(), waiting: 0.into() })
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshots.borrow().clone()
    }

    pub fn changes(&self) -> watch::Receiver<Arc<Snapshot>> {
        self.snapshots.clone()
    }

    pub async fn ready(&self) -> Arc<Snapshot> {
        self.when(|snapshot| snapshot.ready).await
    }

    /// What to list: all of the folder, unless it is still loading 25 s after the first list.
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

    /// Waits for any component that is loading and could have the tool `name`.
    pub async fn with_tool(&self, name: &str) -> Arc<Snapshot> {
        self.when(|snapshot| snapshot.settles(name)).await
    }

    /// How many requests are waiting for a load.
    pub fn waiting(&self) -> usize {
        self.waiting.load(Relaxed)
    }

    async fn when(&self, holds: impl Fn(&Snapshot) -> bool) -> Arc<Snapshot> {
        let now = self.snapshot();
        if holds(&now) {
            return now;
        }
        let _waiting = Counted::new(&self.waiting);
        let mut changes = self.changes();
        changes.wait_for(|snapshot| holds(snapshot)).await.ok();
        self.snapshot()
    }
}

/// Adds one to a count for as long as it lives.
pub struct Counted<'a>(&'a AtomicUsize);

impl<'a> Counted<'a> {
    pub fn new(count: &'a AtomicUsize) -> Self {
        count.fetch_add(1, Relaxed);
        Self(count)
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}
