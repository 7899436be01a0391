//! A trace as text: a span a line, and where the time went.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use crate::otlp::{Event, KeyValue, LogRecord, Span, SpanKind};
use crate::redact::clip;
use crate::repeats::Mark;
use crate::store::{Store, Stored};
use crate::terminal::inert;
use crate::{Attributes, names, value_to_json};

const BAR_WIDTH: u64 = 20;
const MAX_NAME: usize = 48;
const MAX_INDENT: usize = 12;

pub type Spans = [Arc<Stored<Span>>];
pub type Logs = [Arc<Stored<LogRecord>>];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Spans,
    /// Each span's events and logs too.
    EventsAndLogs,
}

/// The spans of one trace, each after its parent and its elder siblings, with its depth.
pub fn in_tree_order(spans: &Spans) -> Vec<(usize, &Stored<Span>)> {
    let known: HashSet<_> = spans.iter().map(|span| span.span_id.as_slice()).collect();
    let mut latest_first: Vec<_> = spans.iter().map(Arc::as_ref).collect();
    latest_first.sort_by_key(|span| std::cmp::Reverse(span.start_time_unix_nano));
    let mut children = HashMap::<&[u8], Vec<_>>::new();
    let mut stack = Vec::new();
    for span in latest_first {
        match known.contains(span.parent_span_id.as_slice()) {
            true => children.entry(&span.parent_span_id).or_default().push(span),
            false => stack.push((0, span)),
        }
    }
    let mut rows = Vec::new();
    while let Some((depth, span)) = stack.pop() {
        rows.push((depth, span));
        let below = children.remove(span.span_id.as_slice()).unwrap_or_default();
        stack.extend(below.into_iter().map(|child| (depth + 1, child)));
    }
    rows
}

/// Whether `span` only scores a run, perhaps long after it.
pub fn is_feedback(span: &Span) -> bool {
    span.name == "feedback"
        && span.events.iter().any(|event| event.name == names::event::GEN_AI_EVALUATION_RESULT)
}

/// When a trace's work began and ended, which feedback does not change.
pub fn extent(spans: &Spans) -> (u64, u64) {
    let start = spans.iter().map(|span| span.start_time_unix_nano).min().unwrap_or(0);
    let work = spans.iter().filter(|span| !is_feedback(span));
    (start, work.map(|span| span.end_time_unix_nano).max().unwrap_or(start))
}

/// Draws the trace with this hex id.
pub fn draw(store: &Store, trace_id: &str, detail: Detail) -> String {
    let id = hex::decode(trace_id).unwrap_or_default();
    let (mut spans, mut logs) = (store.spans(), store.logs());
    spans.retain(|span| span.trace_id == id);
    logs.retain(|log| log.trace_id == id);
    draw_records(trace_id, &spans, &logs, detail)
}

