//! `belljar:tool/tracing`: a tool's own spans and logs.

use belljar_telemetry::otlp::{Severity, SpanKind, StatusCode};
use belljar_telemetry::{IntoValue, Remote, SpanContext};
use wasmtime::component::{HasSelf, Linker, Resource};

use super::State;
use super::bindings::tracing::{self as wit, Attribute, Level, Span, Status, Value};
use super::http::MAX_REQUESTS;
use crate::recorder::{Given, MAX_SPANS, Recorder, SpanIndex};

/// A handle is the call's number and the span's index, so a span needs no table entry, and one
/// that a persistent instance keeps from an earlier call means nothing in a later one.
const INDEX_BITS: u32 = (MAX_SPANS + MAX_REQUESTS + 1).next_power_of_two().ilog2();
const DROPPED: u32 = (1 << INDEX_BITS) - 1;

impl State {
    pub(super) fn record<T>(&self, action: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
        self.call.with(|call| action(&mut call.recorder))
    }

    fn index(&self, span: &Resource<Span>) -> Option<SpanIndex> {
        let index = span.rep() & DROPPED;
        (span.rep() - index == self.calls << INDEX_BITS).then_some(SpanIndex(index as usize))
    }

    fn edit(&self, span: &Resource<Span>, change: impl FnOnce(&mut Recorder, SpanIndex)) {
        self.index(span).and_then(|span| self.record(|recorder| change(recorder, span)));
    }
}

impl wit::HostSpan for State {
    fn new(&mut self, name: String) -> Resource<Span> {
        self.start(name, wit::SpanKind::Internal, None)
    }

    fn start(
        &mut self,
        name: String,
        kind: wit::SpanKind,
        parent: Option<Resource<Span>>,
    ) -> Resource<Span> {
        let kind = match kind {
            wit::SpanKind::Internal => SpanKind::Internal,
            wit::SpanKind::Client => SpanKind::Client,
            wit::SpanKind::Server => SpanKind::Server,
            wit::SpanKind::Producer => SpanKind::Producer,
            wit::SpanKind::Consumer => SpanKind::Consumer,
        };
        let opened = self.record(|recorder| {
            let parent = parent.map_or(recorder.current(), |it| recorder.context(self.index(&it)));
            recorder.open(&name, kind, parent)
        });
        let index = opened.flatten().map_or(DROPPED, |span| span.0 as u32);
        Resource::new_own(self.calls << INDEX_BITS | index)
    }

    fn context(&mut self, span: Resource<Span>) -> wit::SpanContext {
        context(self.record(|recorder| recorder.context(self.index(&span))))
    }

    fn set_attributes(&mut self, span: Resource<Span>, attributes: Vec<Attribute>) {
        self.edit(&span, |recorder, span| recorder.set_attributes(span, given(attributes)));
    }

    fn add_event(&mut self, span: Resource<Span>, name: String, attributes: Vec<Attribute>) {
        self.edit(&span, |recorder, span| recorder.add_event(span, &name, given(attributes)));
    }

    fn add_link(&mut self, span: Resource<Span>, to: wit::SpanContext, attributes: Vec<Attribute>) {
        if let Some(to) = SpanContext::from_hex(&to.trace_id, &to.span_id, to.sampled) {
            self.edit(&span, |recorder, span| recorder.add_link(span, &to, given(attributes)));
        }
    }

    fn set_status(&mut self, span: Resource<Span>, status: Status) {
        let (code, text) = match status {
            Status::Unset => (StatusCode::Unset, String::new()),
            Status::Ok => (StatusCode::Ok, String::new()),
            Status::Error(text) => (StatusCode::Error, text),
        };
        self.edit(&span, |recorder, span| recorder.set_status(span, code, &text));
    }

    fn end(&mut self, span: Resource<Span>) {
        self.edit(&span, Recorder::end);
    }

    fn drop(&mut self, span: Resource<Span>) -> wasmtime::Result<()> {
        self.end(span);
        Ok(())
    }
}

impl wit::Host for State {
    fn current_context(&mut self) -> wit::SpanContext {
        context(self.record(|recorder| recorder.current()))
    }

    fn baggage(&mut self) -> Vec<(String, String)> {
        let entries = self.record(|it| it.forwarded.as_ref().map(Remote::baggage_entries));
        entries.flatten().unwrap_or_default()
    }

    fn log(&mut self, level: Level, message: String, attributes: Vec<Attribute>) {
        let severity = match level {
            Level::Trace => Severity::Trace,
            Level::Debug => Severity::Debug,
            Level::Info => Severity::Info,
            Level::Warn => Severity::Warn,
            Level::Error => Severity::Error,
        };
        self.record(|it| it.log(severity, &message, given(attributes), it.current()));
    }
}

/// Outside a call, as in `describe`, the ids are zero.
pub(super) fn context(of: Option<SpanContext>) -> wit::SpanContext {
    wit::SpanContext {
        trace_id: of.map_or_else(|| "0".repeat(32), |it| it.trace_id.to_string()),
        span_id: of.map_or_else(|| "0".repeat(16), |it| it.span_id.to_string()),
        sampled: of.is_some_and(|it| it.sampled),
    }
}

fn given(attributes: Vec<Attribute>) -> Vec<Given> {
    let given = |Attribute { key, value }| Given {
        key,
        is_content: matches!(value, Value::Content(_)),
        value: match value {
            Value::Text(text) | Value::Content(text) => text.into_value(),
            Value::Integer(number) => number.into_value(),
            Value::Real(number) => number.into_value(),
            Value::Boolean(flag) => flag.into_value(),
            Value::Texts(list) => list.into_value(),
            Value::Integers(list) => list.into_value(),
            Value::Reals(list) => list.into_value(),
            Value::Booleans(list) => list.into_value(),
        },
    };
    attributes.into_iter().map(given).collect()
}

pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    wit::add_to_linker::<_, HasSelf<_>>(linker, |state| state)
}
