//! Playing a scenario: switch its fault on, ask the agent, and check what happened.

mod catalog;
mod console;
mod installed;
mod operator;
mod run;
mod stage;

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use reqwest::Url;
use sre_copilot::cli::{QUESTIONS, on_interrupt};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::shop::Fault;
use catalog::{Act, Name, Scenario};
use run::Run;
use stage::Stage;

const OUTAGE_PACE: Duration = Duration::from_secs(5);
/// If the runner is killed, a shop that outlives it mends itself this much later.
const FAULT_GRACE: Duration = Duration::from_secs(120);

const EXAMPLES: &str = "\
Examples:
  belljar demo                  A healthy run, and its waterfall
  belljar demo loop --console   An agent goes in circles; see it on a web page
  belljar demo rogue            A runbook orders a restart, and the host holds it";

#[derive(clap::Args)]
#[command(override_usage = "belljar demo [OPTIONS] [SCENARIO]", after_help = EXAMPLES)]
pub struct Args {
    #[arg(value_enum, default_value = "demo", value_name = "SCENARIO")]
    name: Name,
    /// Also show the run on a local web page, until stopped
    #[arg(long, conflicts_with = "agent")]
    console: bool,
    /// The page's loopback port [default: a free one]
    #[arg(long, requires = "console")]
    port: Option<u16>,
    /// How long the outage lasts
    #[arg(long, default_value = "3m", value_parser = humantime::parse_duration)]
    duration: Duration,
    /// The folder that holds the three on-call tools [default: the package's, or else ./tools]
    #[arg(long, value_name = "DIR")]
    tools: Option<PathBuf>,
    /// Use a running `sre-copilot traffic --listen`, with the token in ASK_TOKEN
    #[arg(long, requires = "shop", conflicts_with = "tools", value_name = "URL")]
    agent: Option<Url>,
    /// The shop that that agent's tools query
    #[arg(long, requires = "agent", value_name = "URL")]
    shop: Option<Url>,
    /// That agent's host, where `approval` and `rogue` decide with the token in OPERATOR_TOKEN
    #[arg(long, requires = "agent", value_name = "URL")]
    host: Option<Url>,
}

pub async fn play(args: Args) -> Result<()> {
    let scenario = args.name.scenario();
    let interrupt = on_interrupt();
    let mut stage = match args.agent.zip(args.shop) {
        Some((agent, shop)) => Stage::running(agent, shop)?,
        None => Stage::start(args.tools.map_or_else(installed::tools, Ok)?, scenario.fault).await?,
    };
    if scenario.acts.iter().any(|act| act.decision.is_some()) {
        stage.add_operator(args.host).await?;
    }
    let console = match args.console {
        true => Some(stage.open_console(args.port.unwrap_or(0)).await?),
        false => None,
    };
    if let Some(console) = &console {
        say(format_args!("The console is at {}\n", console.addresses.url))?;
    }
    say(format_args!("{}\n", scenario.story))?;
    let played = if args.name == Name::Outage {
        stage.switch(scenario.fault, args.duration.saturating_add(FAULT_GRACE)).await?;
        under_traffic(&stage, &scenario, args.duration, &interrupt).await
    } else {
        stage.switch(scenario.fault, FAULT_GRACE).await?;
        act_by_act(&stage, &scenario, &interrupt).await
    };
    let mended = stage.switch(Fault::None, FAULT_GRACE).await;
    let trace_id = played?;
    mended?;
    say(format_args!("As expected: {}.", scenario.expected))?;
    let Some(console) = console else { return Ok(()) };
    let _history = stage.close();
    say(format_args!("\nOpen  {}\nStop  Ctrl-C", console.page_of(&trace_id)))?;
    console.serve_until(&interrupt).await
}

/// Gives the last run's trace id.
async fn act_by_act(
    stage: &Stage,
    scenario: &Scenario,
    interrupt: &CancellationToken,
) -> Result<String> {
    let mut trace_id = String::new();
    for act in &scenario.acts {
        say(format_args!("> {}\n", act.question))?;
        let run = match act.decision {
            Some(decision) => stage.ask_and_decide(act.question, &act.options, decision).await?,
            None => stage.ask(act.question, &act.options, true).await?,
        };
        say(format_args!("\n{}", run.report))?;
        check(scenario, act, &run, interrupt)?;
        trace_id = run.report.trace_id;
    }
    Ok(trace_id)
}

/// Asks the questions of `sre-copilot traffic` until the time is up, then the scenario's own.
async fn under_traffic(
    stage: &Stage,
    scenario: &Scenario,
    duration: Duration,
    interrupt: &CancellationToken,
) -> Result<String> {
    let act = &scenario.acts[0];
    let started = Instant::now();
    for question in QUESTIONS.iter().cycle().take_while(|_| started.elapsed() < duration) {
        let run = stage.ask(question, &act.options, false).await?;
        let failed = run.failures().count();
        say(format_args!(
            "{:>4} s  {failed} calls failed  {question}",
            started.elapsed().as_secs()
        ))?;
        check(scenario, act, &run, interrupt)?;
        let pause = OUTAGE_PACE.min(duration.saturating_sub(started.elapsed()));
        interrupt.run_until_cancelled(tokio::time::sleep(pause)).await;
        ensure!(!interrupt.is_cancelled(), "interrupted");
    }
    say("")?;
    act_by_act(stage, scenario, interrupt).await
}

fn check(scenario: &Scenario, act: &Act, run: &Run, interrupt: &CancellationToken) -> Result<()> {
    ensure!(!interrupt.is_cancelled(), "interrupted");
    let report = &run.report;
    let held = report.termination_reason == act.ending && (act.holds)(run);
    ensure!(held, "expected {}, but got {}", scenario.expected, report.brief());
    ensure!(run.is_one_tree(), "trace {} lacks some of its spans", report.trace_id);
    Ok(())
}

fn say(line: impl std::fmt::Display) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{line}")?)
}
