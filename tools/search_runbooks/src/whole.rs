//! One page in full, for when a passage is not enough.

use std::path::{Component, Path, PathBuf};

use belljar_sdk::{Error, Result};
use schemars::JsonSchema;
use serde::Serialize;

use crate::files;
use crate::page::{Page, clip};

/// About 8,000 tokens: clients cut or refuse much longer results.
const PART_CHARS: usize = 30_000;

#[derive(Debug, PartialEq, Serialize, JsonSchema)]
pub struct WholePage {
    pub title: String,
    pub path: String,
    pub text: String,
    /// The page goes on: call again with this `offset`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
}

/// Reads only what a search could find: no hidden file, and nothing but Markdown.
pub fn read(root: &Path, asked: &str, offset: usize) -> Result<WholePage> {
    let path: PathBuf =
        Path::new(asked).components().filter(|it| *it != Component::CurDir).collect();
    let is_plain = |part| matches!(part, Component::Normal(name) if !files::is_hidden(name));
    let file = root.join(&path);
    if !(path.components().all(is_plain) && files::is_markdown(&path) && file.is_file()) {
        let problem = format!("path: there is no runbook {asked:?}; give a search result's `path`");
        return Err(Error::invalid_arguments(problem));
    }
    let text = files::read(&file)?;
    let before = clip(&text, offset);
    let part = clip(&text[before.len()..], PART_CHARS);
    if part.is_empty() && offset > 0 {
        let length = text.chars().count();
        return Err(Error::invalid_arguments(format!("offset: the page has {length} characters")));
    }
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    Ok(WholePage {
        title: Page::new(&text).title().unwrap_or(&stem).to_owned(),
        path: path.to_string_lossy().into_owned(),
        text: part.to_owned(),
        next_offset: (before.len() + part.len() < text.len()).then_some(offset + PART_CHARS),
    })
}
