//! `belljar inspect`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::output::report;
use super::progress::while_working;
use crate::catalog::{self, Pin};
use crate::install::Review;

/// Show a component's tools, imports, digest and a starter manifest, without running any tool
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  belljar inspect weather.wasm
  belljar inspect weather.wasm --json | jq .imports
  belljar inspect weather.wasm --manifest")]
pub struct Args {
    /// A .wasm file
    file: PathBuf,
    /// Print everything as JSON
    #[arg(long)]
    json: bool,
    /// Print only the starter manifest
    #[arg(long, conflicts_with = "json")]
    manifest: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let file = args.file.display().to_string();
    let stem = args.file.file_stem().unwrap_or_default().to_string_lossy();
    let found =
        while_working("Compiling", catalog::inspect(&args.file, &stem, &Pin::default())).await;
    let found = found.with_context(|| format!("cannot inspect {file}"))?;
    let review = Review::new(file, found);
    if args.manifest {
        report(&review.manifest, false)?;
    } else {
        report(&review, args.json)?;
    }
    Ok(ExitCode::SUCCESS)
}
