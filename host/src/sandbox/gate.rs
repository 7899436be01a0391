//! Admission: how often, and how many at once.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::config::{Rate, Size};

const MAX_QUEUED_CALLS: usize = 1024;
const MAX_QUEUED_BYTES: usize = 128 << 20;

/// Allows a rate's calls in one burst, and then as they accrue.
pub struct Throttle {
    pub rate: Rate,
    /// When the calls made so far are paid off.
    paid_until: Mutex<Instant>,
}

impl Throttle {
    pub fn new(rate: Rate) -> Self {
        Self { rate, paid_until: Mutex::new(Instant::now()) }
    }

    /// How long until a call is allowed, if not now.
    pub fn wait(&self) -> Option<Duration> {
        self.after_call(*self.paid_until.lock()).err()
    }

    /// Uses one call, or says how long to wait for it.
    pub fn take(&self) -> Result<(), Duration> {
        let mut paid_until = self.paid_until.lock();
        *paid_until = self.after_call(*paid_until)?;
        Ok(())
    }

    fn after_call(&self, paid_until: Instant) -> Result<Instant, Duration> {
        let now = Instant::now();
        let next = paid_until.max(now) + self.rate.per / self.rate.calls;
        let early = (next - now).saturating_sub(self.rate.per);
        if early.is_zero() { Ok(next) } else { Err(early) }
    }
}

/// A component's running calls, and the bounded queue behind them.
pub struct Gate {
    pub capacity: usize,
    running: Semaphore,
    queued_calls: AtomicUsize,
    queued_bytes: AtomicUsize,
}

impl Gate {
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            running: Semaphore::new(capacity),
            queued_calls: 0.into(),
            queued_bytes: 0.into(),
        }
    }

    pub fn queue_limits() -> String {
        format!("{MAX_QUEUED_CALLS} calls or {}", Size(MAX_QUEUED_BYTES as u64))
    }

    pub fn try_enter(&self) -> Option<SemaphorePermit<'_>> {
        self.running.try_acquire().ok()
    }

    /// Waits its turn, holding `bytes` of input. None, at once, if the queue is full.
    pub async fn queue(&self, bytes: usize) -> Option<SemaphorePermit<'_>> {
        let calls_ahead = self.queued_calls.fetch_add(1, Relaxed);
        let bytes_ahead = self.queued_bytes.fetch_add(bytes, Relaxed);
        let _place = Place { gate: self, bytes };
        if calls_ahead >= MAX_QUEUED_CALLS || bytes_ahead >= MAX_QUEUED_BYTES {
            return None;
        }
        self.running.acquire().await.ok()
    }
}

struct Place<'a> {
    gate: &'a Gate,
    bytes: usize,
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.gate.queued_calls.fetch_sub(1, Relaxed);
        self.gate.queued_bytes.fetch_sub(self.bytes, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_the_rates_calls_and_asking_uses_none() {
        let throttle = Throttle::new(Rate { calls: 3, per: Duration::from_secs(3600) });
        for _ in 0..3 {
            assert_eq!(throttle.wait(), None);
            assert_eq!(throttle.take(), Ok(()));
        }
        assert!(throttle.take().unwrap_err() <= Duration::from_secs(1200));
    }
}
