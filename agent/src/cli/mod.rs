//! The command line.

mod ask;
mod chat;
mod dialogue;
mod feedback;
mod listener;
mod session;
mod traffic;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use belljar_telemetry::terminal;
use clap::{Arg, CommandFactory, FromArgMatches, Parser, Subcommand};

pub use session::on_interrupt;
pub use traffic::QUESTIONS;

/// An on-call agent that calls MCP tools. Every run is one trace.
///
/// Settings come from flags, then the environment, then ./.env.
#[derive(Parser)]
#[command(name = crate::NAME, version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Answer one question. Exits with 0 if it did, 3 if a guardrail stopped it, 1 on an error
    Ask(ask::Ask),
    /// Answer one question after another, each with the earlier ones in mind
    Chat(chat::Chat),
    /// Ask varied questions until stopped
    Traffic(traffic::Traffic),
    /// Attach a score to a run's trace
    Feedback(feedback::Feedback),
}

pub fn main() -> ExitCode {
    let code = run().unwrap_or_else(|error| {
        terminal::notice(format!("error: {error:#}"));
        ExitCode::FAILURE
    });
    terminal::flush();
    code
}

fn run() -> Result<ExitCode> {
    // This sets variables, so it comes before any thread.
    load_dot_env().context("cannot use .env")?;
    let parser = Cli::command().mut_subcommands(|command| command.mut_args(without_blank_variable));
    let command = Cli::from_arg_matches(&parser.get_matches())?.command;
    tokio::runtime::Runtime::new()?.block_on(async {
        match command {
            Command::Ask(ask) => ask.run().await,
            Command::Chat(chat) => chat.run().await.map(|()| ExitCode::SUCCESS),
            Command::Traffic(traffic) => traffic.run().await.map(|()| ExitCode::SUCCESS),
            Command::Feedback(feedback) => feedback.run().map(|()| ExitCode::SUCCESS),
        }
    })
}

fn load_dot_env() -> Result<()> {
    let bytes = match std::fs::read(".env") {
        // A Python environment is often a folder of that name.
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::IsADirectory) => {
            return Ok(());
        }
        bytes => bytes?,
    };
    let text = crate::text::decode(&bytes)?;
    // The parser's own message quotes the line, which may hold a key.
    dotenvy::from_read(text.as_bytes()).map_err(|_| {
        anyhow!(
            "a line is not NAME=value; put single quotes around a value that has spaces, `$` or \
             `\\`, and double quotes around one that has `'`"
        )
    })?;
    text.lines().position(names_unset_variable).map_or(Ok(()), |index| {
        let line = index + 1;
        Err(anyhow!(
            "line {line} has a `$` that names no variable; put single quotes around the value"
        ))
    })
}

/// The parser would drop such a name without a word, and so cut a key such as `pa$word`.
fn names_unset_variable(line: &str) -> bool {
    let uncommented = line.split(" #").next().filter(|it| !it.trim_start().starts_with('#'));
    let value = uncommented.and_then(|it| Some(it.split_once('=')?.1.trim_start()));
    value.filter(|value| !value.starts_with('\'')).is_some_and(|value| {
        value.replace("\\$", "").split('$').skip(1).any(|rest| {
            let name = rest.split(|it: char| !it.is_alphanumeric()).next().unwrap_or_default();
            !rest.starts_with('{') && (name.is_empty() || std::env::var_os(name).is_none())
        })
    })
}

/// `NAME=` in .env means "not set", but clap would take it as a value.
fn without_blank_variable(arg: Arg) -> Arg {
    let value = arg.get_env().and_then(std::env::var_os);
    let is_blank = value.is_some_and(|value| value.as_encoded_bytes().trim_ascii().is_empty());
    // Ignoring a blank allow-list would allow every tool.
    if is_blank && arg.get_id() != "allow" { arg.env(None) } else { arg }
}

/// Writes to stdout, after whatever is waiting for stderr.
fn print(text: impl std::fmt::Display) -> Result<()> {
    terminal::flush();
    Ok(write!(std::io::stdout(), "{text}")?)
}
