//! Instances that live on between calls.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use lru::LruCache;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use wasmtime::Store;
use wasmtime::component::Instance;

use super::{Account, Queue, State};

/// Of one component. They hold half of its memory at most, too.
const MAX_INSTANCES: usize = 64;
/// A caller is remembered for longer than its instance, to be told that its state was lost.
const MAX_CALLERS: NonZeroUsize = NonZeroUsize::new(10_000).unwrap();
const IDLE_LIMIT: Duration = Duration::from_secs(30 * 60);

/// How long an instance lives.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Lifetime {
    /// A new instance for each call.
    Fresh,
    /// One instance for each caller, whose calls take turns.
    PerCaller,
    /// One instance, shared by all callers, whose calls take turns.
    Persistent,
}

pub(super) struct Idle {
    pub store: Store<State>,
    pub instance: Instance,
    /// The version of the component that it is of.
    pub version: u64,
    pub since: Instant,
}

impl Idle {
    pub fn is_long_unused(&self) -> bool {
        self.since.elapsed() > IDLE_LIMIT
    }
}

/// The place of one instance.
pub struct Kept {
    pub queue: Arc<Queue>,
    pub is_shared: bool,
    pub(super) idle: Mutex<Option<Idle>>,
    /// Set while an instance has gone without its caller being told.
    lost: AtomicBool,
}

impl Kept {
    pub(super) fn new(is_shared: bool) -> Arc<Self> {
        Arc::new(Self {
            queue: Queue::new(1),
            is_shared,
            idle: Mutex::default(),
            lost: false.into(),
        })
    }

    pub fn has_instance(&self) -> bool {
        self.idle.lock().is_some()
    }

    pub fn mark_lost(&self) {
        self.lost.store(true, Relaxed);
    }

    /// Whether state was lost since this was last asked.
    pub fn take_lost(&self) -> bool {
        self.lost.swap(false, Relaxed)
    }

    pub(super) fn evict_if(&self, condition: impl FnOnce(&mut Idle) -> bool) {
        if self.idle.lock().take_if(condition).is_some() {
            self.mark_lost();
        }
    }
}

/// One component's instances by caller, across its versions.
pub struct KeptByCaller(Mutex<LruCache<Arc<str>, Arc<Kept>>>);

impl Default for KeptByCaller {
    fn default() -> Self {
        Self(Mutex::new(LruCache::sparse(MAX_CALLERS)))
    }
}

impl KeptByCaller {
    /// The caller's place. If it has no instance, those used longest ago make room for one.
    pub(super) fn of(&self, caller: Arc<str>, account: &Account, needed: u64) -> Arc<Kept> {
        let mut places = self.0.lock();
        let own = places.get_or_insert(caller, || Kept::new(false)).clone();
        if !own.has_instance() && Arc::strong_count(&own) == 2 {
            let live: Vec<_> = places.iter().filter(|(_, it)| it.has_instance()).collect();
            for (newer, (_, oldest)) in live.into_iter().enumerate().rev() {
                if newer + 1 < MAX_INSTANCES && account.kept() + needed <= account.share() / 2 {
                    break;
                }
                oldest.evict_if(|_| true);
            }
        }
        own
    }

    pub(super) fn evict_where(&self, condition: impl Fn(&Idle) -> bool) {
        self.0.lock().iter().for_each(|(_, kept)| kept.evict_if(|idle| condition(idle)));
    }
}
