//! One trace, laid out for the page and for `belljar trace --json`. Times are in milliseconds.

use std::collections::HashMap;

use belljar_history::Trace;
use belljar_telemetry::otlp::{AnyValue, KeyValue, LogRecord, Span};
use belljar_telemetry::redact::clip;
use belljar_telemetry::repeats::Mark;
use belljar_telemetry::store::Stored;
use belljar_telemetry::waterfall::in_tree_order;
use belljar_telemetry::{Attributes, names, value_to_json};
use serde::Serialize;
use serde_json::Value;

use super::summary::{
    Summary, Tokens, bounds, error_type, explanation, milliseconds, tokens, was_denied,
};
use crate::history::Denial;
use crate::recording::Recording;

const MAX_RECORDINGS: usize = 50;
const RECORDING_CHARS: usize = 100_000;

/// Values are text, which keeps 64-bit integers exact in the page.
type Pairs = Vec<(String, String)>;

#[derive(Serialize)]
pub struct Layout {
    summary: Summary,
    spans: Vec<Row>,
    /// Those that belong to none of `spans`.
    logs: Vec<Note>,
    pub denials: Vec<Denial>,
    recordings: Vec<Shown>,
}

/// A call's recording, as text.
#[derive(Serialize)]
struct Shown {
    id: String,
    tool: String,
    text: String,
}

#[derive(Serialize)]
struct Row {
    id: String,
    depth: usize,
    name: String,
    service: String,
    kind: &'static str,
    offset: f64,
    duration: f64,
    error: Option<String>,
    cause: Option<String>,
    marks: Vec<&'static str>,
    tokens: Option<Tokens>,
    attributes: Pairs,
    resource: Pairs,
    events: Vec<Note>,
    logs: Vec<Note>,
}

/// An event or a log record.
#[derive(Serialize)]
struct Note {
    offset: f64,
    level: String,
    text: String,
    attributes: Pairs,
}

impl Layout {
    /// With the first `max_rows` spans. The summary counts them all.
    pub fn of(trace: &Trace, max_rows: usize) -> Self {
        let (start, _) = bounds(trace);
        let tree = in_tree_order(&trace.spans);
        let places: HashMap<_, _> = tree.iter().map(|(_, span)| &span.span_id).zip(0..).collect();
        let drawn = tree.iter().take(max_rows);
        let mut spans: Vec<_> =
            drawn.map(|(depth, span)| row(span, *depth, start, trace)).collect();
        let mut logs = Vec::new();
        for log in &trace.logs {
            let owner = places.get(&log.span_id).and_then(|&at: &usize| spans.get_mut(at));
            owner.map_or(&mut logs, |row| &mut row.logs).push(log_note(log, start));
        }
        let mut denials = Vec::new();
        for denial in trace.calls.iter().flat_map(Denial::kept_in) {
            if !denials.contains(&denial) {
                denials.push(denial);
            }
        }
        let mut calls: Vec<_> = trace.calls.iter().collect();
        calls.sort_by_key(|call| call.started);
        let recordings = calls.into_iter().filter_map(|call| {
            let recording = Recording::parse(trace.recordings.get(&call.id)?);
            let text = recording.map_or_else(|error| format!("{error:#}"), |it| it.to_string());
            let text = clip(&text, RECORDING_CHARS).into();
            Some(Shown { id: hex::encode(call.id), tool: call.labels.tool.clone(), text })
        });
        let recordings = recordings.take(MAX_RECORDINGS).collect();
        Self { summary: Summary::of(trace), spans, logs, denials, recordings }
    }
}

fn row(span: &Stored<Span>, depth: usize, start: u64, trace: &Trace) -> Row {
    let unfinished = span.attributes.is_true(names::BELLJAR_SPAN_UNFINISHED);
    let error = span.failed().then(|| error_type(span));
    let repeats = Mark::ALL.into_iter().filter(|mark| span.attributes.is_true(mark.attribute()));
    let marks = (repeats.map(Mark::name))
        .chain(unfinished.then_some("unfinished"))
        .chain(was_denied(span).then_some("denied"))
        .filter(|mark| Some(*mark) != error);
    let events = span.events.iter().map(|event| Note {
        offset: milliseconds(start, event.time_unix_nano),
        level: String::new(),
        text: event.name.clone(),
        attributes: pairs(&event.attributes),
    });
    let status = span.status.iter().filter(|status| !status.message.is_empty());
    let status = status.map(|status| ("status message".into(), status.message.clone()));
    Row {
        id: hex::encode(&span.span_id),
        depth,
        name: span.name.clone(),
        service: span.service().into(),
        kind: span.kind().as_str_name().trim_start_matches("SPAN_KIND_"),
        offset: milliseconds(start, span.start_time_unix_nano),
        duration: milliseconds(span.start_time_unix_nano, span.end_time_unix_nano),
        error: error.map(String::from),
        cause: error.and_then(|_| explanation(span, trace)),
        marks: marks.collect(),
        tokens: tokens(span),
        attributes: status.chain(pairs(&span.attributes)).collect(),
        resource: pairs(&span.resource),
        events: events.collect(),
        logs: Vec::new(),
    }
}

fn log_note(log: &Stored<LogRecord>, start: u64) -> Note {
    Note {
        offset: milliseconds(start, log.time()),
        level: log.severity_text.clone(),
        text: log.body.as_ref().map_or_else(|| log.event_name.clone(), text),
        attributes: pairs(&log.attributes),
    }
}

fn pairs(attributes: &[KeyValue]) -> Pairs {
    let pair = |it: &KeyValue| (it.key.clone(), it.value.as_ref().map(text).unwrap_or_default());
    attributes.iter().map(pair).collect()
}

fn text(value: &AnyValue) -> String {
    match value_to_json(value) {
        Value::String(text) => text,
        other => other.to_string(),
    }
}
