//! `belljar remove`

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use belljar_telemetry::terminal::inert;
use serde::Serialize;

use super::output::{confirm, report};
use crate::install::{Stem, ToolsFolder};
use crate::sandbox::Store;

/// Uninstall a component; its store is set aside, and an edited manifest goes only if you agree
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  belljar remove weather
  belljar remove weather --dir /srv/tools --yes")]
pub struct Args {
    /// The component's file name, with or without .wasm
    name: String,
    /// The tools folder
    #[arg(long, default_value = "tools")]
    dir: PathBuf,
    /// Delete an edited manifest without asking
    #[arg(long, short)]
    yes: bool,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let stem: Stem = args.name.parse()?;
    let folder = ToolsFolder::at(args.dir);
    let shown = |path: PathBuf| path.display().to_string();
    let files = folder.files(&stem);
    let manifest = folder.manifest_path(&stem).map(shown);
    ensure!(
        !files.is_empty() || manifest.is_some(),
        "{} has no component named {stem}; `belljar list` shows what it has",
        folder.path().display()
    );
    let keep_manifest = folder.has_edited_manifest(&stem)
        && !args.yes
        && !confirm(&format!("{} was edited. Delete it too?", stem.manifest_file()))?;

    // The component goes first, or a running host would serve it without its limits.
    let mut outcome = Removed::default();
    for name in files {
        folder.delete(&name)?;
        outcome.removed.push(shown(folder.path().join(name)));
    }
    // The data is not lost, and the next tool of this name does not get it.
    let store = Store::of(folder.path(), stem.as_str());
    if let Some(aside) = store.set_aside()? {
        outcome.store = Some(Moved { from: shown(store.folder()?.into()), to: shown(aside) });
    }
    if keep_manifest {
        outcome.kept = manifest;
    } else if let Some(path) = manifest {
        folder.delete(&stem.manifest_file())?;
        outcome.removed.push(path);
    }
    report(&outcome, args.json)?;
    Ok(ExitCode::SUCCESS)
}

#[derive(Default, Serialize)]
struct Removed {
    removed: Vec<String>,
    kept: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    store: Option<Moved>,
}

#[derive(Serialize)]
struct Moved {
    from: String,
    to: String,
}

impl fmt::Display for Removed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for path in &self.removed {
            writeln!(f, "Removed {}", inert(path))?;
        }
        if let Some(path) = &self.kept {
            writeln!(f, "Kept {}, which was edited. Pass --yes to delete it.", inert(path))?;
        }
        if let Some(Moved { from, to }) = &self.store {
            writeln!(f, "Its store is now in {}", inert(to))?;
            writeln!(f, "Delete that folder, or to use it again, move it back to {}", inert(from))?;
        }
        Ok(())
    }
}
