//! Which calls count as one agent's, for loop detection.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use belljar_telemetry::repeats::{Fingerprint, History, Looping};
use lru::LruCache;
use opentelemetry::trace::TraceId;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::RequestInfo;
use super::call::Accepted;
use super::failure::Cause;
use super::record::CallRecord;

const HISTORIES: NonZeroUsize = NonZeroUsize::new(10_000).unwrap();
/// The same call after a longer gap is a poll, not a loop.
const FORGET_AFTER: Duration = Duration::from_secs(120);

#[derive(Default)]
struct Recent {
    history: History,
    last_call: Option<Instant>,
    last_trace: Option<TraceId>,
}

impl Recent {
    /// What is still remembered.
    fn history(&self, now: Instant) -> History {
        let remembered = self.last_call.is_some_and(|at| now - at < FORGET_AFTER);
        if remembered { self.history.clone() } else { History::default() }
    }

    fn observe(&mut self, call: Fingerprint, renews: bool, now: Instant) -> Option<Looping> {
        self.history = self.history(now);
        if renews {
            self.last_call = Some(now);
        }
        self.history.observe(call)
    }
}

struct Histories {
    by_trace: LruCache<(Option<Arc<str>>, TraceId), Recent>,
    by_agent: LruCache<Arc<str>, Recent>,
}

pub(super) struct Loops(Mutex<Histories>);

/// The widest set of calls that can be taken for one agent's.
fn agent(info: &RequestInfo) -> Option<Arc<str>> {
    info.session.clone().or_else(|| info.owner())
}

fn trace(info: &RequestInfo) -> Option<(Option<Arc<str>>, TraceId)> {
    Some((info.caller.name.clone(), info.remote.parent?.trace_id))
}

impl Accepted {
    pub(super) fn refuse_loop(&self, record: &CallRecord) -> Result<(), Cause> {
        let limit = self.snapshot.settings.loops.refuse_after;
        let Some((limit, call)) = limit.zip(record.fingerprint) else { return Ok(()) };
        let looping = self.host.loops.preview(&self.info, call).filter(|it| it.round > limit.get());
        looping.map_or(Ok(()), |looping| Err(Cause::Looping(looping)))
    }
}

impl Loops {
    pub fn new() -> Self {
        let (by_trace, by_agent) = (LruCache::sparse(HISTORIES), LruCache::sparse(HISTORIES));
        Self(Mutex::new(Histories { by_trace, by_agent }))
    }

    /// What `observe` would say, without counting the call, which may yet be turned away.
    fn preview(&self, info: &RequestInfo, call: Fingerprint) -> Option<Looping> {
        let Histories { by_trace, by_agent } = &*self.0.lock();
        let narrow = trace(info).and_then(|trace| by_trace.peek(&trace));
        narrow.or_else(|| by_agent.peek(&agent(info)?))?.history(Instant::now()).observe(call)
    }

    /// Some clients start a trace for each call. So a trace's first call also goes into the wider
    /// history, and a second one, which shows that the trace is a run, clears that.
    pub fn observe(&self, info: &RequestInfo, call: Fingerprint, renews: bool) -> Option<Looping> {
        let (trace_id, now) = (info.remote.parent.map(|parent| parent.trace_id), Instant::now());
        let Histories { by_trace, by_agent } = &mut *self.0.lock();
        let wide = agent(info).map(|agent| by_agent.get_or_insert_mut(agent, Recent::default));
        if let Some(trace) = trace(info) {
            let narrow = by_trace.get_or_insert_mut(trace, Recent::default);
            let is_first = narrow.last_call.is_none();
            let looping = narrow.observe(call, renews, now);
            if !is_first {
                wide.filter(|wide| wide.last_trace == trace_id).map(std::mem::take);
                return looping;
            }
        }
        let wide = wide?;
        wide.last_trace = trace_id;
        wide.observe(call, renews, now)
    }

    pub fn finish(&self, info: &RequestInfo, call: Fingerprint, succeeded: bool) {
        let Histories { by_trace, by_agent } = &mut *self.0.lock();
        let narrow = trace(info).and_then(|trace| by_trace.peek_mut(&trace));
        let wide = agent(info).and_then(|agent| by_agent.peek_mut(&agent));
        narrow.into_iter().chain(wide).for_each(|recent| recent.history.finish(call, succeeded));
    }
}

#[cfg(test)]
mod tests {
    use tokio_util::sync::CancellationToken;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_hourly_poll_is_no_loop() {
        let (loops, info) = (Loops::new(), RequestInfo::from_operator(CancellationToken::new()));
        let call = Fingerprint::of("status", &serde_json::Map::new());
        for _ in 0..5 {
            assert_eq!(loops.preview(&info, call), None);
            assert_eq!(loops.observe(&info, call, true), None);
            tokio::time::advance(Duration::from_secs(3600)).await;
        }
        loops.observe(&info, call, true);
        assert_eq!(loops.preview(&info, call).map(|it| it.round), Some(2));
    }
}
