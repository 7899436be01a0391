//! The command line.

mod add;
mod approvals;
mod build;
mod call;
mod calls;
mod console;
mod demo;
mod dev;
mod grant;
mod import;
mod inspect;
mod list;
mod new;
mod output;
mod progress;
mod remove;
mod replay;
mod schema;
mod serve;
mod sync;
mod terminal;
mod tilde;
mod trace;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use belljar_telemetry::signals::on_signals;
use belljar_telemetry::terminal::{flush, notice};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tokio::runtime::Builder;
use tokio::signal::unix::SignalKind;
use tokio_util::sync::CancellationToken;

use self::output::print;
use crate::sandbox;
use crate::source::openapi;

/// An MCP server that runs each tool as a sandboxed, traced WASI component
#[derive(Parser)]
#[command(
    name = "belljar",
    version,
    after_help = "\
Examples:
  belljar demo                             Watch an agent use three tools
  belljar new weather --lang rust          Write a tool
  belljar call weather_greet '{\"name\": \"Ada\"}' --trace
  belljar serve tools                      Serve a folder over stdio"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Serve(serve::Args),
    List(list::Args),
    Call(call::Args),
    Calls(calls::Args),
    Trace(trace::Args),
    Replay(replay::Args),
    /// Show tools, calls, traces and denials on a local web page
    Console(console::Args),
    /// List the writes that wait for an operator
    Approvals(approvals::Args),
    /// Let a held write be made, once
    Approve(approvals::DecideArgs),
    /// Refuse a held write
    Decline(approvals::DecideArgs),
    Demo(demo::Args),
    New(new::Args),
    Dev(dev::Args),
    Build(build::Args),
    Inspect(inspect::Args),
    Add(add::Args),
    Import(import::Args),
    Grant(grant::Args),
    Sync(sync::Args),
    Remove(remove::Args),
    Schema(schema::Args),
    /// Print shell completions
    #[command(
        after_help = "Examples:\n  belljar completions bash > ~/.local/share/bash-completion/completions/belljar"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
    #[command(name = sandbox::COMPILE_COMMAND, hide = true)]
    Compile(sandbox::CompileArgs),
    #[command(name = openapi::NARROW_COMMAND, hide = true)]
    Narrow,
}

#[derive(clap::Args)]
struct FolderArgs {
    /// The folder of components
    #[arg(default_value = "tools")]
    dir: PathBuf,
    /// Host-wide settings [default: DIR/belljar.toml]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
}

pub fn main() -> ExitCode {
    let matches = tilde::in_every_path(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let code = run(cli.command).unwrap_or_else(|error| {
        notice(format!("belljar: {error:#}"));
        ExitCode::FAILURE
    });
    flush();
    code
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Serve(args) => on_this_thread(serve::run(args)),
        Command::List(args) => on_this_thread(list::run(args)),
        Command::Call(args) => on_this_thread(call::run(args)),
        Command::Calls(args) => calls::run(args),
        Command::Trace(args) => trace::run(args),
        Command::Replay(args) => on_this_thread(replay::run(args)),
        Command::Console(args) => on_this_thread(console::run(args)),
        Command::Approvals(args) => on_this_thread(approvals::list(args)),
        Command::Approve(args) => on_this_thread(approvals::decide(args, true)),
        Command::Decline(args) => on_this_thread(approvals::decide(args, false)),
        Command::Demo(args) => demo::run(args),
        Command::New(args) => on_this_thread(new::run(args)),
        Command::Build(args) => on_this_thread(build::run(args)),
        Command::Dev(args) => on_this_thread(dev::run(args)),
        Command::Inspect(args) => on_this_thread(inspect::run(args)),
        Command::Add(args) => on_this_thread(add::run(args)),
        Command::Import(args) => on_this_thread(import::run(args)),
        Command::Grant(args) => grant::run(&args),
        Command::Sync(args) => on_this_thread(sync::run(args)),
        Command::Remove(args) => on_this_thread(remove::run(args)),
        Command::Schema(args) => schema::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "belljar", &mut script);
            print(&String::from_utf8(script)?).map(|()| ExitCode::SUCCESS)
        }
        Command::Narrow => openapi::narrow_standard_input().map(|()| ExitCode::SUCCESS),
        Command::Compile(args) => sandbox::compile_standard_input(args).map(|()| ExitCode::SUCCESS),
    }
}

fn on_this_thread(command: impl Future<Output = Result<ExitCode>>) -> Result<ExitCode> {
    let mut builder = Builder::new_current_thread();
    let runtime =
        builder.max_blocking_threads(sandbox::MAX_BLOCKING_THREADS).enable_all().build()?;
    let outcome = runtime.block_on(command);
    // A tool's file operation, or a read of the terminal, may never return.
    runtime.shutdown_background();
    outcome
}

/// Cancelled by SIGTERM or SIGINT.
fn stop_signal() -> CancellationToken {
    on_signals(&[SignalKind::terminate(), SignalKind::interrupt()])
}