/// Draws one trace's spans, and then the logs that belong to none of them.
pub fn draw_records(trace_id: &str, spans: &Spans, records: &Logs, detail: Detail) -> String {
    let known: HashSet<_> = spans.iter().map(|span| span.span_id.as_slice()).collect();
    let mut logs = HashMap::<_, Vec<_>>::new();
    for log in records {
        logs.entry(known.get(log.span_id.as_slice()).copied()).or_default().push(log.clone());
    }
    let rows = in_tree_order(spans);
    let indent = |depth: usize| "  ".repeat(depth.min(MAX_INDENT));
    let label = |depth, span: &Span| indent(depth) + &clip(&inert(&span.name), MAX_NAME);
    let name_width = rows.iter().map(|(depth, span)| label(*depth, span).chars().count()).max();
    let service_width = spans.iter().map(|span| inert(span.service()).chars().count()).max();
    let (name_width, service_width) = (name_width.unwrap_or(0), service_width.unwrap_or(0));
    let (start, end) = extent(spans);

    let services: HashSet<_> = spans.iter().map(|span| span.service()).collect();
    let mut text = format!(
        "Trace {trace_id}: {}, {}\n",
        counted(spans.len(), "span"),
        counted(services.len(), "service")
    );
    for (depth, span) in rows {
        let line = format!(
            "{:name_width$}  {:service_width$}  {:>9}  {}  {}",
            label(depth, span),
            inert(span.service()),
            readable(span.duration()),
            bar(span, start, end),
            inert(&notes(span)),
        );
        writeln!(text, "{}", line.trim_end()).ok();
        if detail == Detail::EventsAndLogs {
            let logs = logs.remove(&Some(span.span_id.as_slice())).unwrap_or_default();
            for line in details(&span.events, &logs) {
                writeln!(text, "{}· {}", indent(depth + 1), inert(&line)).ok();
            }
        }
    }
    if let Some(loose) = logs.get(&None).filter(|_| detail == Detail::EventsAndLogs) {
        text.extend(details(&[], loose).map(|line| format!("· {}\n", inert(&line))));
    }
    text + &time_spent(spans).unwrap_or_default()
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn readable(duration: Duration) -> String {
    match duration.as_micros() {
        micros @ ..1000 => format!("{micros} µs"),
        micros @ ..1_000_000 => format!("{:.1} ms", micros as f64 / 1e3),
        _ => format!("{:.2} s", duration.as_secs_f64()),
    }
}

fn bar(span: &Span, start: u64, end: u64) -> String {
    let cell_width = end.saturating_sub(start) / BAR_WIDTH + 1;
    let cell = |time: u64| (time.saturating_sub(start) / cell_width).min(BAR_WIDTH - 1);
    let filled = cell(span.start_time_unix_nano)..=cell(span.end_time_unix_nano);
    (0..BAR_WIDTH).map(|at| if filled.contains(&at) { '█' } else { '·' }).collect()
}

fn notes(span: &Stored<Span>) -> String {
    let attributes = &span.attributes;
    let mut notes = Vec::new();
    if let Some(input) = attributes.number(names::GEN_AI_USAGE_INPUT_TOKENS) {
        let output = attributes.number(names::GEN_AI_USAGE_OUTPUT_TOKENS).unwrap_or(0.0);
        notes.push(format!("{input} in, {output} out"));
    }
    notes.extend(attributes.number(names::HTTP_RESPONSE_STATUS_CODE).map(|code| code.to_string()));
    let marks = Mark::ALL.into_iter().filter(|mark| attributes.is_true(mark.attribute()));
    notes.extend(marks.map(|mark| mark.name().to_owned()));
    if attributes.is_true(names::BELLJAR_SPAN_UNFINISHED) {
        notes.push("unfinished".into());
    }
    if span.failed() {
        let error = attributes.text(names::ERROR_TYPE);
        let exception = span.events.iter().find_map(|it| it.attributes.text(names::EXCEPTION_TYPE));
        let words = [Some("ERROR"), error, exception.filter(|it| Some(*it) != error)];
        notes.push(words.into_iter().flatten().collect::<Vec<_>>().join(" "));
    }
    notes.join("; ")
}

fn details(events: &[Event], logs: &Logs) -> impl Iterator<Item = String> {
    let pairs = |attributes: &[KeyValue]| -> String {
        let shown = attributes.iter().filter_map(|it| Some((&it.key, it.value.as_ref()?)));
        shown.map(|(key, value)| format!(" {key}={}", value_to_json(value))).collect()
    };
    let events = events.iter().map(|event| {
        (event.time_unix_nano, format!("event {}{}", event.name, pairs(&event.attributes)))
    });
    let logs = logs.iter().map(|log| {
        let body = log.body.as_ref().map(value_to_json).unwrap_or_default();
        let body = body.as_str().map_or_else(|| body.to_string(), String::from);
        (log.time(), format!("{} {body}{}", log.severity_text, pairs(&log.attributes)))
    });
    let mut lines: Vec<_> = events.chain(logs).collect();
    lines.sort_by_key(|(time, _)| *time);
    lines.into_iter().map(|(_, line)| line)
}

/// For an agent's run: time in the model, in tools, and between the two ends of each tool call.
fn time_spent(spans: &Spans) -> Option<String> {
    let doing = |operation: &'static str| {
        spans
            .iter()
            .filter(move |it| it.attributes.text(names::GEN_AI_OPERATION_NAME) == Some(operation))
    };
    let run = doing("invoke_agent").min_by_key(|span| span.start_time_unix_nano)?;
    let served: HashMap<_, _> = (spans.iter().filter(|span| span.kind() == SpanKind::Server))
        .map(|span| (&span.parent_span_id, span.duration()))
        .collect();
    let (mut tools, mut transport) = (Duration::ZERO, Duration::ZERO);
    for call in doing("execute_tool").filter(|span| span.kind() == SpanKind::Client) {
        let inside = served.get(&call.span_id).copied().unwrap_or(call.duration());
        tools += inside;
        transport += call.duration().saturating_sub(inside);
    }
    let real = run.attributes.number(names::AGENT_COST_USD);
    let cost = match run.attributes.number(names::AGENT_PRETEND_COST_USD) {
        Some(usd) if real == Some(0.0) => Some(format!(", a pretend ${usd:.4}")),
        _ => real.map(|usd| format!(", ${usd:.4}")),
    };
    Some(format!(
        "Model {}, tools {}, transport {}, {}{}\n",
        readable(doing("chat").map(|span| span.duration()).sum()),
        readable(tools),
        readable(transport),
        counted(doing("chat").filter(|span| !span.failed()).count(), "turn"),
        cost.unwrap_or_default(),
    ))
}
