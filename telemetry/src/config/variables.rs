//! Where a setting comes from, and what a bad one does. An environment is often inherited from a
//! program with another SDK, so the specification has its bad values ignored. A file's are errors.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use parking_lot::Mutex;

use crate::terminal;

/// A variable's stand-in in a settings file: its place, as an error should name it, and its value.
pub type FileSetting = (String, String);

pub(super) struct Variables<'a> {
    pub environment: &'a dyn Fn(&str) -> Option<String>,
    pub file: &'a dyn Fn(&str) -> Option<FileSetting>,
}

impl Variables<'_> {
    /// The specification counts an empty value as unset.
    fn inherited(&self, name: &str) -> Option<String> {
        let value = (self.environment)(name)?;
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    pub fn written(&self, name: &str) -> Option<FileSetting> {
        (self.file)(name).filter(|(_, value)| !value.trim().is_empty())
    }

    pub fn read<T>(&self, name: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        match self.inherited(name).map(|value| parse(&value)) {
            Some(Ok(value)) => return Ok(Some(value)),
            Some(Err(error)) => warn(format!("{name} is ignored: {error:#}")),
            None => {}
        }
        self.read_file(name, parse)
    }

    /// Reads a list with commas. The environment's unknown entries are ignored one by one.
    pub fn read_list<T>(
        &self,
        name: &str,
        parse: impl Fn(&str) -> Result<T>,
    ) -> Result<Option<Vec<T>>> {
        let inherited = self.inherited(name).unwrap_or_default();
        let ignore = |error: &_| warn(format!("an entry of {name} is ignored: {error:#}"));
        let known: Vec<T> =
            entries(&inherited).filter_map(|entry| parse(entry).inspect_err(ignore).ok()).collect();
        if !known.is_empty() {
            return Ok(Some(known));
        }
        self.read_file(name, |text| entries(text).map(&parse).collect())
    }

    fn read_file<T>(&self, name: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        let Some((place, value)) = self.written(name) else { return Ok(None) };
        parse(value.trim()).map(Some).with_context(|| format!("{place} is not valid"))
    }
}

pub(super) fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty())
}

/// Once: each signal reads the shared variables again.
pub(super) fn warn(problem: String) {
    static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if WARNED.lock().insert(problem.clone()) {
        terminal::notice(format!("warning: {problem}"));
    }
}
