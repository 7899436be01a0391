//! One trace, put together from its records, and whether it is whole.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use belljar_telemetry::archive::Kind;
use belljar_telemetry::otlp::{LogRecord, Span, SpanKind, Status, StatusCode};
use belljar_telemetry::repeats::Mark;
use belljar_telemetry::store::{Stored, decode_resource};
use belljar_telemetry::waterfall::{extent, in_tree_order, is_feedback};
use belljar_telemetry::{attribute, names, now};
use prost::Message;

use crate::batch::Record;
use crate::database::Source;
use crate::entry::{Entry, TraceId};

/// Of a trace's spans, and of its logs. The newest are read.
const MAX_RECORDS: usize = 10_000;
/// A trace with no root is taken to be running for this many nanoseconds after its last span.
const QUIET: u64 = 120_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completeness {
    Whole,
    /// Its root has not ended yet.
    Running,
    /// Spans were evicted, or never sent here.
    Partial,
    /// Only the rows of its calls were kept.
    NotSampled,
}

impl Completeness {
    /// A short name, and what it means. None for a whole trace.
    pub fn caveat(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Whole => None,
            Self::Running => Some(("running", "It has not ended, so the totals are those so far.")),
            Self::Partial => Some((
                "partial",
                "Some spans were evicted or never sent here, so the totals cover only the rest.",
            )),
            Self::NotSampled => {
                Some(("not sampled", "Only each call's time and outcome were kept."))
            }
        }
    }
}

#[derive(Default)]
pub struct Trace {
    pub id: TraceId,
    pub spans: Vec<Arc<Stored<Span>>>,
    /// In time order.
    pub logs: Vec<Arc<Stored<LogRecord>>>,
    /// The requests in it that our own hosts answered.
    pub calls: Vec<Entry<String>>,
    /// The recordings of calls, by their ids.
    pub recordings: HashMap<[u8; 8], Vec<u8>>,
    span_ids: HashSet<Vec<u8>>,
    call_ids: HashSet<[u8; 8]>,
    /// Each encoded log, and the batch in which it was first seen.
    log_batches: HashMap<Vec<u8>, (Source, i64)>,
    stand_ins: usize,
    /// Whether some of it was left unread, or may have been evicted.
    cut: bool,
}

impl Trace {
    pub fn completeness(&self) -> Completeness {
        let rows = in_tree_order(&self.spans);
        let tops = rows.iter().filter(|(depth, span)| *depth == 0 && !is_feedback(span));
        let mut orphans = tops.filter(|(_, span)| !span.parent_span_id.is_empty()).peekable();
        let has_orphans = orphans.peek().is_some();
        // The parent of a SERVER span is its caller's, who may never send it here.
        let awaited = orphans.any(|(_, span)| span.kind() != SpanKind::Server);
        if self.stand_ins > 0 && self.stand_ins == self.spans.len() {
            Completeness::NotSampled
        } else if awaited && !self.cut && now().saturating_sub(extent(&self.spans).1) < QUIET {
            Completeness::Running
        } else if has_orphans || self.cut || self.lacks_work() {
            Completeness::Partial
        } else {
            Completeness::Whole
        }
    }

    pub(crate) fn new(id: TraceId) -> Self {
        Self { id, ..Self::default() }
    }

    /// The keys of batches overlap, so a row can be found twice.
    pub(crate) fn take_call(&mut self, call: Entry<String>) {
        if self.call_ids.insert(call.id) {
            self.calls.push(call);
        }
    }

    fn lacks_work(&self) -> bool {
        self.id != TraceId::default() && self.spans.iter().all(|span| is_feedback(span))
    }

    pub(crate) fn is_full(&self) -> bool {
        self.spans.len().max(self.calls.len()) >= MAX_RECORDS
            || self.id == TraceId::default() && self.logs.len() >= MAX_RECORDS
    }

    /// A record arrives twice when an export is retried, or when a host that writes here also
    /// exports here. Two equal logs in one batch are two lines, printed at one instant.
    pub(crate) fn take(
        &mut self,
        record: &Record,
        batch: (Source, i64),
        with_logs: bool,
    ) -> Result<()> {
        match record.kind {
            Some(Kind::Span) => {
                let span = Span::decode(record.bytes)?;
                if self.span_ids.insert(span.span_id.clone()) {
                    let resource = decode_resource(record.resource)?;
                    self.spans.push(Arc::new(Stored { resource, record: span }));
                }
            }
            _ if !with_logs => {}
            None => {
                let parts = record.bytes.split_first_chunk();
                self.recordings.extend(parts.map(|(id, recording)| (*id, recording.into())));
            }
            Some(Kind::Log) if self.logs.len() >= MAX_RECORDS => self.cut = true,
            Some(Kind::Log) => {
                if *self.log_batches.entry(record.bytes.into()).or_insert(batch) == batch {
                    let resource = decode_resource(record.resource)?;
                    let record = LogRecord::decode(record.bytes)?;
                    self.logs.push(Arc::new(Stored { resource, record }));
                }
            }
        }
        Ok(())
    }

    pub(crate) fn finish(&mut self, evicted: u64) {
        self.logs.sort_by_key(|log| log.time());
        self.cut |= self.is_full() || !self.spans.is_empty() && extent(&self.spans).0 <= evicted;
        let unsampled = self.calls.iter().filter(|call| !self.span_ids.contains(&call.id[..]));
        let stand_ins: Vec<_> = unsampled.map(|call| Arc::new(stand_in(call))).collect();
        self.stand_ins = stand_ins.len();
        self.spans.extend(stand_ins);
    }
}

/// What a call's row can say in place of its span.
fn stand_in(call: &Entry<String>) -> Stored<Span> {
    let labels = &call.labels;
    let mut attributes = vec![attribute(names::BELLJAR_OUTCOME, &labels.outcome)];
    let mut known =
        vec![(names::GEN_AI_TOOL_NAME, &labels.tool), (names::ENDUSER_ID, &labels.caller)];
    known.extend(labels.failed().then_some((names::ERROR_TYPE, &labels.outcome)));
    known.retain(|(_, value)| !value.is_empty());
    attributes.extend(known.into_iter().map(|(key, value)| attribute(key, value)));
    let mark = Mark::ALL.into_iter().find(|mark| mark.name() == labels.mark);
    attributes.extend(mark.map(|mark| attribute(mark.attribute(), true)));
    let failed = Status { code: StatusCode::Error.into(), message: String::new() };
    let record = Span {
        trace_id: call.trace_id.into(),
        span_id: call.id.into(),
        name: format!("{} {}", labels.method, labels.tool).trim_end().into(),
        kind: SpanKind::Server.into(),
        start_time_unix_nano: call.started,
        end_time_unix_nano: call.started.saturating_add(call.duration),
        status: labels.failed().then_some(failed),
        attributes,
        ..Span::default()
    };
    let service = if labels.component.is_empty() { "belljar" } else { &labels.component };
    Stored { resource: [attribute(names::SERVICE_NAME, service)].into(), record }
}
