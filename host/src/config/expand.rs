//! `${VAR}`, `${VAR:-default}` and `${file:PATH}`.
//!
//! Values expand while they are parsed, so that an error points at its line. Serde passes no
//! context, so the file being read is kept per thread.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::Watched;

const MAX_NESTING: usize = 8;

/// What a file drew in from outside itself.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub secrets: Vec<String>,
    pub secret_files: Vec<PathBuf>,
}

#[derive(Default)]
pub(super) struct Reading {
    folder: PathBuf,
    pub sources: Sources,
    pub watched: Watched,
}

thread_local! {
    static READING: RefCell<Reading> = RefCell::default();
}

/// Runs `parse` with relative paths starting at the folder of `file`.
pub(super) fn beside<T>(file: &Path, parse: impl FnOnce() -> T) -> (T, Reading) {
    let folder = file.parent().unwrap_or(file).to_owned();
    let mut reading = Reading { folder, ..Reading::default() };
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
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once("${") {
            expanded.push_str(before);
            if before.ends_with('$') {
                expanded.push('{');
                rest = after;
                continue;
            }
            let end = closing_brace(after)?;
            let part = self.look_up(&after[..end])?;
            if secret {
                self.sources.secrets.push(part.clone());
            }
            expanded.push_str(&part);
            rest = &after[end + 1..];
        }
        Ok(expanded + rest)
    }

    fn look_up(&mut self, reference: &str) -> Result<String> {
        if let Some(written) = reference.strip_prefix("file:") {
            let written = self.expand(written, false)?;
            let path = self.path(&written);
            self.sources.secret_files.push(path.clone());
            self.watched.add(&path);
            let secret = super::read_text(&path)?.trim_start_matches('\u{feff}').trim().to_owned();
            self.sources.secrets.push(secret.clone());
            return Ok(secret);
        }
        let (name, default) = reference.split_once(":-").unzip();
        let name = name.unwrap_or(reference);
        ensure!(
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'),
            "expected ${{VAR}}, ${{VAR:-default}} or ${{file:PATH}}; write $${{ for a literal ${{"
        );
        match (std::env::var(name), default) {
            (Ok(value), Some(default)) if value.is_empty() => self.expand(default, false),
            (Err(_), Some(default)) => self.expand(default, false),
            (value, _) => value.ok().with_context(|| {
                format!("the variable {name} is not set; set it, or write ${{{name}:-default}}")
            }),
        }
    }
}

fn closing_brace(text: &str) -> Result<usize> {
    let mut depth = 0;
    for (index, c) in text.char_indices() {
        match c {
            '{' if depth == MAX_NESTING => bail!("${{…}} nests over {MAX_NESTING} deep"),
            '{' => depth += 1,
            '}' if depth == 0 => return Ok(index),
            '}' => depth -= 1,
            _ => {}
        }
    }
    bail!("a ${{ has no closing }}; write $${{ for a literal ${{")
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
