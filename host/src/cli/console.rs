//! `belljar console`: the web page, until stopped.

use std::process::ExitCode;

use anyhow::Result;

use super::output::print;
use super::{FolderArgs, stop_signal};
use crate::console::Console;
use crate::invoke::{Host, Start};

const EXAMPLES: &str = "\
Examples:
  belljar console                    Try the tools in ./tools
  belljar console ~/tools --port 0   Another folder, on any free port

To see an agent's runs in it:
  OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:4319 sre-copilot ask 'Why is checkout slow?'";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    folder: FolderArgs,
    /// The loopback port for the page and for OTLP; 0 takes a free one
    #[arg(long, default_value_t = 4319)]
    port: u16,
    /// Print the addresses as one line of JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let FolderArgs { dir, settings } = args.folder;
    let stop = stop_signal();
    let console = Console::bind(args.port).await?;
    let folder = std::path::absolute(&dir)?;
    let start = Start { dir, settings, watch: true, shows_history: true, ..Start::default() };
    let host = Host::start(start)?;

    print(&console.addresses(args.json))?;

    let served = stop.run_until_cancelled(console.serve(host.clone(), folder)).await;
    host.shutdown().await;
    served.transpose()?;
    Ok(ExitCode::SUCCESS)
}
