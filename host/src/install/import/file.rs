//! A client's file of MCP servers.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::install::download;

/// Claude Code keeps much else in its file.
const MAX_FILE_BYTES: u64 = 32 << 20;

/// Clients differ in how their files name a variable.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Client {
    /// And any other that is not known to expand variables.
    ClaudeDesktop,
    ClaudeCode,
    Cursor,
    VsCode,
}

pub struct ClientFile {
    pub client: Client,
    /// What `${workspaceFolder}` and relative paths mean.
    pub workspace: PathBuf,
    pub servers: Map<String, Value>,
    /// Claude Code's other projects that have servers of their own.
    pub other_projects: Vec<String>,
}

impl ClientFile {
    pub fn read(path: &Path) -> Result<Self> {
        let text = String::from_utf8(download::file(path, MAX_FILE_BYTES)?);
        let text = text.ok().context("it is not UTF-8 text; save it as UTF-8")?;
        // VS Code and Cursor allow comments and trailing commas.
        let root: Value = jsonc_parser::parse_to_serde_value(
            text.trim_start_matches('\u{feff}'),
            &Default::default(),
        )
        .context("it is not JSON")?;

        let path = std::path::absolute(path)?;
        let folder = path.parent().unwrap_or(&path);
        let in_vs_code = [&root["servers"], &root["mcp"]["servers"], &root["mcp.servers"]];
        let client = match path.file_name().and_then(|name| name.to_str()) {
            _ if in_vs_code.iter().any(|servers| servers.is_object()) => Client::VsCode,
            _ if folder.ends_with(".cursor") => Client::Cursor,
            Some(".mcp.json" | ".claude.json") => Client::ClaudeCode,
            _ => Client::ClaudeDesktop,
        };
        let is_settings = folder.ends_with(".vscode") || folder.ends_with(".cursor");
        let workspace = folder.parent().filter(|_| is_settings).unwrap_or(folder).to_owned();

        let here = std::env::current_dir()?;
        let projects = root["projects"].as_object().into_iter().flatten();
        let (ours, others): (Vec<_>, Vec<_>) = projects
            .map(|(folder, project)| (folder, &project["mcpServers"]))
            .filter(|(_, servers)| servers.as_object().is_some_and(|it| !it.is_empty()))
            .partition(|(folder, _)| Path::new(folder) == here);
        let lists =
            [&root["mcpServers"]].into_iter().chain(in_vs_code).chain(ours.iter().map(|it| it.1));
        let servers: Map<_, _> = lists
            .filter_map(Value::as_object)
            .flatten()
            .map(|(name, it)| (name.clone(), it.clone()))
            .collect();
        let other_projects: Vec<_> = others.into_iter().map(|(folder, _)| folder.clone()).collect();
        ensure!(
            !servers.is_empty() || !other_projects.is_empty(),
            "it lists no servers under `mcpServers` or `servers`; give a client's MCP settings"
        );
        Ok(Self { client, workspace, servers, other_projects })
    }
}

impl Client {
    /// The member of its file that holds the servers.
    pub fn key(self) -> &'static str {
        if self == Self::VsCode { "servers" } else { "mcpServers" }
    }

    /// What to write in its file, so that Belljar is started with this variable.
    pub fn reference(self, variable: &str) -> String {
        match self {
            Self::ClaudeDesktop => "PUT THE VALUE HERE".into(),
            Self::ClaudeCode => format!("${{{variable}}}"),
            Self::Cursor | Self::VsCode => format!("${{env:{variable}}}"),
        }
    }
}
