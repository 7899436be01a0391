//! `belljar import`

mod report;

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};

use anyhow::{Context, Result, bail};
use belljar_telemetry::redact::Redactor;
use serde::Deserialize;

use self::report::{Imported, Outcome, Server, command};
use super::output::report;
use super::progress::while_working;
use crate::config::read_text;
use crate::install::ToolsFolder;
use crate::install::import::{ClientFile, Move, Origin, Stays, Variables};

/// Move a client's MCP servers behind Belljar; the client's file is only read
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  belljar import ~/.cursor/mcp.json
  belljar import .vscode/mcp.json --dir ~/tools")]
pub struct Args {
    /// The file of Claude Desktop, Claude Code, Cursor or VS Code that lists the servers
    file: PathBuf,
    /// The tools folder, which is made if need be
    #[arg(long, default_value = "tools")]
    dir: PathBuf,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
}

/// What `belljar add --json` prints, in part.
#[derive(Deserialize)]
struct Added {
    tools: Vec<String>,
    notes: Vec<String>,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let file = ClientFile::read(&args.file)
        .with_context(|| format!("cannot import {}", args.file.display()))?;
    let folder = ToolsFolder::at(args.dir.clone());
    let (mut variables, mut servers, mut stems) =
        (Variables::default(), Vec::new(), HashSet::new());
    for (name, entry) in &file.servers {
        let outcome = match Move::of(name, entry, &file.workspace, &mut variables) {
            Ok(moving) => {
                let is_first = stems.insert(moving.stem.as_str().to_lowercase());
                while_working(
                    &format!("Adding {}", moving.stem),
                    settle(&folder, moving, is_first, &variables),
                )
                .await
            }
            Err(stays) => Outcome::Stays(stays),
        };
        servers.push(Server { name: name.clone(), outcome });
    }
    let failed = servers.iter().any(|it| matches!(it.outcome, Outcome::Failed(_)));
    report(&Imported::new(file, servers, &variables, &args.dir)?, args.json)?;
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Replaces nothing, so that a file can be imported again after one entry is mended.
async fn settle(
    folder: &ToolsFolder,
    moving: Move,
    is_first: bool,
    variables: &Variables,
) -> Outcome {
    let (stem, dir) = (&moving.stem, folder.path());
    let manifest = folder.manifest_path(stem);
    if manifest.is_some() || !folder.files(stem).is_empty() {
        // Whichever version of a package is there.
        let address = moving.source["npm:".len()..].to_owned();
        let address =
            address.rsplit_once('@').filter(|it| !it.0.is_empty()).map_or(&*address, |it| it.0);
        let text = manifest.and_then(|path| read_text(&path).ok()).unwrap_or_default();
        let is_same = ['"', '\'', '@'].iter().any(|end| text.contains(&format!("{address}{end}")));
        if is_first && is_same {
            return Outcome::moved(moving, dir, None, Vec::new());
        }
        return Outcome::Stays(Stays {
            reason: format!("the tools folder has another {stem}"),
            route: "rename the entry, and import the file again".into(),
        });
    }
    match add(folder, &moving, variables).await {
        Ok(Added { tools, notes }) => Outcome::moved(moving, dir, Some(tools), notes),
        Err(error) => {
            // The manifest that was written for it, if any.
            folder.delete(&stem.manifest_file()).ok();
            let mut route = "mend that, and import the file again".to_owned();
            if moving.manifest(variables).is_none() {
                let needs: String =
                    moving.variables.iter().map(|it| format!(", with {it} set")).collect();
                route += &format!("; or{needs}: {}", command(moving.add(dir)));
            }
            Outcome::Failed(Stays { reason: format!("{error:#}"), route })
        }
    }
}

/// In a child process, whose environment can hold the file's secrets while the server is tried.
async fn add(folder: &ToolsFolder, moving: &Move, variables: &Variables) -> Result<Added> {
    if let Some(manifest) = moving.manifest(variables) {
        std::fs::create_dir_all(folder.path())?;
        std::fs::write(folder.path().join(moving.stem.manifest_file()), manifest)?;
    }
    let secrets = moving.variables.iter().filter_map(|name| match variables.0.get(name)? {
        Origin::Secret(secret) => Some((name, secret)),
        Origin::Reference(_) => None,
    });
    let mut words = moving.add(folder.path());
    words.insert(1, "--json".into());
    let mut child = tokio::process::Command::new(std::env::current_exe()?);
    let output = child.args(words).envs(secrets.clone()).stdin(Stdio::null()).output().await?;

    // A server may print what it was given.
    let redactor = Redactor::new(secrets.map(|(_, secret)| secret.clone()));
    let said = |bytes| redactor.hide_secrets(&String::from_utf8_lossy(bytes)).into_owned();
    let warnings = said(&output.stderr);
    if !output.status.success() {
        bail!("{}", warnings.trim().trim_start_matches("belljar: "));
    }
    let Added { tools, notes } = serde_json::from_slice(&output.stdout)?;
    let notes = notes.iter().map(|note| redactor.hide_secrets(note).into_owned());
    Ok(Added { tools, notes: warnings.lines().map(String::from).chain(notes).collect() })
}
