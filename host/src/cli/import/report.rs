//! What `belljar import` says: each entry's outcome, what is left to do, and the one new entry.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::Result;
use belljar_telemetry::terminal::{inert, inert_lines};
use serde::Serialize;
use serde_json::{Value, json};

use crate::install::import::{Client, ClientFile, Move, Origin, Stays, Variables};

#[derive(Serialize)]
pub struct Imported {
    client: Client,
    servers: Vec<Server>,
    other_projects: Vec<String>,
    /// For the client's file. None if nothing moved.
    entry: Option<Value>,
}

#[derive(Serialize)]
pub struct Server {
    pub name: String,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum Outcome {
    Moved {
        source: String,
        /// None if it was there already.
        tools: Option<Vec<String>>,
        variables: Vec<String>,
        /// Commands.
        grants: Vec<String>,
        notes: Vec<String>,
    },
    Stays(Stays),
    Failed(Stays),
}

/// For a shell.
pub fn command(arguments: Vec<String>) -> String {
    let words = ["belljar"].into_iter().chain(arguments.iter().map(String::as_str));
    shlex::try_join(words).unwrap_or_default()
}

impl Outcome {
    pub fn moved(moved: Move, dir: &Path, tools: Option<Vec<String>>, notes: Vec<String>) -> Self {
        let start =
            ["grant", moved.stem.as_str(), "--dir", &dir.to_string_lossy()].map(String::from);
        let grants =
            moved.grants.iter().map(|grant| command([&start[..], grant].concat())).collect();
        Self::Moved { source: moved.source, tools, variables: moved.variables, grants, notes }
    }
}

impl Imported {
    pub fn new(
        file: ClientFile,
        servers: Vec<Server>,
        all: &Variables,
        dir: &Path,
    ) -> Result<Self> {
        let ClientFile { client, other_projects, .. } = file;
        let moved = servers.iter().filter_map(|server| match &server.outcome {
            Outcome::Moved { variables, .. } => Some(variables),
            _ => None,
        });
        let env = moved.clone().flatten().map(|name| match &all.0[name] {
            Origin::Reference(written) if client != Client::ClaudeDesktop => {
                (name, written.clone())
            }
            _ => (name, client.reference(name)),
        });
        let env: BTreeMap<_, _> = env.collect();
        let (program, dir) = (std::env::current_exe()?, std::path::absolute(dir)?);
        let mut entry =
            json!({"command": program.to_string_lossy(), "args": ["serve", dir.to_string_lossy()]});
        if client == Client::VsCode {
            entry["type"] = "stdio".into();
        }
        if !env.is_empty() {
            entry["env"] = json!(env);
        }
        let entry = (moved.count() > 0).then(|| json!({client.key(): {"belljar": entry}}));
        Ok(Self { client, servers, other_projects, entry })
    }
}

impl fmt::Display for Imported {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.servers.iter().try_for_each(|server| writeln!(f, "{server}"))?;
        for project in &self.other_projects {
            writeln!(f, "{} has servers of its own; import from that folder.\n", inert(project))?;
        }
        let Some(entry) = &self.entry else { return writeln!(f, "Nothing moved.") };
        let moved = self.servers.iter().filter(|it| matches!(it.outcome, Outcome::Moved { .. }));
        let names: Vec<_> = moved.map(|server| inert(&server.name)).collect();
        writeln!(f, "In the client's file, put this in place of {}:\n", names.join(", "))?;
        writeln!(f, "{}", inert_lines(&format!("{entry:#}")))
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = inert(&self.name);
        let (source, tools, variables, grants, notes) = match &self.outcome {
            Outcome::Moved { source, tools, variables, grants, notes } => {
                (source, tools, variables, grants, notes)
            }
            Outcome::Stays(Stays { reason, route }) | Outcome::Failed(Stays { reason, route }) => {
                let verb =
                    if matches!(self.outcome, Outcome::Failed(_)) { "failed" } else { "stays" };
                return writeln!(f, "{name} {verb}: {}\n  route: {}", inert(reason), inert(route));
            }
        };
        let place = if source.starts_with("npm:") { "in the sandbox" } else { "not sandboxed" };
        let count =
            tools.as_ref().map_or("already there".into(), |it| format!("{} tools", it.len()));
        writeln!(f, "{name} moved: {}, {place}, {count}.", inert(source))?;
        notes.iter().try_for_each(|note| writeln!(f, "  {}", inert(note.trim_start())))?;
        if !variables.is_empty() {
            writeln!(f, "  No secret was copied. Set these where Belljar runs:")?;
            variables.iter().try_for_each(|name| writeln!(f, "    export {name}=…"))?;
        }
        if !grants.is_empty() {
            writeln!(
                f,
                "  Its settings suggest these grants, which only read until you add :rw or --method:"
            )?;
            grants.iter().try_for_each(|grant| writeln!(f, "    {}", inert(grant)))?;
        }
        Ok(())
    }
}
