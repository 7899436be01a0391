//! `belljar trace`

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use belljar_history::{Filter, Reader, TraceId};
use belljar_telemetry::terminal::inert;
use belljar_telemetry::waterfall::{Detail, draw_records};

use super::calls::{Source, checked_id};
use super::output::print;
use crate::console::Layout;

/// Enough to tell one trace's many calls from several traces.
const CANDIDATES: usize = 1000;

/// Draw a past trace's spans, events and logs
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  belljar trace 4bf92f3577b34da6a3ce929d0e0e4736
  belljar trace 00f067aa --json")]
pub struct Args {
    /// A call's id or a trace's, or its first six digits or more
    id: String,
    #[command(flatten)]
    source: Source,
    /// Print the trace as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let id = checked_id(&args.id)?;
    let reader = args.source.open()?;
    let trace = resolve(&reader, id)?.map(|id| reader.trace(id)).transpose()?.flatten();
    let trace = trace.with_context(|| {
        format!("no call or trace has the id {id}; `belljar calls` lists what is kept")
    })?;
    drop(reader);

    let layout = Layout::of(&trace, usize::MAX);
    if args.json {
        return print(&(serde_json::to_string_pretty(&layout)? + "\n")).map(|()| ExitCode::SUCCESS);
    }
    let id = hex::encode(trace.id);
    let mut text = draw_records(&id, &trace.spans, &trace.logs, Detail::EventsAndLogs);
    for denial in &layout.denials {
        text += &format!("Denied: {}: {}\n", inert(&denial.component), inert(&denial.what));
    }
    if let Some((name, meaning)) = trace.completeness().caveat() {
        text += &format!("This trace is {name}. {meaning}\n");
    }
    print(&text).map(|()| ExitCode::SUCCESS)
}

fn resolve(reader: &Reader, id: &str) -> Result<Option<TraceId>> {
    let mut whole = TraceId::default();
    if hex::decode_to_slice(id, &mut whole).is_ok() {
        return Ok(Some(whole));
    }
    let filter =
        Filter { id: Some(id.into()), handshakes: true, received: true, ..Filter::default() };
    let found = reader.search(&filter, CANDIDATES)?;
    let mut traces: BTreeSet<_> = found.iter().map(|it| it.entry.trace_id).collect();
    if traces.len() > 1 {
        bail!("{} traces have an id that starts with {id}; give more digits", traces.len());
    }
    Ok(traces.pop_first())
}
