//! What `belljar add` says, whatever the kind of source.

use std::fmt;

use belljar_telemetry::terminal::inert;
use serde::Serialize;

use crate::install::{Change, Hidden};
use crate::source::Skipped;

/// Tools that are named in the report; `--json` has them all.
const MAX_TOOLS_SHOWN: usize = 40;

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Added,
    Replaced,
    Unchanged,
}

#[derive(Serialize)]
pub struct Added {
    pub status: Status,
    pub file: String,
    pub manifest: String,
    /// Whether the manifest holds an operator's lines.
    pub manifest_kept: bool,
    pub sha256: String,
    pub signed: bool,
    pub tools: Vec<String>,
    pub changes: Vec<Change>,
    pub invisible: Vec<Hidden>,
    /// What this command granted, in words.
    pub granted: Option<String>,
    /// What the operator should know or do next.
    pub notes: Vec<String>,
}

impl fmt::Display for Added {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let verb = match self.status {
            Status::Added => "Added",
            Status::Replaced => "Replaced",
            Status::Unchanged => "Already had",
        };
        let signed = if self.signed { ", signature verified" } else { "" };
        writeln!(f, "{verb} {}{signed}", inert(&self.file))?;
        writeln!(f, "  sha256  {}", self.sha256)?;
        let (shown, rest) = self.tools.split_at(self.tools.len().min(MAX_TOOLS_SHOWN));
        let rest =
            if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        writeln!(f, "  tools   {}{rest}", inert(&shown.join(", ")))?;
        let grants = match &self.granted {
            _ if self.manifest_kept => "as already written in".into(),
            Some(granted) => format!("{}; see", inert(granted)),
            None => "none; give them in".into(),
        };
        writeln!(f, "  grants  {grants} {}", inert(&self.manifest))?;
        self.notes.iter().try_for_each(|note| writeln!(f, "{}", inert(note)))
    }
}

pub fn skipped_note(Skipped { name, reason }: &Skipped) -> String {
    format!("Skipped {name}: {reason}.")
}
