//! Adding a grant to a manifest's text, or taking one away. Comments and layout stay.

mod describe;
mod http;
mod others;

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, Value};

pub use self::http::HttpGrant;
pub use self::others::MountGrant;
use super::layout::{preamble_length, set};
use crate::config;

/// A manifest being edited. Nothing is expanded but what an edit must compare, so the tool's
/// secrets need not be at hand.
pub struct Draft<'a> {
    path: &'a Path,
    /// What stays above any key that is added.
    preamble: String,
    document: DocumentMut,
    line_end: &'static str,
}

impl<'a> Draft<'a> {
    pub fn new(path: &'a Path, text: &str) -> Result<Self> {
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        // The loader's errors give the line, and not its text, which may hold a secret.
        config::load_text::<toml::Table>(path, &text).value?;
        let (preamble, rest) = text.split_at(preamble_length(&text));
        Ok(Self { path, preamble: preamble.into(), document: rest.parse()?, line_end })
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.preamble, self.document).replace('\n', self.line_end)
    }

    /// The `[[key]]` tables, however they were written.
    fn tables(&mut self, key: &str) -> Result<&mut ArrayOfTables> {
        let item = self.document.entry(key).or_insert(Item::None);
        if item.is_none() || item.as_array().is_some_and(|it| it.is_empty()) {
            *item = ArrayOfTables::new().into();
        } else if item.is_array() {
            *item = std::mem::take(item).into_array_of_tables().map_or_else(|it| it, Item::from);
            self.document.key_mut(key).into_iter().for_each(|mut key| key.fmt());
        }
        self.document[key]
            .as_array_of_tables_mut()
            .with_context(|| format!("write it as [[{key}]]"))
    }

    /// Adds a table at the very end, so that no comment comes to stand under another.
    fn append(&mut self, header: &str, table: &Table) -> Result<()> {
        let text = self.document.to_string();
        let gap = if text.trim().is_empty() && self.preamble.is_empty() { "" } else { "\n" };
        let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        self.document = format!("{text}{end}{gap}{header}\n{table}").parse()?;
        Ok(())
    }

    /// Reads a piece of a manifest as the host would.
    fn read<T: DeserializeOwned>(&self, piece: &impl ToString) -> Result<T> {
        config::load_text(self.path, &piece.to_string()).value.map_err(|error| {
            // The place that it names is in the piece, not in the file.
            let error = error.to_string();
            let place = error.trim_start_matches(&*self.path.to_string_lossy());
            anyhow!(place.split_once(": ").map_or(place, |(_, problem)| problem).to_owned())
        })
    }
}

fn strings(item: &Item) -> Vec<&str> {
    item.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}
