//! Writes that wait for an operator, and the ways by which one decides them.

mod api;
mod local;
mod remote;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{OnceCell, oneshot};

pub use self::api::PATH;
use self::local::LocalPort;
pub use self::remote::Hosts;
use crate::caller::Caller;
use crate::recorder::Decision;
use crate::sandbox::Approval;

/// A held write, as a person sees it. Its text is inert.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pending {
    pub id: String,
    /// None without authentication.
    pub caller: Option<String>,
    pub tool: String,
    pub summary: String,
    pub details: String,
    pub trace_id: String,
    /// In RFC 3339.
    pub since: String,
    pub expires: String,
}

/// Why a decision was not taken.
#[derive(Debug, thiserror::Error)]
pub enum Undecided {
    #[error("no write waits under that id; it may have been decided, or have expired")]
    Unknown,
    #[error("nobody may decide their own call")]
    OwnCall,
}

/// One host's held writes.
pub struct Approvals {
    folder: PathBuf,
    pending: Mutex<BTreeMap<String, (Pending, oneshot::Sender<Approval>)>>,
    local: OnceCell<LocalPort>,
}

/// Takes a write off the list when its call stops waiting.
struct Listing<'a>(&'a Approvals, String);

impl Drop for Listing<'_> {
    fn drop(&mut self) {
        self.0.pending.lock().remove(&self.1);
    }
}

impl Approvals {
    /// `folder` is the tools folder, by which this host is told from the user's others.
    pub fn new(folder: PathBuf) -> Arc<Self> {
        Arc::new(Self { folder, pending: Mutex::default(), local: OnceCell::new() })
    }

    /// Lists a write at once. The future waits for its decision, and withdraws it when dropped.
    pub fn hold(&self, write: Pending) -> impl Future<Output = Option<Approval>> {
        let (listing, (decide, decided)) = (Listing(self, write.id.clone()), oneshot::channel());
        self.pending.lock().insert(write.id.clone(), (write, decide));
        async move { (decided.await.ok(), listing).0 }
    }

    /// Lets this user's commands reach the list. Most hosts never hold a write, so it is on demand.
    pub async fn open_to_user(self: &Arc<Self>) -> anyhow::Result<()> {
        self.local.get_or_try_init(|| LocalPort::open(self)).await.map(drop)
    }

    pub fn close(&self) {
        self.local.get().inspect(|port| port.close());
    }

    /// What `approver` may decide, oldest first.
    fn list(&self, approver: &Caller) -> Vec<Pending> {
        let pending = self.pending.lock();
        let writes = pending.values().map(|(write, _)| write);
        let mut open: Vec<_> = writes.filter(|it| check(it, approver).is_ok()).cloned().collect();
        open.sort_by(|a, b| a.since.cmp(&b.since));
        open
    }

    fn decide(
        &self,
        id: &str,
        decision: Decision,
        approver: &Caller,
    ) -> Result<Pending, Undecided> {
        let mut pending = self.pending.lock();
        check(&pending.get(id).ok_or(Undecided::Unknown)?.0, approver)?;
        let (write, decide) = pending.remove(id).ok_or(Undecided::Unknown)?;
        let approver = Some(approver.name.as_deref().unwrap_or("operator").into());
        decide.send(Approval { decision, approver }).map_err(|_| Undecided::Unknown)?;
        Ok(write)
    }
}

fn check(write: &Pending, approver: &Caller) -> Result<(), Undecided> {
    match approver.name.as_deref() {
        _ if !approver.matches(&write.tool) => Err(Undecided::Unknown),
        Some(name) if write.caller.as_deref() == Some(name) => Err(Undecided::OwnCall),
        _ => Ok(()),
    }
}
