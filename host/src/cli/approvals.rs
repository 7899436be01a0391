//! `belljar approvals`, `approve` and `decline`

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use belljar_telemetry::terminal::{inert, inert_lines};
use serde::Serialize;
use url::Url;

use super::output::report;
use crate::approval::{Hosts, Pending};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  belljar approvals
  belljar approve 3fa85f6457174562
  BELLJAR_TOKEN=… belljar decline 3fa85f6457174562 --url https://mcp.example.com")]
pub struct Args {
    /// Only the hosts of this tools folder [default: all of this user's]
    #[arg(long, conflicts_with = "url")]
    dir: Option<PathBuf>,
    /// A shared host; an approver's token comes from BELLJAR_TOKEN
    #[arg(long)]
    url: Option<Url>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct DecideArgs {
    /// As `belljar approvals` shows it
    id: String,
    #[command(flatten)]
    hosts: Args,
}

impl Args {
    fn hosts(&self) -> Result<Hosts> {
        let Some(url) = &self.url else { return Hosts::of_user(self.dir.as_deref()) };
        let token =
            std::env::var("BELLJAR_TOKEN").context("set BELLJAR_TOKEN to an approver's token")?;
        Hosts::at(url, token.trim().into())
    }
}

pub async fn list(args: Args) -> Result<ExitCode> {
    report(&Waiting(args.hosts()?.pending().await?), args.json)?;
    Ok(ExitCode::SUCCESS)
}

pub async fn decide(args: DecideArgs, approve: bool) -> Result<ExitCode> {
    let write = args.hosts.hosts()?.decide(args.id.trim(), approve).await?;
    let decision = if approve { "approved" } else { "declined" };
    report(&Decided { decision, write }, args.hosts.json)?;
    Ok(ExitCode::SUCCESS)
}

#[derive(Serialize)]
struct Waiting(Vec<Pending>);

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return writeln!(f, "Nothing is waiting for approval.");
        }
        for Pending { id, caller, tool, details, expires, .. } in &self.0 {
            let caller = caller.as_deref().unwrap_or("a client");
            writeln!(
                f,
                "{}",
                inert(&format!("{id}  {tool}, called by {caller}; expires {expires}"))
            )?;
            // Marked, so that a body cannot pass for another entry.
            inert_lines(details).lines().try_for_each(|line| writeln!(f, "  | {line}"))?;
            writeln!(f)?;
        }
        writeln!(f, "Decide with `belljar approve ID` or `belljar decline ID`.")
    }
}

#[derive(Serialize)]
struct Decided {
    decision: &'static str,
    #[serde(flatten)]
    write: Pending,
}

impl fmt::Display for Decided {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", self.decision, inert(&self.write.summary))
    }
}
