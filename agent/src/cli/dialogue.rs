//! What `ask` and `chat` share: a session with a person in it, and a conversation that is kept.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use belljar_telemetry::{Options, terminal};
use clap::Args;
use tokio_util::sync::CancellationToken;

use super::print;
use super::session::{Session, SessionArgs};
use crate::memory::{Memory, Shelf, Slot};
use crate::person::Person;
use crate::report::Report;
use crate::tap::Tap;

#[derive(Args)]
pub struct DialogueArgs {
    /// Draw each run's waterfall, with the spans of the servers that it started
    #[arg(long)]
    trace: bool,
    /// Do not show steps on stderr as they happen
    #[arg(long, short)]
    quiet: bool,
    /// Ask nothing on the terminal, so that held writes wait for an operator
    #[arg(long)]
    no_input: bool,
    /// How long the conversation can be continued; 0s stores nothing
    #[arg(long, env = "AGENT_KEEP", default_value = "24h", value_name = "DURATION")]
    #[arg(value_parser = humantime::parse_duration)]
    keep: Duration,
    #[command(flatten)]
    session: SessionArgs,
}

pub struct Dialogue<'a> {
    args: &'a DialogueArgs,
    pub session: Session,
    pub memory: Memory,
    shelf: Shelf,
    slot: Slot,
}

impl<'a> Dialogue<'a> {
    /// Goes on with the latest conversation of `follows`, if that names any.
    pub async fn open(args: &'a DialogueArgs, slot: Slot, follows: &[Slot]) -> Result<Self> {
        let shelf = Shelf::open(args.keep);
        let memory = if follows.is_empty() { Memory::default() } else { shelf.latest(follows)? };
        let tap = if args.trace { Some(Tap::start(crate::NAME).await?) } else { None };
        let person = Person::at_terminal().filter(|_| !args.no_input).map(Arc::new);
        let mut session = Session::new(&args.session, tap, person, Options::default())?;
        session.agent.show_steps = !args.quiet;
        Ok(Self { args, session, memory, shelf, slot })
    }

    /// Starts the servers, and counts the tools that the model will be offered.
    pub async fn check(&self, interrupt: &CancellationToken) -> Result<usize> {
        let tools = self.session.tools(interrupt).await?;
        Ok(self.session.agent.offer(&tools, &self.args.session.options)?.len())
    }

    pub async fn ask(&mut self, question: &str, interrupt: &CancellationToken) -> Result<Report> {
        let options = &self.args.session.options;
        let report = self.session.ask(question, options, Some(&mut self.memory), interrupt).await?;
        if let Err(error) = self.shelf.save(self.slot, &self.memory, &self.session.agent.redactor) {
            terminal::notice(format!(
                "warning: cannot store the conversation ({error:#}); set BELLJAR_STATE_DIR, or AGENT_KEEP=0s"
            ));
        }
        Ok(report)
    }

    pub fn print(&self, mut report: Report, json: bool) -> Result<()> {
        report.waterfall = self.session.tap.as_ref().map(|tap| tap.waterfall(&report.trace_id));
        if json {
            return print(serde_json::to_string_pretty(&report)? + "\n");
        }
        let gap = if self.args.quiet && !report.echoed { "" } else { "\n" };
        print(format_args!("{gap}{report}"))
    }
}
