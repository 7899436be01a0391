//! One instance's memories and tables, counted as they grow.

use wasmtime::ResourceLimiterAsync;

use super::call::CallSlot;
use super::memory::Reservation;

/// Which limit refused memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    Instance,
    Host,
}

pub(super) struct Limiter {
    call: CallSlot,
    limit: u64,
    pub held: u64,
    /// What the host holds for the running call, beside the instance.
    pub beside: u64,
    pub reservation: Reservation,
}

impl Limiter {
    pub fn new(call: CallSlot, limit: u64, reservation: Reservation) -> Self {
        Self { call, limit, held: 0, beside: 0, reservation }
    }

    /// Growth past `maximum` would fail after we had counted it.
    async fn grow(&mut self, from: usize, to: usize, maximum: Option<usize>, unit: usize) -> bool {
        let Some(environment) = self.call.environment() else { return false };
        let wanted = self.held.saturating_add((to - from).saturating_mul(unit) as u64);
        let shortage = if maximum.is_some_and(|maximum| to > maximum) || wanted > self.limit {
            Shortage::Instance
        } else if self.reservation.grow_to(self.beside + wanted, &environment.precedence).await {
            self.held = wanted;
            environment.usage.lock().memory = wanted;
            return true;
        } else {
            Shortage::Host
        };
        environment.usage.lock().shortage = Some(shortage);
        false
    }
}

#[async_trait::async_trait]
impl ResourceLimiterAsync for Limiter {
    async fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        max: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(self.grow(from, to, max, 1).await)
    }

    async fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        max: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(self.grow(from, to, max, size_of::<usize>()).await)
    }
}
