//! `belljar calls`

mod listing;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, bail, ensure};
use belljar_history::{Filter, Reader};
use belljar_telemetry::terminal::notice;

use self::listing::{Call, Calls};
use super::output::report;
use crate::history;
use crate::replay::Recorded;

const MIN_DIGITS: usize = 6;

/// List past calls, newest first
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  belljar calls
  belljar calls --caller bob --failed --since 1d
  belljar calls --tool query_metrics --dir tools --json
  belljar calls 9c41d2")]
pub struct Args {
    /// Only this call, with its exchanges if it was recorded
    #[arg(conflicts_with_all = ["caller", "tool", "failed", "since", "until", "limit"])]
    id: Option<String>,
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

pub fn checked_id(id: &str) -> Result<&str> {
    let id = id.trim();
    ensure!(
        (MIN_DIGITS..=32).contains(&id.len()) && id.bytes().all(|it| it.is_ascii_hexdigit()),
        "an id is {MIN_DIGITS} to 32 hexadecimal digits; `belljar calls` lists what is kept"
    );
    Ok(id)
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

fn one(reader: &Reader, id: &str) -> Result<Call> {
    let found = Recorded::call(reader, checked_id(id)?)?;
    let recorded = found.entry.labels.recorded.then(|| Recorded::of(reader, found.entry.clone()));
    let mut call = Call::from(found);
    call.recording = recorded.transpose()?.map(|it| it.recording);
    Ok(call)
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Args { id, caller, tool, failed, since, until, limit, source, json } = args;
    if let Some(id) = id {
        report(&Calls(vec![one(&source.open()?, &id)?]), json)?;
        return Ok(ExitCode::SUCCESS);
    }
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
