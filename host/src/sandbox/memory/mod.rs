//! `total_memory`: who holds it, and waiting for it.
//!
//! Calls grow as they run, so many of them could each hold a part and all wait for the rest. To
//! prevent that, calls in general share only half of what a component or the host has. The other
//! half is for one call of each component at a time, and the host's last quarter for one call in
//! all. Those can always finish, and a quiet component's call is always such a one.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

/// The count of one component, or of the host.
struct Ledger {
    used: AtomicU64,
    /// The part that instances hold between calls.
    kept: AtomicU64,
    /// The part that waiting calls hold, which no waiting can free.
    stalled: AtomicU64,
    precedence: Arc<Semaphore>,
}

impl Ledger {
    fn new() -> Self {
        let precedence = Arc::new(Semaphore::new(1));
        Self { used: 0.into(), kept: 0.into(), stalled: 0.into(), precedence }
    }

    /// The kept memory, and so many quarters of the rest.
    fn limit(&self, total: u64, quarters: u64) -> u64 {
        let kept = self.kept.load(SeqCst).min(total);
        kept + (total - kept) / 4 * quarters
    }

    fn take(&self, bytes: u64, limit: u64) -> bool {
        let within = |used: u64| used.checked_add(bytes).filter(|sum| *sum <= limit);
        self.used.fetch_update(SeqCst, SeqCst, within).is_ok()
    }

    fn can_ever_give(&self, bytes: u64, total: u64) -> bool {
        let unmoving = self.kept.load(SeqCst) + self.stalled.load(SeqCst);
        unmoving.saturating_add(bytes) <= self.limit(total, 4)
    }
}

pub struct Budget {
    total: AtomicU64,
    ledger: Ledger,
    changed: Notify,
    /// How many calls wait for memory. With none, giving it back takes no lock.
    waiting: AtomicU64,
    peak: AtomicU64,
}

impl Budget {
    pub fn new(total: u64) -> Arc<Self> {
        let changed = Notify::new();
        Arc::new(Self {
            total: total.into(),
            ledger: Ledger::new(),
            changed,
            waiting: 0.into(),
            peak: 0.into(),
        })
    }

    pub fn set_total(&self, bytes: u64) {
        if self.total.swap(bytes, SeqCst) != bytes {
            self.changed.notify_waiters();
        }
    }

    pub fn used(&self) -> u64 {
        self.ledger.used.load(SeqCst)
    }

    /// Whether calls and their results hold over a quarter of the total.
    pub fn is_busy(&self) -> bool {
        self.used().saturating_sub(self.ledger.kept.load(SeqCst)) > self.total.load(SeqCst) / 4
    }

    /// Whether use is `bytes` below its peak. If so, the peak is counted anew from here.
    pub fn has_fallen_by(&self, bytes: u64) -> bool {
        let used = self.used();
        self.peak.fetch_update(SeqCst, SeqCst, |peak| (peak > used + bytes).then_some(used)).is_ok()
    }
}

/// One component's use of the budget, across its versions.
pub struct Account {
    budget: Arc<Budget>,
    ledger: Ledger,
    inputs: AtomicU64,
}

impl Account {
    pub fn new(budget: &Arc<Budget>) -> Arc<Self> {
        Arc::new(Self { budget: budget.clone(), ledger: Ledger::new(), inputs: 0.into() })
    }

    /// The most that the component may hold.
    pub fn share(&self) -> u64 {
        self.budget.total.load(SeqCst) / 2
    }

    pub fn kept(&self) -> u64 {
        self.ledger.kept.load(SeqCst)
    }

    /// Counts memory that is in use already, such as a result.
    pub fn charge(self: &Arc<Self>, bytes: u64) -> Reservation {
        self.add(|ledger| &ledger.used, bytes);
        Reservation { account: self.clone(), bytes, kept: 0, input: 0 }
    }

    /// Counts the input of a call that has yet to run. None if such inputs fill a quarter of the
    /// share; one alone always fits.
    pub fn charge_input(self: &Arc<Self>, bytes: u64) -> Option<Reservation> {
        let mut reservation = self.charge(bytes);
        if bytes == 0 {
            return Some(reservation);
        }
        reservation.input = bytes;
        self.add(|ledger| &ledger.stalled, bytes);
        let ahead = self.inputs.fetch_add(bytes, SeqCst);
        (ahead == 0 || ahead + bytes <= self.share() / 4).then_some(reservation)
    }

    fn add(&self, count: fn(&Ledger) -> &AtomicU64, bytes: u64) {
        if bytes > 0 {
            count(&self.ledger).fetch_add(bytes, SeqCst);
            count(&self.budget.ledger).fetch_add(bytes, SeqCst);
        }
    }

    fn subtract(&self, count: fn(&Ledger) -> &AtomicU64, bytes: u64) {
        if bytes > 0 {
            count(&self.ledger).fetch_sub(bytes, SeqCst);
            count(&self.budget.ledger).fetch_sub(bytes, SeqCst);
        }
    }

