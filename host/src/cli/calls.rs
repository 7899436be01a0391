//! `belljar calls`

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Result, bail};
use belljar_history::{Filter, Found, Reader};
use belljar_telemetry::terminal::{inert, notice};
use belljar_telemetry::waterfall::readable;
use serde::Serialize;

use super::output::report;
use crate::history::{self, Denial};

/// List past calls, newest first
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  belljar calls
  belljar calls --caller bob --failed --since 1d
  belljar calls --tool query_metrics --dir tools --json")]
pub struct Args {
    /// Only this caller's
    #[arg(long, value_name = "NAME")]
    caller: Option<String>,
    /// Only this tool's
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only those that failed
    #[arg(long)]
    failed: bool,
    /// From this long ago, such as 90m or 1d, or from a UTC time such as 2027-01-04T15:00:00Z
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<u64>,
    /// Before this, written as for --since
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    until: Option<u64>,
    /// How many at most
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: usize,
    #[command(flatten)]
    source: Source,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

/// Whose history to read.
#[derive(clap::Args)]
pub struct Source {
    /// Only this folder of tools [default: every folder that you have served]
    #[arg(long)]
    dir: Option<PathBuf>,
}

impl Source {
    /// Warns of each store that cannot be read, and fails if none can.
    pub fn open(&self) -> Result<Reader> {
        let places = match &self.dir {
            Some(dir) => vec![history::place_of(dir)],
            None => history::all_places()?,
        };
        let reader = Reader::open(&places);
        match &self.dir {
            _ if !reader.is_empty() => {}
            _ if !reader.unreadable.is_empty() => {
                bail!("cannot read the history in {}", reader.unreadable.join("\n"))
            }
            Some(dir) if !dir.is_dir() => {
                bail!("there is no folder {}, and no history of one", dir.display())
            }
            _ => {}
        }
        reader.unreadable.iter().for_each(|why| notice(format!("warning: left out {why}")));
        Ok(reader)
    }
}

/// Nanoseconds since the Unix epoch.
fn moment(text: &str) -> Result<u64, &'static str> {
    let ago = |ago| SystemTime::now().checked_sub(ago).unwrap_or(UNIX_EPOCH);
    let day = || humantime::parse_rfc3339_weak(&format!("{text}T00:00:00"));
    let time = (humantime::parse_duration(text).map(ago).ok())
        .or_else(|| humantime::parse_rfc3339_weak(text).or_else(|_| day()).ok())
        .ok_or("expected an age such as 90m or 1d, or a UTC time such as 2027-01-04T15:00:00Z")?;
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    Ok(since.as_nanos().try_into().unwrap_or(u64::MAX))
}

#[derive(Serialize)]
struct Call {
    id: String,
    trace_id: String,
    started: String,
    duration_ms: f64,
    method: String,
    tool: Option<String>,
    component: Option<String>,
    caller: Option<String>,
    outcome: String,
    cause: Option<String>,
    mark: Option<String>,
    denials: Vec<Denial>,
    folder: String,
}

impl From<Found> for Call {
    fn from(Found { entry, folder, .. }: Found) -> Self {
        let given = |text: String| Some(text).filter(|text| !text.is_empty());
        let started = UNIX_EPOCH + Duration::from_nanos(entry.started);
        Self {
            id: hex::encode(entry.id),
            trace_id: hex::encode(entry.trace_id),
            started: humantime::format_rfc3339_micros(started).to_string(),
            duration_ms: entry.duration as f64 / 1e6,
            denials: Denial::kept_in(&entry),
            method: entry.labels.method,
            tool: given(entry.labels.tool),
            component: given(entry.labels.component),
            caller: given(entry.labels.caller),
            outcome: entry.labels.outcome,
            cause: entry.cause,
            mark: given(entry.labels.mark),
            folder,
        }
    }
}

impl Call {
    fn cells(&self) -> [String; 6] {
        let why = self.denials.first().map(|denial| &denial.what).or(self.cause.as_ref());
        let mut outcome = self.outcome.clone();
        outcome.extend(self.mark.iter().map(|mark| format!(" ({mark})")));
        outcome.extend(why.and_then(|why| why.lines().next()).map(|why| format!(": {why}")));
        [
            self.id.clone(),
            self.started[.."2027-01-04T15:00:00".len()].replace('T', " "),
            self.tool.clone().unwrap_or_else(|| "?".into()),
            self.caller.clone().unwrap_or_else(|| "-".into()),
            readable(Duration::from_secs_f64(self.duration_ms / 1e3)),
            outcome,
        ]
        .map(|cell| inert(&cell).into())
    }
}

#[derive(Serialize)]
struct Calls(Vec<Call>);

impl fmt::Display for Calls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return writeln!(f, "No such call is in the history.");
        }
        let header = ["ID", "STARTED (UTC)", "TOOL", "CALLER", "TOOK", "OUTCOME"].map(String::from);
        let rows: Vec<_> = [header].into_iter().chain(self.0.iter().map(Call::cells)).collect();
        let width = |at: usize| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0);
        let [tools, callers, times] = [2, 3, 4].map(width);
        rows.iter().try_for_each(|[id, started, tool, caller, took, outcome]| {
            writeln!(
                f,
                "{id:16}  {started:19}  {tool:tools$}  {caller:callers$}  {took:>times$}  {outcome}"
            )
        })
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Args { caller, tool, failed, since, until, limit, source, json } = args;
    let since = since.unwrap_or(0);
    let filter = Filter { caller, tool, failed, since, until, ..Filter::default() };
    let mut found = source.open()?.search(&filter, limit.saturating_add(1))?;
    let more = found.len() > limit;
    found.truncate(limit);
    report(&Calls(found.into_iter().map(Call::from).collect()), json)?;
    if more {
        notice(format!("note: these are the newest {limit}; --limit or --until shows more"));
    }
    Ok(ExitCode::SUCCESS)
}
