//! `belljar inspect`

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::output::report;
use super::progress::while_working;
use crate::catalog::{self, Pin};
use crate::install::npm::{self, Place};
use crate::install::openapi::ApiFile;
use crate::install::{Location, Review, ToolsFolder};

/// Show a component's tools, imports, digest and a starter manifest, without running any tool
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  belljar inspect weather.wasm
  belljar inspect weather.wasm --json | jq .imports
  belljar inspect weather.wasm --manifest")]
pub struct Args {
    /// A .wasm file, or an OpenAPI description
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
    let review = while_working("Compiling", review(&args.file, file.clone())).await;
    let review = review.with_context(|| format!("cannot inspect {file}"))?;
    if args.manifest {
        report(&review.manifest, false)?;
    } else {
        report(&review, args.json)?;
    }
    Ok(ExitCode::SUCCESS)
}

async fn review(path: &Path, shown: String) -> Result<Review> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let folder = ToolsFolder::at(path.parent().unwrap_or(path).into());
    let file = path.file_name().and_then(|name| folder.read(name.to_str()?));
    let is_description =
        |it: &OsStr| ["json", "yaml", "yml"].iter().any(|x| it.eq_ignore_ascii_case(x));
    if path.extension().is_some_and(is_description) {
        let api = ApiFile::read(file.context("it cannot be read")?)?;
        return Review::of_api(shown, &api, &api.stem(&Location::File(path.into()))?);
    }
    // Many npm servers start only under their manifest.
    if let Some((label, file)) = file.and_then(|file| Some((npm::label(&file)?, file))) {
        let started = Place { folder: &folder, stem: &stem.parse()? }.try_out(&file, &[]).await?;
        return Ok(Review::of_server(shown, label, started));
    }
    Ok(Review::new(shown, catalog::inspect(path, &stem, &Pin::default()).await?))
}
