//! Where each tools folder's history lives in the user's state folder, and what a row keeps of
//! its denials.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use aws_lc_rs::digest::{SHA256, digest};
use belljar_history::{Entry, Place};
use belljar_telemetry::folders;
use serde::{Deserialize, Serialize};

/// A denial as it is read back.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Denial {
    pub component: String,
    pub capability: String,
    pub what: String,
    pub command: Option<String>,
    note: String,
}

impl Denial {
    pub fn kept_in(call: &Entry<String>) -> Vec<Self> {
        call.denials.as_deref().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }
}

fn root() -> Result<PathBuf> {
    Ok(folders::state()?.join("history"))
}

/// The one name of `folder`, however it was reached. It may have been removed.
pub fn identity(folder: &Path) -> PathBuf {
    folder.canonicalize().or_else(|_| std::path::absolute(folder)).unwrap_or_else(|_| folder.into())
}

/// Each folder has its own, so that one's `[history]` settings never evict another's calls.
pub fn place_of(folder: &Path) -> Place {
    let hash = digest(&SHA256, identity(folder).as_os_str().as_bytes());
    match root() {
        Ok(root) => Place::Folder(root.join(hex::encode(&hash.as_ref()[..8]))),
        Err(error) => {
            Place::Unusable(format!("{error:#}; set BELLJAR_STATE_DIR to a folder of your own"))
        }
    }
}

/// Of every folder that this user has served.
pub fn all_places() -> Result<Vec<Place>> {
    let root = root()?;
    if !root.exists() {
        return Ok(Vec::new());
    }
    let entries = root.read_dir().with_context(|| format!("cannot read {}", root.display()))?;
    let folders = entries.flatten().map(|entry| entry.path()).filter(|path| path.is_dir());
    Ok(folders.map(Place::Folder).collect())
}
