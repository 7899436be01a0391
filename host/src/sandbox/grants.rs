//! One version of a component's grants and limits, and what its calls share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tokio::sync::Semaphore;

use super::file_access::BlockedFiles;
use super::kept::{Idle, Kept, KeptByCaller, Lifetime};
use super::scheduler::CpuShare;
use super::{
    Account, Ask, Budget, Env, HttpRule, Limits, Mount, Program, Store, StoreGrant, engine, limits,
};
use crate::config::Text;

/// Everything that a component may reach.
#[derive(Clone, Default, PartialEq)]
pub struct Grants {
    pub args: Vec<Text>,
    pub env: Env,
    pub mounts: Vec<Mount>,
    pub http: Vec<HttpRule>,
    pub ask: Vec<Ask>,
    pub store: Option<StoreGrant>,
}

/// What a component holds across its versions, so that a reload resets no count.
#[derive(Clone)]
pub struct Holdings {
    pub account: Arc<Account>,
    /// None for code that runs outside a folder: at start-up, or in a replay.
    pub store: Option<Arc<Store>>,
    pub(super) blocked_files: Arc<BlockedFiles>,
    instances: Arc<KeptByCaller>,
}

impl Holdings {
    pub fn new(budget: &Arc<Budget>) -> Self {
        Self {
            account: Account::new(budget),
            store: None,
            blocked_files: Arc::default(),
            instances: Arc::default(),
        }
    }
}

pub struct Sandbox {
    pub grants: Arc<Grants>,
    pub limits: Limits,
    pub holdings: Holdings,
    pub handles: usize,
    lifetime: Lifetime,
    pub(super) version: u64,
    pub(super) connections: Arc<Semaphore>,
    pub(super) cpu: Arc<CpuShare>,
    shared_instance: Option<Arc<Kept>>,
    /// What the last instance grew to.
    usual_memory: AtomicU64,
}

impl Sandbox {
    pub fn new(
        grants: Grants,
        limits: Limits,
        lifetime: Lifetime,
        holdings: Holdings,
        program: Option<&Program>,
    ) -> Self {
        static VERSIONS: AtomicU64 = AtomicU64::new(0);
        Self {
            handles: limits.handles(!grants.mounts.is_empty()),
            grants: Arc::new(grants),
            limits,
            holdings,
            lifetime,
            version: VERSIONS.fetch_add(1, Relaxed),
            connections: Arc::new(Semaphore::new(limits::connections())),
            cpu: CpuShare::new(),
            shared_instance: (lifetime == Lifetime::Persistent).then(|| Kept::new(true)),
            usual_memory: program.map_or(0, Program::initial_memory).into(),
        }
    }

    /// For a source's start-up. It has its own budget, so that a busy host does not fail a load.
    pub fn for_start_up(grants: Grants, limits: Limits) -> Self {
        Self::new(grants, limits, Lifetime::Fresh, Holdings::new(&Budget::new(u64::MAX)), None)
    }

    /// Where `caller`'s instance is kept. One that cannot be told from others gets a fresh one.
    pub fn kept_for(&self, caller: impl FnOnce() -> Option<Arc<str>>) -> Option<Arc<Kept>> {
        if self.lifetime != Lifetime::PerCaller {
            return self.shared_instance.clone();
        }
        let Holdings { account, instances, .. } = &self.holdings;
        Some(instances.of(caller()?, account, self.expected_memory()))
    }

    pub fn keeps_instances(&self) -> bool {
        self.lifetime != Lifetime::Fresh
    }

    pub fn evict_idle_instances(&self) {
        self.holdings.instances.evict_where(Idle::is_long_unused);
    }

    /// For when this version goes. An instance's open requests would otherwise keep it alive.
    pub fn end_instances(&self) {
        self.shared_instance.iter().for_each(|kept| kept.evict_if(|_| true));
        self.holdings.instances.evict_where(|idle| idle.version == self.version);
    }

    /// What to set aside for a new instance. It is a guess, and the instance may grow past it.
    pub fn expected_memory(&self) -> u64 {
        self.usual_memory.load(Relaxed) + engine::overhead_per_instance()
    }

    pub fn note_memory(&self, bytes: u64) {
        if self.usual_memory.load(Relaxed) != bytes {
            self.usual_memory.store(bytes, Relaxed);
        }
    }
}
