//! `belljar list`

use std::fmt;
use std::process::ExitCode;

use anyhow::Result;
use belljar_telemetry::redact::clip;
use belljar_telemetry::terminal::inert;
use serde::Serialize;

use super::FolderArgs;
use super::output::report;
use super::progress::while_working;
use crate::catalog::{Phase, Report, Status};
use crate::invoke::{Host, Start};

const SUMMARY_CHARS: usize = 100;

/// Show a folder's tools, grants, callers and load errors; exit 1 if a component failed
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  belljar list
  belljar list ~/tools --json")]
pub struct Args {
    #[command(flatten)]
    folder: FolderArgs,
    /// Print JSON, with each tool's schemas
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let FolderArgs { dir, settings } = args.folder;
    let host = Host::start(Start { dir, settings, ..Start::default() })?;
    let listing = Listing(while_working("Compiling", host.catalog().ready()).await.report());
    report(&listing, args.json)?;
    let failed = listing.0.components.iter().any(|status| status.error.is_some());
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

#[derive(Serialize)]
struct Listing(Report);

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.components.is_empty() {
            writeln!(
                f,
                "No components. Copy a .wasm here, or see `belljar add` and `belljar sync`."
            )?;
        }
        self.0.components.iter().try_for_each(|status| describe(f, status))?;
        for caller in &self.0.callers {
            writeln!(f, "caller {}", inert(&caller.name))?;
            writeln!(f, "  {:<8} {}", "tools", inert(&caller.tools.join(", ")))?;
            let roles = [(caller.read_only, "read-only"), (caller.approver, "an approver")];
            roles
                .iter()
                .filter(|it| it.0)
                .try_for_each(|it| writeln!(f, "  {:<8} {}", "is", it.1))?;
            caller.rate.iter().try_for_each(|rate| writeln!(f, "  {:<8} {rate}", "rate"))?;
        }
        self.0.warnings.iter().try_for_each(|warning| writeln!(f, "warning: {}", inert(warning)))
    }
}

fn describe(f: &mut fmt::Formatter<'_>, status: &Status) -> fmt::Result {
    let state = if status.state == Phase::Serving { "" } else { " (not serving)" };
    writeln!(f, "{}{state}", inert(&status.file))?;
    let mut line = |label: &str, text: &str| writeln!(f, "  {label:<8} {}", inert(text));
    if !status.sandboxed {
        line("runs", "elsewhere, not sandboxed: Belljar cannot see what its tools do")?;
    }
    for tool in &status.tools {
        let summary = tool.description.as_deref().and_then(|text| text.lines().next());
        line(
            "tool",
            format!("{}  {}", tool.name, clip(summary.unwrap_or_default(), SUMMARY_CHARS))
                .trim_end(),
        )?;
    }
    status.grants.iter().try_for_each(|grant| line("grant", grant))?;
    if status.grants.is_empty() && status.state == Phase::Serving {
        line("grant", "nothing")?;
    }
    status.limits.iter().try_for_each(|limits| line("limits", limits))?;
    status.warnings.iter().try_for_each(|warning| line("warning", warning))?;
    status.error.iter().try_for_each(|error| line("error", error))
}
