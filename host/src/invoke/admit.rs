//! What a call waits for, and may be turned away by: a load, rates, a turn and memory.

use std::sync::Arc;

use super::call::{Accepted, SMALL_INPUT};
use super::failure::{Cause, Overload};
use super::record::CallRecord;
use super::{Host, Outcome, RequestInfo};
use crate::catalog::Snapshot;
use crate::sandbox::{Environment, Queue, Reservation, Turn};
use crate::source::Request;
use crate::throttle::Throttle;

/// A call's right to run.
pub(super) struct Turns {
    /// Given up while the call waits for a person.
    pub of_component: Option<Turn>,
    pub _of_instance: Option<Turn>,
}

impl Host {
    /// The folder, once no load can change what the request means. A request that waits for that
    /// counts against `total_memory`.
    pub(super) async fn snapshot_for(
        &self,
        request: &Request,
        info: &RequestInfo,
    ) -> Result<Arc<Snapshot>, Box<Outcome>> {
        let snapshot = self.catalog.snapshot();
        if snapshot.settles(request) {
            return Ok(snapshot);
        }
        let turned_away = |cause: Cause| Box::new(Outcome::Failed(cause.before_any_component()));
        let _input = (self.waiting_for_loads.charge_input(request.weight() as u64))
            .ok_or_else(|| turned_away(Cause::Overloaded(Overload::Inputs)))?;
        let settled = Box::pin(info.cancel.run_until_cancelled(self.catalog.settled(request)));
        settled.await.ok_or_else(|| turned_away(Cause::Cancelled))
    }
}

impl Accepted {
    pub(super) fn take_callers_rate(&self) -> Result<(), Cause> {
        take_rate("caller", self.info.caller.throttle.as_ref())
    }

    pub(super) fn count_input(
        &self,
        request: &Request,
        record: &CallRecord,
    ) -> Result<Reservation, Cause> {
        let weight = if record.input_size > SMALL_INPUT { request.weight() } else { 0 };
        let account = &self.item.component.sandbox.holdings.account;
        account.charge_input(weight as u64).ok_or(Cause::Overloaded(Overload::Inputs))
    }

    pub(super) async fn admit(
        &self,
        environment: &Environment,
        weight: usize,
        mut memory: Reservation,
        record: &mut CallRecord,
    ) -> Result<Turns, Cause> {
        let component = &self.item.component;
        take_rate("tool", component.throttle.as_deref())?;
        let (sandbox, weight) = (&component.sandbox, weight as u64);
        let share = sandbox.holdings.account.share();
        if weight > share {
            return Err(Cause::InputTooLarge { weight, share });
        }
        let since = environment.clock.elapsed();
        let mut of_instance = None;
        if let Some(kept) = &environment.kept {
            of_instance = Some(self.take_turn(&kept.queue, environment, record).await?);
        }
        let of_component = Some(self.take_turn(&component.queue, environment, record).await?);

        let has_instance = environment.kept.as_ref().is_some_and(|kept| kept.has_instance());
        let instance = if has_instance { 0 } else { sandbox.expected_memory().min(share / 2) };
        let precedence = &environment.precedence;
        // The instance's size is a guess, so the call may try without it.
        let reserving = async {
            memory.grow_to(weight + instance, precedence).await
                || memory.grow_to(weight, precedence).await
        };
        let reserved = tokio::select! {
            biased;
            reserved = reserving => reserved,
            () = environment.clock.expired() => false,
        };
        record.queued = environment.clock.elapsed() - since;
        if !reserved {
            return Err(Cause::Overloaded(Overload::Memory));
        }
        environment.provide_memory(memory, weight);
        Ok(Turns { of_component, _of_instance: of_instance })
    }

    async fn take_turn(
        &self,
        queue: &Arc<Queue>,
        environment: &Environment,
        record: &mut CallRecord,
    ) -> Result<Turn, Cause> {
        if let Some(turn) = queue.try_enter() {
            return Ok(turn);
        }
        record.was_queued = true;
        let entering = Box::pin(queue.enter(self.info.owner(), environment.clock.deadline()));
        entering.await.map_err(|why| Cause::Overloaded(Overload::Queue(why)))
    }
}

fn take_rate(whose: &'static str, throttle: Option<&Throttle>) -> Result<(), Cause> {
    let Some(throttle) = throttle else { return Ok(()) };
    throttle.take().map_err(|wait| Cause::RateLimited { whose, rate: throttle.rate, wait })
}
