//! `belljar schema`

use std::process::ExitCode;

use anyhow::Result;
use schemars::generate::SchemaSettings;

use super::output::print;
use crate::catalog::Manifest;
use crate::settings;

/// Print the JSON Schema of a manifest or of the settings, for editors
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  belljar schema manifest > manifest.schema.json
Then begin a manifest with:  #:schema ./manifest.schema.json")]
pub struct Args {
    file: File,
}

#[derive(Clone, clap::ValueEnum)]
enum File {
    Manifest,
    Settings,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    // TOML editors know this draft best.
    let generator = SchemaSettings::draft07().into_generator();
    let schema = match args.file {
        File::Manifest => generator.into_root_schema_for::<Manifest>(),
        File::Settings => generator.into_root_schema_for::<settings::File>(),
    };
    print(&(serde_json::to_string_pretty(&schema)? + "\n"))?;
    Ok(ExitCode::SUCCESS)
}
