//! `belljar dev`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use belljar_telemetry::signals::on_signals;
use belljar_telemetry::terminal::notice;
use serde_json::json;
use tokio::signal::unix::SignalKind;

use super::output::print;
use crate::console::{Build, Console};
use crate::dev::{self, Project};
use crate::install::ToolsFolder;
use crate::invoke::{Host, Start};
use crate::sandbox;

/// Rebuild a tool project on each save, and serve it on the console
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  belljar dev weather                 Each good build goes into ./tools
  belljar dev weather --dir ~/tools   Or into the folder that your client is served")]
pub struct Args {
    /// A folder that `belljar new` wrote. Its build runs outside the sandbox
    #[arg(default_value = ".")]
    project: PathBuf,
    /// The tools folder, which is made if need be
    #[arg(long, default_value = "tools")]
    dir: PathBuf,
    /// The loopback port for the page and for OTLP; 0 takes a free one
    #[arg(long, default_value_t = 4319)]
    port: u16,
    /// Print the addresses, and then each step of each build, as lines of JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(Args { project, dir, port, json }: Args) -> Result<ExitCode> {
    // The build has a process group of its own, which the terminal's signals do not reach.
    let stop = on_signals(&[
        SignalKind::terminate(),
        SignalKind::interrupt(),
        SignalKind::hangup(),
        SignalKind::quit(),
    ]);
    sandbox::end_compiles_with_host();
    let project = Project::open(&project)?;
    let console = Console::bind(port).await?;
    std::fs::create_dir_all(&dir).with_context(|| format!("cannot make {}", dir.display()))?;
    ensure!(
        dir.canonicalize()? != project.folder.canonicalize()?,
        "the project cannot be its own tools folder; pass another --dir"
    );
    let (tools, folder) = (ToolsFolder::at(dir.clone()), std::path::absolute(&dir)?);
    let host = Host::start(Start { dir, watch: true, shows_history: true, ..Start::default() })?;
    print(&console.addresses(json))?;
    notice(format!("each good build goes into {}", folder.display()));

    let page = console.build();
    let report = |build: Build| {
        notice(build.to_string());
        let line = json.then(|| format!("{}\n", json!(build)));
        page.send_replace(Some(build));
        line.map(|line| print(&line));
    };
    let ended = tokio::select! {
        served = console.serve(host.clone(), folder) => served,
        followed = dev::follow(&project, &tools, &stop, report) => followed,
    };
    host.shutdown().await;
    ended.map(|()| ExitCode::SUCCESS)
}
