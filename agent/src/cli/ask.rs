//! `sre-copilot ask`.

use std::process::ExitCode;

use anyhow::Result;
use belljar_telemetry::Options;
use clap::Args;

use super::print;
use super::session::{Session, SessionArgs};
use crate::report::Termination;
use crate::tap::Tap;

/// 2 is a wrong command line.
const STOPPED: u8 = 3;

#[derive(Args)]
pub struct Ask {
    /// What to find out. The mock model also takes `call TOOL {json}`
    question: String,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Draw the run's waterfall, with the spans of the servers that it started
    #[arg(long)]
    trace: bool,
    /// Do not show steps on stderr as they happen
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    session: SessionArgs,
}

impl Ask {
    pub async fn run(self) -> Result<ExitCode> {
        let tap = if self.trace { Some(Tap::start(crate::NAME).await?) } else { None };
        let mut session = Session::new(&self.session, tap, Options::default())?;
        session.agent.show_steps = !self.quiet;
        let report = session.ask(&self.question, &self.session.options).await;
        session.close().await;

        let mut report = report?;
        report.waterfall = session.tap.as_ref().map(|tap| tap.waterfall(&report.trace_id));
        if self.json {
            print(serde_json::to_string_pretty(&report)? + "\n")?;
        } else {
            print(format_args!("{}{report}", if self.quiet { "" } else { "\n" }))?;
        }
        Ok(match report.termination_reason {
            Termination::Completed => ExitCode::SUCCESS,
            Termination::Error => ExitCode::FAILURE,
            _ => ExitCode::from(STOPPED),
        })
    }
}
