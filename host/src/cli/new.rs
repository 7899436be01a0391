//! `belljar new`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::output::report;
use crate::scaffold::{Language, Project};

/// Write a small tool project, with a span, an HTTP call, tests and a manifest
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  belljar new weather
  belljar new weather --lang python")]
pub struct Args {
    /// The project's folder, which must not exist, and its component's name
    name: String,
    /// The language to write it in
    #[arg(long, value_enum, default_value = "rust")]
    lang: Language,
    /// The tools folder that the printed commands lead to [default: tools]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Write the project even if this machine lacks the programs that build it
    #[arg(long)]
    no_check: bool,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let project = Project::new(&args.name, args.lang, args.dir.as_deref())?;
    if !args.no_check {
        args.lang.check_toolchain()?;
    }
    project.write()?;
    report(&project, args.json)?;
    Ok(ExitCode::SUCCESS)
}
