//! Where a path leads, and where it could be made to lead elsewhere.

use std::path::{Path, PathBuf};

/// The file that `path` leads to, and each folder in which a link or a rename could redirect it.
pub fn places(path: &Path) -> Vec<PathBuf> {
    let path = std::path::absolute(path).unwrap_or_default();
    let entry = |step: &Path| Some(step.parent()?.canonicalize().ok()?.join(step.file_name()?));
    let links = path.ancestors().filter_map(entry).filter(|entry| entry.is_symlink());
    links.chain(entry(&path)).chain(path.canonicalize().ok()).collect()
}
