//! A trace in one line: its totals, and what went wrong. Times are in milliseconds.

use std::collections::HashSet;

use belljar_history::{Completeness, Trace};
use belljar_telemetry::otlp::{Span, SpanKind};
use belljar_telemetry::redact::clip;
use belljar_telemetry::repeats::Mark;
use belljar_telemetry::store::Stored;
use belljar_telemetry::waterfall::{extent, in_tree_order, is_feedback};
use belljar_telemetry::{Attributes, names};
use serde::Serialize;

use crate::history::Denial;

const MAX_CAUSE: usize = 300;

/// Each span after its parent, with its depth.
type Tree<'a> = [(usize, &'a Stored<Span>)];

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
    cause: Option<String>,
    marks: Vec<(&'static str, usize)>,
    caveat: Option<(&'static str, &'static str)>,
    caller: Option<String>,
    run: Option<Run>,
    tokens: Option<Tokens>,
    cost: Option<f64>,
    /// What a mock model would have cost.
    pretend_cost: Option<f64>,
}

#[derive(Serialize)]
struct Run {
    steps: Option<f64>,
    ending: Option<String>,
}

#[derive(Serialize)]
pub struct Tokens {
    input: f64,
    output: f64,
}

impl Summary {
    pub fn of(trace: &Trace) -> Self {
        let tree = in_tree_order(&trace.spans);
        let spans = || tree.iter().map(|(_, span)| *span);
        let mut seen = HashSet::new();
        let services = spans().map(Stored::service).filter(|name| seen.insert(*name));
        let (start, end) = bounds(trace);
        let completeness = trace.completeness();
        let failed = innermost(&tree, Stored::failed);
        let marks = Mark::ALL.into_iter().map(|mark| {
            (mark.name(), innermost(&tree, |span| span.attributes.is_true(mark.attribute())).len())
        });
        let denied = trace.calls.iter().filter(|call| call.labels.denied).count();
        let denied = ("denied", spans().filter(|span| was_denied(span)).count().max(denied));
        let is_run = |span: &&Stored<Span>| {
            span.attributes.text(names::GEN_AI_OPERATION_NAME) == Some("invoke_agent")
        };
        // Until the run itself has arrived, one that is here is a sub-agent's.
        let run = spans().find(is_run).filter(|_| completeness != Completeness::Running);
        Self {
            id: hex::encode(trace.id),
            name: name(&tree, trace, completeness),
            services: services.map(String::from).collect(),
            started: milliseconds(0, start),
            duration: milliseconds(start, end),
            spans: trace.spans.len(),
            errors: failed.len(),
            cause: failed.first().map(|&at| cause(&tree, at, trace)),
            marks: marks.chain([denied]).filter(|(_, count)| *count > 0).collect(),
            caveat: completeness.caveat(),
            caller: spans().find_map(|it| it.attributes.text(names::ENDUSER_ID)).map(String::from),
            run: run.map(|run| Run {
                steps: run.attributes.number(names::AGENT_STEPS),
                ending: run.attributes.text(names::AGENT_TERMINATION_REASON).map(String::from),
            }),
            tokens: (innermost(&tree, |span| tokens(span).is_some()).into_iter())
                .filter_map(|at| tokens(tree[at].1))
                .reduce(|a, b| Tokens { input: a.input + b.input, output: a.output + b.output }),
            cost: cost(&tree, names::AGENT_COST_USD),
            pretend_cost: cost(&tree, names::AGENT_PRETEND_COST_USD),
        }
    }

    /// Gives a trace with no span the time at which it was listed.
    pub fn or_at(self, nanoseconds: u64) -> Self {
        if self.spans > 0 { self } else { Self { started: milliseconds(0, nanoseconds), ..self } }
    }
}

/// When the trace began and ended, by its logs if it has no span.
pub fn bounds(trace: &Trace) -> (u64, u64) {
    match trace.logs.first().zip(trace.logs.last()) {
        Some((first, last)) if trace.spans.is_empty() => (first.time(), last.time()),
        _ => extent(&trace.spans),
    }
}

/// The root's name. A child does not lend its own, unless it is the one call that is here.
fn name(tree: &Tree, trace: &Trace, completeness: Completeness) -> String {
    let tops = tree.iter().filter(|(depth, span)| *depth == 0 && !is_feedback(span));
    let tops: Vec<_> = tops.map(|(_, span)| span).collect();
    match (tops.iter().find(|span| span.parent_span_id.is_empty()), tops.as_slice()) {
        (Some(root), _) => root.name.clone(),
        (None, [call]) if call.kind() == SpanKind::Server => call.name.clone(),
        _ if trace.id == [0; 16] => "Logs outside any trace".into(),
        _ if completeness == Completeness::Running => "A trace in progress".into(),
        _ => "Part of a trace".into(),
    }
}

