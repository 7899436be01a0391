//! Memory, counted as it grows: per instance, per component and for the host.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use wasmtime::ResourceLimiter;

/// `total_memory`, and how much of it is in use.
pub struct Budget {
    total: AtomicU64,
    used: AtomicU64,
}

impl Budget {
    pub fn new(total: u64) -> Arc<Self> {
        Arc::new(Self { total: total.into(), used: 0.into() })
    }

    pub fn set_total(&self, bytes: u64) {
        self.total.store(bytes, Relaxed);
    }

    pub fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }
}

/// One component's use of the budget, across its versions.
pub struct Account {
    budget: Arc<Budget>,
    used: AtomicU64,
}

impl Account {
    pub fn new(budget: &Arc<Budget>) -> Arc<Self> {
        Arc::new(Self { budget: budget.clone(), used: 0.into() })
    }

    /// The most that all of its instances may hold.
    pub fn share(&self) -> u64 {
        self.budget.total.load(Relaxed) / 2
    }

    fn take(&self, bytes: u64) -> bool {
        let add = |used: &AtomicU64, limit| {
            let within = |used: u64| used.checked_add(bytes).filter(|sum| *sum <= limit);
            used.fetch_update(Relaxed, Relaxed, within).is_ok()
        };
        if !add(&self.used, self.share()) {
            return false;
        }
        let taken = add(&self.budget.used, self.budget.total.load(Relaxed));
        if !taken {
            self.used.fetch_sub(bytes, Relaxed);
        }
        taken
    }

    fn give_back(&self, bytes: u64) {
        self.used.fetch_sub(bytes, Relaxed);
        self.budget.used.fetch_sub(bytes, Relaxed);
    }
}

/// Which limit refused memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    Instance,
    Host,
}

/// One instance's memories and tables.
pub(super) struct Limiter {
    account: Arc<Account>,
    limit: u64,
    pub held: u64,
    pub refused: Option<Shortage>,
}

impl Limiter {
    pub fn new(account: Arc<Account>, limit: u64) -> Self {
        Self { account, limit, held: 0, refused: None }
    }

    /// Counts memory that the host holds for this instance, until the result is dropped.
    pub fn hold(&mut self, bytes: u64) -> wasmtime::Result<Option<Self>> {
        if bytes == 0 {
            return Ok(None);
        }
        let mut holder = Self::new(self.account.clone(), u64::MAX);
        if !holder.grow(0, bytes as usize, None, 1) {
            self.refused = holder.refused;
            wasmtime::bail!("its arguments do not fit");
        }
        Ok(Some(holder))
    }

    /// Growth past `maximum` would fail after we had counted it.
    fn grow(&mut self, from: usize, to: usize, maximum: Option<usize>, unit: usize) -> bool {
        let bytes = (to - from).saturating_mul(unit) as u64;
        if maximum.is_some_and(|maximum| to > maximum)
            || self.held.saturating_add(bytes) > self.limit
        {
            self.refused = Some(Shortage::Instance);
            return false;
        }
        if !self.account.take(bytes) {
            self.refused = Some(Shortage::Host);
            return false;
        }
        self.held += bytes;
        true
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        max: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(self.grow(from, to, max, 1))
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        max: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(self.grow(from, to, max, size_of::<usize>()))
    }
}

impl Drop for Limiter {
    fn drop(&mut self) {
        self.account.give_back(self.held);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_component_gets_half_of_the_total_and_gives_it_back() {
        let budget = Budget::new(100);
        let account = Account::new(&budget);
        let (mut first, mut second) =
            (Limiter::new(account.clone(), 40), Limiter::new(account, 40));
        assert!(first.grow(0, 30, None, 1) && !first.grow(0, 11, None, 1));
        assert!(!second.grow(0, 30, None, 1));
        assert_eq!(
            (first.refused, second.refused),
            (Some(Shortage::Instance), Some(Shortage::Host))
        );
        drop(first);
        assert!(second.grow(0, 30, None, 1));
        assert_eq!(budget.used(), 30);
    }
}
