//! `wasi:otel`. Its guests choose ids and resources; the host replaces both with its own.

use belljar_telemetry::otlp::{AnyValue, Severity, SpanKind, StatusCode};
use belljar_telemetry::{DropReason, IntoValue, SpanContext, now};
use serde_json::Value as Json;
use wasmtime::component::{HasSelf, Linker, Val};

use self::wasi::otel::logs;
use self::wasi::otel::tracing::{self, Datetime, KeyValue, SpanData, Status, TraceFlags};
use super::{Call, State};
use crate::recorder::{Given, SpanIndex};

wasmtime::component::bindgen!({ path: "src/sandbox/otel.wit" });

/// A guest names a span only as it ends, so one that a trap cut short keeps this name.
const UNNAMED: &str = "unnamed span";
/// A longer value is clipped anyway.
const MAX_PARSED_BYTES: usize = 16 << 10;
const SPAN_ID_DIGITS: usize = 16;

impl Call {
    fn guest_span(&self, id: &str) -> Option<SpanIndex> {
        self.guest_ids.iter().rev().find(|(known, _)| known == id).map(|(_, span)| *span)
    }

    fn start_guest_span(&mut self, mut id: String) -> Option<SpanIndex> {
        let span = self.recorder.open(UNNAMED, SpanKind::Internal, self.recorder.current())?;
        id.truncate(id.floor_char_boundary(SPAN_ID_DIGITS));
        id.shrink_to_fit();
        self.guest_ids.push((id, span));
        Some(span)
    }

    fn end_guest_span(&mut self, data: SpanData) -> Option<()> {
        let started = self.guest_span(&data.span_context.span_id);
        let index = started.or_else(|| self.start_guest_span(data.span_context.span_id))?;
        // An earlier span, so that no guest can make a cycle.
        let parent = self.guest_span(&data.parent_span_id).filter(|parent| parent.0 < index.0);
        let recorder = &mut self.recorder;
        let under_root = data.parent_span_id == recorder.root().span_id.to_string();
        let parent = (parent.is_some() || under_root).then(|| recorder.context(parent));
        let during_call = |time: Datetime| nanoseconds(time).min(now()).max(recorder.started());
        let (start, end) = (during_call(data.start_time), during_call(data.end_time));
        let event_times: Vec<_> = data.events.iter().map(|event| during_call(event.time)).collect();

        recorder.rename(index, &data.name);
        recorder.set_attributes(index, given(data.attributes));
        for event in data.events {
            recorder.add_event(index, &event.name, given(event.attributes));
        }
        for link in data.links {
            let to = link.span_context;
            let sampled = to.trace_flags == TraceFlags::SAMPLED;
            if let Some(to) = SpanContext::from_hex(&to.trace_id, &to.span_id, sampled) {
                recorder.add_link(index, &to, given(link.attributes));
            }
        }
        match data.status {
            Status::Unset => {}
            Status::Ok => recorder.set_status(index, StatusCode::Ok, ""),
            Status::Error(text) => recorder.set_status(index, StatusCode::Error, &text),
        }
        let span = recorder.span(index)?;
        span.parent = parent.map(|it| it.span_id).or(span.parent);
        let span = &mut span.data;
        span.set_kind(kind(data.span_kind));
        if started.is_none() {
            (span.start_time_unix_nano, span.end_time_unix_nano) = (start, end.max(start));
        }
        span.events
            .iter_mut()
            .zip(event_times)
            .for_each(|(event, time)| event.time_unix_nano = time);
        recorder.end(index);
        Some(())
    }
}

impl tracing::Host for State {
    fn on_start(&mut self, context: tracing::SpanContext) {
        self.call.with(|call| call.start_guest_span(context.span_id));
    }

    fn on_end(&mut self, span: SpanData) {
        self.call.with(|call| call.end_guest_span(span));
    }

    fn outer_span_context(&mut self) -> tracing::SpanContext {
        context(self.record(|recorder| recorder.root()))
    }

    fn current_span_context(&mut self) -> tracing::SpanContext {
        context(self.record(|recorder| recorder.current()))
    }
}

impl logs::Host for State {
    fn on_emit(&mut self, log: logs::LogRecord) {
        let severity = log.severity_number.and_then(|it| Severity::try_from(i32::from(it)).ok());
        let body = log.body.or(log.event_name).unwrap_or_default();
        let message = serde_json::from_str(&body).unwrap_or(body);
        let attributes = given(log.attributes.unwrap_or_default());
        self.call.with(|call| {
            let named = log.span_id.and_then(|id| call.guest_span(&id));
            let recorder = &mut call.recorder;
            let span = if named.is_some() { recorder.context(named) } else { recorder.current() };
            recorder.log(severity.unwrap_or(Severity::Info), &message, attributes, span);
        });
    }
}

fn context(of: Option<SpanContext>) -> tracing::SpanContext {
    let ours = super::tracing::context(of);
    tracing::SpanContext {
        trace_id: ours.trace_id,
        span_id: ours.span_id,
        trace_flags: if ours.sampled { TraceFlags::SAMPLED } else { TraceFlags::empty() },
        is_remote: true,
        trace_state: Vec::new(),
    }
}

fn kind(kind: tracing::SpanKind) -> SpanKind {
    match kind {
        tracing::SpanKind::Client => SpanKind::Client,
        tracing::SpanKind::Server => SpanKind::Server,
        tracing::SpanKind::Producer => SpanKind::Producer,
        tracing::SpanKind::Consumer => SpanKind::Consumer,
        tracing::SpanKind::Internal => SpanKind::Internal,
    }
}

fn nanoseconds(time: Datetime) -> u64 {
    time.seconds.saturating_mul(1_000_000_000).saturating_add(time.nanoseconds.into())
}

/// Values arrive as JSON text.
fn given(attributes: Vec<KeyValue>) -> Vec<Given> {
    let given = |KeyValue { key, value: text }| {
        let short = (text.len() <= MAX_PARSED_BYTES).then(|| serde_json::from_str(&text).ok());
        let value = short.flatten().map_or_else(|| text.into_value(), value);
        Given { key, value, is_content: false }
    };
    attributes.into_iter().map(given).collect()
}

fn value(json: Json) -> AnyValue {
    match json {
        Json::String(text) => text.into_value(),
        Json::Bool(flag) => flag.into_value(),
        Json::Number(number) => match number.as_i64() {
            Some(integer) => integer.into_value(),
            None => number.as_f64().unwrap_or_default().into_value(),
        },
        Json::Array(items) => items.into_iter().map(value).collect::<Vec<_>>().into_value(),
        Json::Null | Json::Object(_) => json.to_string().into_value(),
    }
}

pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    Imports::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;
    // A tool's metrics would be series that the tool chooses, so they are dropped unread.
    let mut metrics = linker.instance("wasi:otel/metrics@0.2.0-rc.2")?;
    metrics.func_new("export", |store, _, _, results| {
        store.data().record(|it| it.service().count_dropped(DropReason::Unsupported, 1));
        results.fill(Val::Result(Ok(None)));
        Ok(())
    })
}
