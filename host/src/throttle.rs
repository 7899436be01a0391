//! Holding a caller or a component to its rate.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::config::Rate;

/// Allows a rate's calls in one burst, and then as they accrue. Clones share the count.
#[derive(Clone)]
pub struct Throttle {
    pub rate: Rate,
    /// When the calls made so far are paid off.
    paid_until: Arc<Mutex<Instant>>,
}

impl Throttle {
    pub fn new(rate: Rate) -> Self {
        Self { rate, paid_until: Arc::new(Mutex::new(Instant::now())) }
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
