//! The page's questions about history: a page of traces, a tool's latest calls, and denials.

use std::collections::HashMap;

use anyhow::Result;
use belljar_history::{Filter, Reader, TraceId};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::summary::{Summary, milliseconds};
use crate::history::Denial;

const PAGE: usize = 50;
/// Entries are read this many at a time, for at most so many rounds, to fill a page.
const ENTRIES: usize = 500;
const ROUNDS: usize = 20;
const RECENT_CALLS: usize = 200;
const DENIED_CALLS: u32 = 5000;
const MAX_CARDS: usize = 200;

/// Times are in milliseconds since the Unix epoch.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Wanted {
    id: Option<String>,
    tool: Option<String>,
    caller: Option<String>,
    /// `failed` stands for every error.
    outcome: Option<String>,
    mark: Option<String>,
    since: u64,
    until: Option<u64>,
    handshakes: bool,
    after: Option<i64>,
}

/// The traces that hold a matching call or span, by the newest that does.
pub fn traces(reader: &Reader, wanted: Wanted) -> Result<Value> {
    let Wanted { id, tool, caller, outcome, mark, since, until, handshakes, after } = wanted;
    let failed = outcome.as_deref() == Some("failed");
    let nanoseconds = |milliseconds: u64| milliseconds.saturating_mul(1_000_000);
    let mut filter = Filter {
        handshakes: handshakes || id.is_some(),
        id,
        tool,
        caller,
        outcome: outcome.filter(|_| !failed),
        failed,
        mark,
        recorded_of: None,
        since: nanoseconds(since),
        until: until.map(nanoseconds),
        received: true,
        after,
    };
    let (mut ids, mut times) = (Vec::<TraceId>::new(), Vec::new());
    'filling: for _ in 0..ROUNDS {
        let found = reader.search(&filter, ENTRIES)?;
        for it in &found {
            if !ids.contains(&it.entry.trace_id) {
                if ids.len() == PAGE {
                    break 'filling;
                }
                ids.push(it.entry.trace_id);
                times.push(it.entry.started);
            }
            filter.after = Some(it.position);
        }
        if found.len() < ENTRIES {
            filter.after = None;
            break;
        }
    }
    let outlines = reader.outlines(&ids)?;
    let summaries = outlines.iter().zip(times).map(|(trace, time)| Summary::of(trace).or_at(time));
    let choices = reader.choices()?;
    Ok(json!({
        "traces": summaries.collect::<Vec<_>>(),
        "next": filter.after.map(|position| position.to_string()),
        "choices": {"tool": choices.tools, "caller": choices.callers, "outcome": choices.outcomes},
    }))
}

pub fn activity(reader: &Reader, tool: String) -> Result<Value> {
    let found = reader.search(&Filter { tool: Some(tool), ..Filter::default() }, RECENT_CALLS)?;
    let calls = || found.iter().rev().map(|it| &it.entry);
    let mut durations: Vec<_> = calls().map(|call| call.duration).collect();
    durations.sort_unstable();
    let p95 = durations.get((durations.len() * 95).div_ceil(100).saturating_sub(1));
    let listed = calls().map(|call| {
        json!({
            "trace_id": hex::encode(call.trace_id),
            "started": milliseconds(0, call.started),
            "duration": milliseconds(0, call.duration),
            "outcome": call.labels.outcome,
            "failed": call.labels.failed(),
        })
    });
    Ok(json!({
        "calls": listed.collect::<Vec<_>>(),
        "errors": calls().filter(|call| call.labels.failed()).count(),
        "p95": p95.map(|&p95| milliseconds(0, p95)),
    }))
}

/// A denial, how often it happened, and when it last did.
#[derive(Serialize)]
pub struct Tally {
    denial: Denial,
    count: usize,
    last: f64,
    trace_id: String,
}

/// The denials that `still_stands`, the latest first.
pub fn denials(reader: &Reader, still_stands: impl Fn(&Denial) -> bool) -> Result<Vec<Tally>> {
    let (mut tallies, mut places) = (Vec::<Tally>::new(), HashMap::new());
    for call in reader.denied(DENIED_CALLS)?.into_iter().map(|it| it.entry) {
        for denial in Denial::kept_in(&call) {
            let at = *places.entry((denial.component.clone(), denial.what.clone())).or_insert_with(
                || {
                    let (last, trace_id) =
                        (milliseconds(0, call.started), hex::encode(call.trace_id));
                    tallies.push(Tally { denial, count: 0, last, trace_id });
                    tallies.len() - 1
                },
            );
            tallies[at].count += 1;
        }
    }
    Ok(tallies.into_iter().filter(|tally| still_stands(&tally.denial)).take(MAX_CARDS).collect())
}
