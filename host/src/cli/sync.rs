//! `belljar sync`

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use belljar_npm::Spec;
use belljar_telemetry::terminal::inert;
use serde::Serialize;

use super::output::report;
use super::progress::while_working;
use crate::catalog::Pin;
use crate::install::npm::{self, Place};
use crate::install::openapi::{self, ApiFile};
use crate::install::{ComponentFile, Location, Stem, ToolsFolder};

/// Fetch the components that the folder's manifests pin, so that a team commits only manifests
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  belljar sync
  belljar sync --dir /srv/tools --json")]
pub struct Args {
    /// The tools folder
    #[arg(long, default_value = "tools")]
    dir: PathBuf,
    /// The same, as `serve` and `list` take it
    #[arg(value_name = "DIR", conflicts_with = "dir")]
    folder: Option<PathBuf>,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let folder = ToolsFolder::at(args.folder.unwrap_or(args.dir));
    let mut components = Vec::new();
    for name in folder.manifests()? {
        let failed = |error| Status::Failed { error: format!("{error:#}") };
        let status = sync(&folder, &name).await.unwrap_or_else(failed);
        components.push(Entry { name, status });
    }
    let failed = components.iter().filter(|it| matches!(it.status, Status::Failed { .. })).count();
    report(&Synced { components }, args.json)?;
    ensure!(failed == 0, "{failed} of the folder's components could not be synced");
    Ok(ExitCode::SUCCESS)
}

async fn sync(folder: &ToolsFolder, stem: &Stem) -> Result<Status> {
    let keys = folder.pin(stem)?.unwrap_or_default();
    let Pin { source: Some(source), sha256, .. } = &keys else { return Ok(Status::Skipped) };
    if let Some(spec) = Spec::parse(source) {
        return build(Place { folder, stem }, &spec?, &keys).await;
    }
    let pin =
        sha256.as_ref().context("its manifest has no sha256; pin one with `belljar add SOURCE`")?;
    let mut installed = folder.files(stem).into_iter().filter_map(|name| folder.read(&name));
    if installed.any(|file| file.matches(pin)) {
        return Ok(Status::Current);
    }
    // Never shown: it has been expanded, and may hold a secret.
    let description = source.strip_prefix(openapi::SCHEME);
    let source = Location::parse(description.unwrap_or(source), folder.path())?;
    let (component, _) = source.fetch(None).await.context("cannot fetch its source")?;
    ensure!(
        component.matches(pin),
        "its source has sha256 {}, but the manifest pins {pin}; review and accept the new bytes \
         with `belljar add`",
        component.digest
    );
    if description.is_some() {
        let description = ApiFile::read(component)?;
        folder.restore(&description.name(stem), &description.file)?;
    } else {
        while_working(&format!("Compiling {stem}"), component.validate(stem, &keys)).await?;
        folder.restore(&stem.component_file(), &component)?;
    }
    Ok(Status::Fetched)
}

async fn build(place: Place<'_>, source: &Spec, keys: &Pin) -> Result<Status> {
    let lock = place.lock_for(source)?;
    if place.built_from(&lock).is_some() {
        return Ok(Status::Current);
    }
    ensure!(
        keys.sha256.is_none(),
        "no two builds have the same sha256; remove it from its manifest"
    );
    let built = async {
        let file = ComponentFile::new(npm::workshop()?.build(&lock).await?);
        place.try_out(&file, &[]).await?;
        place.folder.restore(&place.stem.component_file(), &file)
    };
    while_working(&format!("Building {}", place.stem), built).await?;
    Ok(Status::Fetched)
}

#[derive(Serialize)]
struct Synced {
    components: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    name: Stem,
    #[serde(flatten)]
    status: Status,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "lowercase")]
enum Status {
    Fetched,
    Current,
    Skipped,
    Failed { error: String },
}

impl fmt::Display for Synced {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.components.is_empty() {
            writeln!(f, "The folder has no manifests. `belljar add` writes them.")?;
        }
        self.components.iter().try_for_each(|Entry { name, status }| match status {
            Status::Fetched => writeln!(f, "fetched  {name}"),
            Status::Current => writeln!(f, "current  {name}"),
            Status::Skipped => writeln!(f, "skipped  {name}: its manifest names no source"),
            Status::Failed { error } => writeln!(f, "failed   {name}: {}", inert(error)),
        })
    }
}
