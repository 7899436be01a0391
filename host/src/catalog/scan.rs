//! Which files in the folder are components and manifests.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Result};
use std::path::{Path, PathBuf};

use crate::config::Stamp;

/// The files of one stem. Extensions match in any case, so there may be several of each.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Found {
    pub components: Vec<(PathBuf, Stamp)>,
    pub manifests: Vec<PathBuf>,
}

/// Passes over dotfiles, and anything that does not lead to a plain file.
pub(super) fn scan(folder: &Path) -> Result<BTreeMap<String, Found>> {
    let mut paths = match folder.read_dir() {
        Ok(entries) => entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?,
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        Err(error) => return Err(error),
    };
    paths.sort();
    let mut stems = BTreeMap::<String, Found>::new();
    for path in paths {
        let (Some(stem), Some(extension)) = (path.file_stem(), path.extension()) else { continue };
        let stem = stem.to_string_lossy().into_owned();
        if stem.starts_with('.') {
            continue;
        }
        if extension.eq_ignore_ascii_case("toml") {
            stems.entry(stem).or_default().manifests.push(path);
        } else if extension.eq_ignore_ascii_case("wasm")
            && let Some(stamp) = Stamp::of(&path).filter(Stamp::is_file)
        {
            stems.entry(stem).or_default().components.push((path, stamp));
        }
    }
    Ok(stems)
}
