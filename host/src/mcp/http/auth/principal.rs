//! The sender of a request, once known.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crate::caller::{Caller, CallerRights, PresentedToken};

/// Among a caller's `tools`, this admits it to the metrics. No tool's name has a slash.
const METRICS: &str = "/metrics";

/// Lives across requests, since it holds what they have used up.
#[derive(Clone, Default)]
pub struct Principal {
    pub caller: Arc<Caller>,
    pub request_bytes: Arc<AtomicU64>,
    patterns: Vec<String>,
}

impl Principal {
    pub fn named(name: &str, rights: CallerRights) -> Arc<Self> {
        let caller = Arc::new(Caller::named(name, &rights));
        Arc::new(Self { caller, patterns: rights.tools, ..Self::default() })
    }

    /// The same caller, with the same allowances, as it comes with one of its tokens.
    pub fn presenting(&self, token: PresentedToken) -> Arc<Self> {
        let mut caller = Caller::clone(&self.caller);
        caller.token = Some(token);
        Arc::new(Self { caller: caller.into(), ..self.clone() })
    }

    /// Stands for every client of a server without authentication.
    pub fn anyone() -> Arc<Self> {
        Arc::new(Self { caller: Caller::anonymous(), ..Self::default() })
    }

    /// None without authentication.
    pub fn name(&self) -> Option<&str> {
        self.caller.name.as_deref()
    }

    /// The same caller with the same patterns. Its rate may differ.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.name() == other.name() && self.patterns == other.patterns
    }

    /// The metrics name every tool.
    pub fn may_read_metrics(&self) -> bool {
        self.name().is_none() || self.patterns.iter().any(|it| it == "*" || it == METRICS)
    }

    /// How much of a shared limit it may take: no caller can shut the others out.
    pub fn share_of(&self, total: u64) -> u64 {
        if self.name().is_some() { total.div_ceil(2) } else { total }
    }
}
