//! `${VAR}`, `${VAR:-default}` and `${file:PATH}`.
//!
//! Values expand while they are parsed, so that an error points at its line. Serde passes no
//! context, so the file being read is kept per thread.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use belljar_telemetry::expand;

use super::Watched;

/// Stands on both sides of a reference to the caller, which no variable's value can hold.
pub(super) const CALLER_MARK: char = '\0';
pub const ONLY_IN_CREDENTIALS: &str =
    "${caller.…} works only in a rule's `headers` and in a secret that has `send_to`";

/// What a file drew in from outside itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sources {
    pub secrets: Vec<String>,
    pub secret_files: Vec<PathBuf>,
}

#[derive(Default)]
pub(super) struct Reading {
    pub file: PathBuf,
    folder: PathBuf,
    pub sources: Sources,
    pub watched: Watched,
    /// Whether the value being read may refer to the caller.
    pub has_caller: bool,
}

thread_local! {
    static READING: RefCell<Reading> = RefCell::default();
}

/// How to write `text` so that nothing in it expands.
pub fn literal(text: &str) -> String {
    text.replace("${", "$${")
}

/// Runs `parse` with relative paths starting at the folder of `file`.
pub(super) fn beside<T>(file: &Path, parse: impl FnOnce() -> T) -> (T, Reading) {
    let folder = file.parent().unwrap_or(file).to_owned();
    let mut reading = Reading { file: file.into(), folder, ..Reading::default() };
    reading.watched.add(file);
    READING.set(reading);
    (parse(), READING.take())
}

pub(super) fn reading<T>(action: impl FnOnce(&mut Reading) -> T) -> T {
    READING.with_borrow_mut(action)
}

impl Reading {
    pub fn path(&self, written: &str) -> PathBuf {
        match (written.strip_prefix("~/"), dirs::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => self.folder.join(written),
        }
    }

    /// If the whole is `secret`, so is each part.
    pub fn expand(&mut self, text: &str, secret: bool) -> Result<String> {
        expand::references(text, |reference| {
            let part = self.look_up(reference)?;
            if secret {
                self.sources.secrets.push(part.clone());
            }
            Ok(part)
        })
    }

    fn look_up(&mut self, reference: &str) -> Result<String> {
        if let Some(field) = reference.strip_prefix("caller.") {
            ensure!(self.has_caller, ONLY_IN_CREDENTIALS);
            let is_name = |it: &str| {
                !it.is_empty() && it.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
            };
            ensure!(
                field == "name" || field.strip_prefix("secrets.").is_some_and(is_name),
                "expected ${{caller.name}} or ${{caller.secrets.NAME}}, which take no default"
            );
            return Ok(format!("{CALLER_MARK}{field}{CALLER_MARK}"));
        }
        if let Some(written) = reference.strip_prefix("file:") {
            let written = self.expand(written, false)?;
            ensure!(!written.contains(CALLER_MARK), "a file's path cannot depend on the caller");
            let path = self.path(&written);
            self.sources.secret_files.push(path.clone());
            self.watched.add(&path);
            let secret = super::read_text(&path)?.trim_start_matches('\u{feff}').trim().to_owned();
            ensure!(!secret.is_empty(), "the secret's file {} is empty", path.display());
            self.sources.secrets.push(secret.clone());
            return Ok(secret);
        }
        expand::variable(reference, |name| std::env::var(name).ok(), |it| self.expand(it, false))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defaults_nest_and_a_doubled_dollar_is_literal() {
        let expanded = Reading::default().expand("${NOT_SET_1:-a${NOT_SET_2:-b}}/$${c}$d", false);
        assert_eq!(expanded.unwrap(), "ab/${c}$d");
        let error = Reading::default().expand("${NOT_SET_1}", false).unwrap_err();
        assert!(error.to_string().contains("NOT_SET_1"));
    }

    #[test]
    fn a_file_is_a_secret_without_its_line_ending() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("key"), "hunter2\r\n").unwrap();
        let (value, read) = beside(&folder.path().join("a.toml"), || {
            reading(|it| it.expand("Bearer ${file:key}", false))
        });
        assert_eq!(value.unwrap(), "Bearer hunter2");
        assert_eq!(read.sources.secrets, ["hunter2"]);
    }
}
