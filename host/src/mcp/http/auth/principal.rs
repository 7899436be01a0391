//! The sender of a request, once known.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crate::config::Rate;
use crate::invoke::Caller;

/// Lives across requests, since it holds what they have used up.
#[derive(Default)]
pub struct Principal {
    /// Empty without authentication.
    pub name: String,
    pub caller: Option<Arc<Caller>>,
    pub request_bytes: AtomicU64,
}

impl Principal {
    pub fn named(name: &str, tools: &[String], rate: Option<Rate>) -> Arc<Self> {
        let caller = Some(Arc::new(Caller::new(name, tools, rate)));
        Arc::new(Self { name: name.into(), caller, ..Self::default() })
    }

    /// Stands for every client of a server without authentication.
    pub fn anyone() -> Arc<Self> {
        Arc::default()
    }

    /// How much of a shared limit it may take: no caller can shut the others out.
    pub fn share_of(&self, total: u64) -> u64 {
        if self.caller.is_some() { total.div_ceil(2) } else { total }
    }
}
