//! Which calls count as one agent's, for loop detection.

use std::num::NonZeroUsize;
use std::sync::Arc;

use belljar_telemetry::repeats::{Fingerprint, History, Looping};
use lru::LruCache;
use opentelemetry::trace::TraceId;
use parking_lot::Mutex;

use super::{Origin, Transport};

const HISTORIES: NonZeroUsize = NonZeroUsize::new(10_000).unwrap();

/// The widest set of calls that can be taken for one agent's.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Agent {
    Process,
    Session(Arc<str>),
    Caller(Arc<str>),
}

#[derive(Default)]
struct Wide {
    history: History,
    last_trace: Option<TraceId>,
}

struct Histories {
    by_trace: LruCache<(Option<Arc<str>>, TraceId), History>,
    by_agent: LruCache<Agent, Wide>,
}

pub(super) struct Loops(Mutex<Histories>);

fn agent(origin: &Origin) -> Option<Agent> {
    match origin.transport {
        Transport::Operator | Transport::Stdio => Some(Agent::Process),
        Transport::Http => {
            let caller = || origin.caller_name().cloned().map(Agent::Caller);
            origin.session.clone().map(Agent::Session).or_else(caller)
        }
    }
}

fn trace(origin: &Origin) -> Option<(Option<Arc<str>>, TraceId)> {
    Some((origin.caller_name().cloned(), origin.remote.parent?.trace_id))
}

impl Loops {
    pub fn new() -> Self {
        let (by_trace, by_agent) = (LruCache::sparse(HISTORIES), LruCache::sparse(HISTORIES));
        Self(Mutex::new(Histories { by_trace, by_agent }))
    }

    /// Some clients start a trace for each call. So a trace's first call also goes into the wider
    /// history, and a second one, which shows that the trace is a run, clears that.
    pub fn observe(&self, origin: &Origin, call: Fingerprint) -> Option<Looping> {
        let trace_id = origin.remote.parent.map(|parent| parent.trace_id);
        let Histories { by_trace, by_agent } = &mut *self.0.lock();
        let wide = agent(origin).map(|agent| by_agent.get_or_insert_mut(agent, Wide::default));
        if let Some(trace) = trace(origin) {
            let mut first = false;
            let history = by_trace.get_or_insert_mut(trace, || {
                first = true;
                History::default()
            });
            let looping = history.observe(call);
            if !first {
                wide.filter(|wide| wide.last_trace == trace_id).map(std::mem::take);
                return looping;
            }
        }
        let wide = wide?;
        wide.last_trace = trace_id;
        wide.history.observe(call)
    }

    pub fn finish(&self, origin: &Origin, call: Fingerprint, succeeded: bool) {
        let Histories { by_trace, by_agent } = &mut *self.0.lock();
        let narrow = trace(origin).and_then(|trace| by_trace.peek_mut(&trace));
        let wide =
            agent(origin).and_then(|agent| by_agent.peek_mut(&agent)).map(|it| &mut it.history);
        narrow.into_iter().chain(wide).for_each(|history| history.finish(call, succeeded));
    }
}
