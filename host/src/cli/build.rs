//! `belljar build`

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::output::report;
use super::progress::while_working;
use crate::config::Size;
use crate::install::npm::workshop;
use crate::install::{ComponentFile, ToolsFolder};
use crate::source::npm::project;

/// Make a component of the TypeScript project in this folder, as its `npm run build` does
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  belljar build tools.ts --output weather.wasm")]
pub struct Args {
    /// The file that exports the tools
    entry: PathBuf,
    /// The component to write
    #[arg(short, long, value_name = "FILE.wasm")]
    output: PathBuf,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Built {
    file: String,
    size: u64,
    sha256: String,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let built = while_working("Building", build(&args)).await;
    report(&built.with_context(|| format!("cannot build {}", args.entry.display()))?, args.json)?;
    Ok(ExitCode::SUCCESS)
}

async fn build(Args { entry, output, .. }: &Args) -> Result<Built> {
    ensure!(entry.is_file(), "it is not a file; `belljar new NAME --lang js` writes a project");
    let place = std::path::absolute(output)?;
    let name = place.file_name().and_then(|it| it.to_str()).filter(|it| it.ends_with(".wasm"));
    let (folder, name) = place.parent().zip(name).context("--output must name a .wasm file")?;
    ensure!(folder.is_dir(), "the folder {} does not exist; make it first", folder.display());

    let (engine, script) = workshop()?.bundle_project(entry).await?;
    let file = ComponentFile::new(project::snapshot(engine, script).await?);
    // It appears whole or not at all, since a host may be watching.
    ToolsFolder::at(folder.into()).restore(name, &file)?;
    let size = file.bytes.len() as u64;
    Ok(Built { file: output.display().to_string(), size, sha256: file.digest })
}

impl fmt::Display for Built {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "Built {} ({}).", self.file, Size(self.size))
    }
}