    fn take(&self, bytes: u64, rank: Rank) -> Result<(), Level> {
        let (of_component, of_host) = match rank {
            Rank::Ordinary => (2, 2),
            Rank::FirstInComponent => (4, 3),
            Rank::FirstInHost => (4, 4),
        };
        let (host, total) = (&self.budget.ledger, self.budget.total.load(SeqCst));
        if !self.ledger.take(bytes, self.ledger.limit(total / 2, of_component)) {
            return Err(Level::Component);
        }
        if !host.take(bytes, host.limit(total, of_host)) {
            self.ledger.used.fetch_sub(bytes, SeqCst);
            return Err(Level::Host);
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Rank {
    Ordinary,
    FirstInComponent,
    FirstInHost,
}

#[derive(PartialEq)]
enum Level {
    Component,
    Host,
}

/// A call's right to the memory that calls in general may not take.
#[derive(Default)]
pub struct Precedence(Mutex<Vec<OwnedSemaphorePermit>>);

impl Precedence {
    fn rank(&self) -> Rank {
        [Rank::Ordinary, Rank::FirstInComponent, Rank::FirstInHost][self.0.lock().len()]
    }

    pub fn give_up(&self) {
        self.0.lock().clear();
    }
}

/// Memory that counts until this is dropped.
pub struct Reservation {
    account: Arc<Account>,
    bytes: u64,
    kept: u64,
    input: u64,
}

impl Reservation {
    /// Waits until it holds `wanted` bytes in all. False if waiting cannot help.
    pub async fn grow_to(&mut self, wanted: u64, precedence: &Precedence) -> bool {
        let more = wanted.saturating_sub(self.bytes);
        let grown = more == 0
            || self.account.take(more, precedence.rank()).is_ok()
            || wanted <= self.account.share() && Box::pin(self.wait_for(more, precedence)).await;
        if grown {
            self.bytes += more;
            self.stop_counting_as_input();
        }
        grown
    }

    pub async fn grow_by(&mut self, bytes: u64, precedence: &Precedence) -> bool {
        self.grow_to(self.bytes + bytes, precedence).await
    }

    async fn wait_for(&self, bytes: u64, precedence: &Precedence) -> bool {
        let (account, budget) = (&*self.account, &*self.account.budget);
        let _stalled = Stalled::new(account, self.bytes - self.kept - self.input);
        // Made once, so that the call keeps its place in each line.
        let mut in_component = pin!(account.ledger.precedence.clone().acquire_owned());
        let mut in_host = pin!(budget.ledger.precedence.clone().acquire_owned());
        let mut earlier = precedence.rank();
        loop {
            let (changed, rank) = (budget.changed.notified(), precedence.rank());
            if (rank as u8) < earlier as u8 {
                in_component.set(account.ledger.precedence.clone().acquire_owned());
                in_host.set(budget.ledger.precedence.clone().acquire_owned());
            }
            earlier = rank;
            let Err(full) = account.take(bytes, rank) else { return true };
            let total = budget.total.load(SeqCst);
            if rank != Rank::Ordinary && !account.ledger.can_ever_give(bytes, total / 2)
                || rank == Rank::FirstInHost && !budget.ledger.can_ever_give(bytes, total)
            {
                return false;
            }
            let wants_host = rank == Rank::FirstInComponent && full == Level::Host;
            let permit = tokio::select! {
                permit = &mut in_component, if rank == Rank::Ordinary => permit.ok(),
                permit = &mut in_host, if wants_host => permit.ok(),
                () = changed => None,
            };
            precedence.0.lock().extend(permit);
        }
    }

    /// Takes over another reservation of the same account.
    pub fn absorb(&mut self, mut other: Self) {
        other.stop_counting_as_input();
        self.bytes += std::mem::take(&mut other.bytes);
    }

    /// Shrinks to the `bytes` that an instance holds until its next call.
    pub fn keep(&mut self, bytes: u64) {
        self.account.add(|ledger| &ledger.kept, bytes - self.kept);
        self.kept = bytes;
        self.give_back(self.bytes - bytes);
    }

    fn stop_counting_as_input(&mut self) {
        if self.input > 0 {
            self.account.inputs.fetch_sub(self.input, SeqCst);
            self.account.subtract(|ledger| &ledger.stalled, std::mem::take(&mut self.input));
        }
    }

    fn give_back(&mut self, bytes: u64) {
        if bytes > 0 {
            let budget = &self.account.budget;
            budget.peak.fetch_max(budget.used(), SeqCst);
            self.account.subtract(|ledger| &ledger.used, bytes);
            self.bytes -= bytes;
            if budget.waiting.load(SeqCst) > 0 {
                budget.changed.notify_waiters();
            }
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.stop_counting_as_input();
        self.account.subtract(|ledger| &ledger.kept, self.kept);
        self.give_back(self.bytes);
    }
}

/// Counts a call as waiting, and its memory as stalled.
struct Stalled<'a>(&'a Account, u64);

impl<'a> Stalled<'a> {
    fn new(account: &'a Account, bytes: u64) -> Self {
        account.budget.waiting.fetch_add(1, SeqCst);
        account.add(|ledger| &ledger.stalled, bytes);
        if bytes > 0 {
            account.budget.changed.notify_waiters();
        }
        Self(account, bytes)
    }
}

impl Drop for Stalled<'_> {
    fn drop(&mut self) {
        self.0.subtract(|ledger| &ledger.stalled, self.1);
        self.0.budget.waiting.fetch_sub(1, SeqCst);
    }
}

#[cfg(test)]
mod tests;
