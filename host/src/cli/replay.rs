//! `belljar replay`, and the same for new code that `add` is about to install.

use std::io::{Write, stderr};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use belljar_history::{Filter, Reader};
use belljar_telemetry::terminal::inert;

use super::calls::{Source, checked_id};
use super::output::report;
use super::progress::while_working;
use crate::history::place_of;
use crate::replay::{HOSTILE, Recorded, Stage};

/// How many of a component's latest recordings an upgrade is tried on.
const TRIED: usize = 20;

/// Run a recorded call again, offline; exit 1 unless it does the same
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  belljar replay 9c41d2e07ab35f10
  belljar replay 9c41d2 --with target/wasm32-wasip2/release/weather.wasm")]
pub struct Args {
    /// A call's id, or its first six digits or more
    id: String,
    /// Run this component or API description in place of the recorded one
    #[arg(long, value_name = "FILE")]
    with: Option<PathBuf>,
    #[command(flatten)]
    source: Source,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let reader = args.source.open()?;
    let recorded = Recorded::of(&reader, Recorded::call(&reader, checked_id(&args.id)?)?.entry)?;
    let code = match &args.with {
        Some(file) => {
            std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?
        }
        None => recorded.code(&reader)?,
    };
    drop(reader);
    let outcome = while_working("Replaying", recorded.replay(&mut Stage::new(&code)?)).await?;
    report(&outcome, args.json)?;
    Ok(if outcome.same { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Says on stderr what `code` does differently in the latest recorded calls of `stem`. A replay
/// that cannot be made is reported too, and does not stand in the way.
pub async fn try_upgrade(folder: &Path, stem: &str, code: &[u8]) -> Result<()> {
    let mut lines = Vec::new();
    if let Err(error) = compare(folder, stem, code, &mut lines).await {
        lines.push(format!(
            "Its recorded calls could not be replayed: {}",
            inert(&format!("{error:#}"))
        ));
    }
    Ok(lines.iter().try_for_each(|line| writeln!(stderr(), "{line}"))?)
}

async fn compare(folder: &Path, stem: &str, code: &[u8], lines: &mut Vec<String>) -> Result<()> {
    let reader = Reader::open(&[place_of(folder)]);
    let found =
        reader.search(&Filter { recorded_of: Some(stem.into()), ..Filter::default() }, TRIED)?;
    let all = found.into_iter().map(|it| Recorded::of(&reader, it.entry));
    let mut all = all.collect::<Result<Vec<_>>>()?;
    drop(reader);
    let count = all.len();
    all.retain(|it| it.recording.is_complete && it.recording.ending.is_some());
    if let skipped @ 1.. = count - all.len() {
        lines.push(format!(
            "Not tried: {skipped} of the latest {count} recordings, as incomplete or without a result."
        ));
    }
    if all.is_empty() {
        return Ok(());
    }
    let (mut stage, mut same) = (Stage::new(code)?.without_mounts(), 0);
    for recorded in &all {
        let outcome = while_working("Replaying", recorded.replay(&mut stage)).await?;
        same += usize::from(outcome.same);
        if !outcome.same {
            lines.push(format!(
                "The recorded call {} of {} went differently.",
                outcome.id,
                inert(&outcome.tool)
            ));
            let caveats = outcome.caveats.iter().map(|it| format!("Note: {it}"));
            let details = outcome.differences.iter().cloned().chain(caveats);
            lines.extend(details.map(|it| format!("  {}", it.replace('\n', "\n  "))));
        }
    }
    lines.push(format!("{same} of {} recorded calls went the same with the new code.", all.len()));
    lines.extend((same == all.len()).then(|| HOSTILE.into()));
    Ok(())
}
