//! Where each tools folder's history lives in the user's state folder, sweeping them all, and what
//! a row keeps of its denials.

use std::fs::OpenOptions;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use aws_lc_rs::digest::{SHA256, digest};
use belljar_history::{Entry, Place, remove_expired};
use belljar_telemetry::folders;
use serde::{Deserialize, Serialize};

const SWEEP_EVERY: Duration = Duration::from_secs(3600);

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

/// What stands for a tools folder in the state folder.
pub fn folder_key(folder: &Path) -> String {
    hex::encode(&digest(&SHA256, identity(folder).as_os_str().as_bytes()).as_ref()[..8])
}

/// Each folder has its own, so that one's `[history]` settings never evict another's calls.
pub fn place_of(folder: &Path) -> Place {
    match root() {
        Ok(root) => Place::Folder(root.join(folder_key(folder))),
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

/// Removes expired records of folders that are no longer served. A failure loses nothing, and the
/// next sweep tries again.
pub fn keep_swept() {
    let sweeping = || loop {
        sweep().ok();
        std::thread::sleep(SWEEP_EVERY);
    };
    std::thread::Builder::new().name("history-sweep".into()).spawn::<_, ()>(sweeping).ok();
}

/// Hosts start often, so a file's time says when any of them last swept.
fn sweep() -> Result<()> {
    let stamp = root()?.join("swept");
    let age = stamp.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
    if age.is_some_and(|age| age < SWEEP_EVERY) {
        return Ok(());
    }
    let stamp = OpenOptions::new().append(true).create(true).mode(0o600).open(stamp)?;
    stamp.set_modified(SystemTime::now())?;
    for place in all_places()? {
        remove_expired(&place).ok();
    }
    Ok(())
}
