//! The store's spans and logs, arranged as traces. Times are in milliseconds.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use belljar_telemetry::otlp::{AnyValue, KeyValue, LogRecord, Span};
use belljar_telemetry::repeats::Mark;
use belljar_telemetry::store::{Store, Stored};
use belljar_telemetry::waterfall::in_tree_order;
use belljar_telemetry::{Attributes, names, value_to_json};
use serde::Serialize;
use serde_json::Value;

const MAX_TRACES: usize = 200;
const MAX_ROWS: usize = 2000;

type Spans = [Arc<Stored<Span>>];
/// Values are text, which keeps 64-bit integers exact in the page.
type Pairs = Vec<(String, String)>;

#[derive(Serialize)]
pub struct Trace {
    summary: Summary,
    spans: Vec<Row>,
}

#[derive(Serialize)]
pub struct Summary {
    id: String,
    name: String,
    /// In order of first appearance.
    services: Vec<String>,
    started: f64,
    duration: f64,
    spans: usize,
    errors: usize,
    repeats: usize,
    tokens: Option<Tokens>,
    cost: Option<f64>,
}

#[derive(Serialize)]
struct Tokens {
    input: f64,
    output: f64,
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

/// The latest to start comes first.
pub fn recent(store: &Store) -> Vec<Summary> {
    let spans = distinct(store.spans(), span_identity);
    let mut by_trace = HashMap::<_, Vec<_>>::new();
    for span in &spans {
        by_trace.entry(&span.trace_id).or_default().push(span.clone());
    }
    let mut traces: Vec<_> = by_trace.into_iter().collect();
    traces.sort_by_cached_key(|(id, spans)| (Reverse(start(spans)), *id));
    traces.iter().take(MAX_TRACES).filter_map(|(_, spans)| summarise(spans)).collect()
}

pub fn find(store: &Store, hex_id: &str) -> Option<Trace> {
    let id = hex::decode(hex_id).ok()?;
    let (mut spans, mut records) = (store.spans(), store.logs());
    spans.retain(|span| span.trace_id == id);
    records.retain(|log| log.trace_id == id);
    let spans = distinct(spans, span_identity);
    let mut logs = HashMap::<_, Vec<_>>::new();
    let start = start(&spans);
    for log in &distinct(records, |log| (log.span_id.clone(), log.time_unix_nano)) {
        logs.entry(log.span_id.clone()).or_default().push(log_note(log, start));
    }
    let rows = in_tree_order(&spans).into_iter().take(MAX_ROWS).map(|(depth, span)| {
        row(span, depth, start, logs.remove(&span.span_id).unwrap_or_default())
    });
    Some(Trace { summary: summarise(&spans)?, spans: rows.collect() })
}

fn span_identity(span: &Span) -> (Vec<u8>, Vec<u8>) {
    (span.trace_id.clone(), span.span_id.clone())
}

/// A record arrives twice when an export is retried, or when this host's settings name this
/// console as its endpoint. Each delivery has its own copy of the resource, which tells a second
/// arrival from two lines printed at one instant.
fn distinct<T, Id: Eq + Hash>(
    mut records: Vec<Arc<Stored<T>>>,
    identity: impl Fn(&T) -> Id,
) -> Vec<Arc<Stored<T>>> {
    let mut first = HashMap::new();
    records.retain(|it| {
        let delivery = first.entry(identity(&it.record)).or_insert_with(|| it.resource.clone());
        Arc::ptr_eq(delivery, &it.resource)
    });
    records
}

fn summarise(spans: &Spans) -> Option<Summary> {
    let ordered: Vec<_> = in_tree_order(spans).into_iter().map(|(_, span)| span).collect();
    let root = ordered.first()?;
    let mut seen = HashSet::new();
    let services = ordered.iter().map(|span| span.service()).filter(|name| seen.insert(*name));
    let end = spans.iter().map(|span| span.end_time_unix_nano).max()?;
    Some(Summary {
        id: hex::encode(&root.trace_id),
        name: root.name.clone(),
        services: services.map(String::from).collect(),
        started: between(0, start(spans)),
        duration: between(start(spans), end),
        spans: spans.len(),
        errors: innermost(spans, Stored::failed).count(),
        repeats: innermost(spans, |span| repeat_marks(span).next().is_some()).count(),
        tokens: innermost(spans, |span| tokens(span).is_some())
            .filter_map(tokens)
            .reduce(|a, b| Tokens { input: a.input + b.input, output: a.output + b.output }),
        cost: root.attributes.number(names::AGENT_COST_USD),
    })
}

/// The matching spans that have no matching child. Both ends of a call report its failure, and a
/// run restates the tokens of its turns; this counts each once.
fn innermost(
    spans: &Spans,
    matches: fn(&Stored<Span>) -> bool,
) -> impl Iterator<Item = &Stored<Span>> {
    let matching = spans.iter().map(Arc::as_ref).filter(move |span| matches(span));
    let parents: HashSet<_> = matching.clone().map(|span| &span.parent_span_id).collect();
    matching.filter(move |span| !parents.contains(&span.span_id))
}

fn row(span: &Stored<Span>, depth: usize, start: u64, logs: Vec<Note>) -> Row {
    let denied = span.events.iter().any(|event| event.name == names::event::BELLJAR_DENIAL);
    let unfinished = span.attributes.is_true(names::BELLJAR_SPAN_UNFINISHED);
    let error = span.failed().then(|| span.attributes.text(names::ERROR_TYPE).unwrap_or("error"));
    let marks = repeat_marks(span)
        .chain(unfinished.then_some("unfinished"))
        .chain(denied.then_some("denied"))
        .filter(|mark| Some(*mark) != error);
    let events = span.events.iter().map(|event| Note {
        offset: between(start, event.time_unix_nano),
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
        offset: between(start, span.start_time_unix_nano),
        duration: between(span.start_time_unix_nano, span.end_time_unix_nano),
        error: error.map(String::from),
        marks: marks.collect(),
        tokens: tokens(span),
        attributes: status.chain(pairs(&span.attributes)).collect(),
        resource: pairs(&span.resource),
        events: events.collect(),
        logs,
    }
}

fn log_note(log: &LogRecord, start: u64) -> Note {
    let time = match log.time_unix_nano {
        0 => log.observed_time_unix_nano,
        stated => stated,
    };
    Note {
        offset: between(start, time),
        level: log.severity_text.clone(),
        text: log.body.as_ref().map_or_else(|| log.event_name.clone(), text),
        attributes: pairs(&log.attributes),
    }
}

fn repeat_marks(span: &Span) -> impl Iterator<Item = &'static str> {
    Mark::ALL.into_iter().filter(|mark| span.attributes.is_true(mark.attribute())).map(Mark::name)
}

fn tokens(span: &Stored<Span>) -> Option<Tokens> {
    Some(Tokens {
        input: span.attributes.number(names::GEN_AI_USAGE_INPUT_TOKENS)?,
        output: span.attributes.number(names::GEN_AI_USAGE_OUTPUT_TOKENS).unwrap_or(0.0),
    })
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

fn start(spans: &Spans) -> u64 {
    spans.iter().map(|span| span.start_time_unix_nano).min().unwrap_or(0)
}

fn between(from_nanos: u64, to_nanos: u64) -> f64 {
    to_nanos.saturating_sub(from_nanos) as f64 / 1e6
}