/// The places of the matching spans that have no match below them. Both ends of a call report its
/// failure, and a run restates the tokens of its turns; this counts each once.
fn innermost(tree: &Tree, matches: impl Fn(&Stored<Span>) -> bool) -> Vec<usize> {
    let mut found = Vec::<usize>::new();
    // Whether the last one found is above the span at hand.
    let mut below_last = false;
    for (at, (depth, span)) in tree.iter().enumerate() {
        below_last &= found.last().is_some_and(|&last| tree[last].0 < *depth);
        if matches(span) {
            found.pop_if(|_| below_last);
            found.push(at);
            below_last = true;
        }
    }
    found
}

/// A run's cost includes its sub-agents', so only the outermost count.
fn cost(tree: &Tree, key: &str) -> Option<f64> {
    let (mut total, mut counted_depth) = (None, None);
    for (depth, span) in tree {
        counted_depth = counted_depth.filter(|counted| counted < depth);
        if let (None, Some(cost)) = (counted_depth, span.attributes.number(key)) {
            (total, counted_depth) = (Some(total.unwrap_or(0.0) + cost), Some(*depth));
        }
    }
    total
}

/// Why the span at `at` failed, after the tool call that failed with it.
fn cause(tree: &Tree, at: usize, trace: &Trace) -> String {
    let (mut depth, deepest) = tree[at];
    let mut ancestors = tree[..at]
        .iter()
        .rev()
        .filter_map(|(above, span)| (*above < depth).then(|| depth = *above).map(|()| *span));
    let tool = |span: &Span| span.attributes.text(names::GEN_AI_TOOL_NAME).map(String::from);
    let call = ancestors.find(|span| span.failed() && tool(span).is_some());
    let said = call.filter(|_| tool(deepest).is_none()).into_iter().chain([deepest]).map(|span| {
        let is_top = tree[0].1.span_id == span.span_id;
        let place = tool(span).unwrap_or_else(|| span.name.clone());
        match (explanation(span, trace), error_type(span)) {
            (Some(why), kind) if is_top => format!("{why} ({kind})"),
            (None, kind) if is_top => kind.into(),
            (why, kind) => format!("{} in {place}", why.as_deref().unwrap_or(kind)),
        }
    });
    said.collect::<Vec<_>>().join(" ← ")
}

pub fn error_type(span: &Span) -> &str {
    span.attributes.text(names::ERROR_TYPE).unwrap_or("error")
}

/// What is known of a failure beyond its type.
pub fn explanation(span: &Span, trace: &Trace) -> Option<String> {
    let exception = span.events.iter().rfind(|event| event.name == names::event::EXCEPTION);
    let said = |key| exception?.attributes.text(key);
    let call = trace.calls.iter().find(|call| call.id[..] == span.span_id);
    let denial = call.and_then(|call| Denial::kept_in(call).into_iter().next());
    let parts = [
        said(names::EXCEPTION_TYPE),
        said(names::EXCEPTION_MESSAGE).or(denial.as_ref().map(|it| it.what.as_str())),
        span.status.as_ref().map(|status| status.message.as_str()),
        call.and_then(|call| call.cause.as_deref()).filter(|_| exception.is_none()),
    ];
    let parts = parts.into_iter().flatten().filter(|it| !["", error_type(span)].contains(it));
    let mut parts: Vec<_> = parts.collect();
    parts.dedup();
    (!parts.is_empty()).then(|| clip(&parts.join(": "), MAX_CAUSE).into())
}

pub fn was_denied(span: &Span) -> bool {
    span.events.iter().any(|event| event.name == names::event::BELLJAR_DENIAL)
}

pub fn tokens(span: &Span) -> Option<Tokens> {
    Some(Tokens {
        input: span.attributes.number(names::GEN_AI_USAGE_INPUT_TOKENS)?,
        output: span.attributes.number(names::GEN_AI_USAGE_OUTPUT_TOKENS).unwrap_or(0.0),
    })
}

pub fn milliseconds(from_nanos: u64, to_nanos: u64) -> f64 {
    to_nanos.saturating_sub(from_nanos) as f64 / 1e6
}
