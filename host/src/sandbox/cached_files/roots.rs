//! Opening a mount's own folder, which on a dead mount never returns either.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::ambient_authority;
use parking_lot::RwLock;
use wasmtime::{Result, format_err};
use wasmtime_wasi::filesystem::{Descriptor, Dir};
use wasmtime_wasi::{FsPerms, OpenMode};

use super::{Handle, kernel};
use crate::sandbox::State;

/// The device of each folder that was local when it was last opened. No other is tried in place,
/// since NFS asks its server about a root even when told not to wait.
static LOCAL: RwLock<BTreeMap<PathBuf, u64>> = RwLock::new(BTreeMap::new());

/// Each mount, and where the tool finds it.
pub async fn open_mounts(state: &mut State) -> Result<Vec<(Handle, String)>> {
    let mut opened = Vec::new();
    for mount in &state.grants.clone().mounts {
        let guest = mount.guest.as_str();
        let (folder, is_local) = open(state, &mount.host.real)
            .await
            .map_err(|error| format_err!("its mount {guest} cannot be opened: {error}"))?;
        let folder = match mount.write {
            true => Dir::new(folder, FsPerms::ReadWrite, OpenMode::READ | OpenMode::WRITE, false),
            false => Dir::new(folder, FsPerms::ReadOnly, OpenMode::READ, false),
        };
        state.local_files.set(&folder.dir, is_local);
        opened.push((state.table.push(Descriptor::Dir(folder))?, guest.to_owned()));
    }
    Ok(opened)
}

/// The folder, and whether it is local.
async fn open(state: &mut State, path: &Path) -> io::Result<(File, bool)> {
    if let Some(folder) = open_in_place(path) {
        return Ok((folder, true));
    }
    let (path, opening) = (path.to_owned(), Arc::new(()));
    state.opening_mount = Arc::downgrade(&opening);
    tokio::task::spawn_blocking(move || (open_waiting(path), opening).0).await?
}

fn open_in_place(path: &Path) -> Option<File> {
    let device = *LOCAL.read().get(path)?;
    kernel::find_root(path).filter(|folder| kernel::device(folder) == Some(device))
}

fn open_waiting(path: PathBuf) -> io::Result<(File, bool)> {
    // If this never returns, the next call must not try in place.
    LOCAL.write().remove(&path);
    let folder = cap_std::fs::Dir::open_ambient_dir(&path, ambient_authority())?.into_std_file();
    let is_local = kernel::is_local(&folder);
    if is_local && let Some(device) = kernel::device(&folder) {
        LOCAL.write().insert(path, device);
    }
    Ok((folder, is_local))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn only_a_folder_that_is_known_to_be_local_is_opened_in_place() {
        let memory = tempfile::tempdir_in("/dev/shm").unwrap();
        for (path, is_local) in [(memory.path(), true), (Path::new("/proc"), false)] {
            assert!(open_in_place(path).is_none());
            assert_eq!(open_waiting(path.into()).unwrap().1, is_local);
            // Any change to the machine's mounts makes the kernel decline once.
            assert_eq!((0..100).any(|_| open_in_place(path).is_some()), is_local);
        }
        *LOCAL.write().get_mut(memory.path()).unwrap() += 1;
        assert!(open_in_place(memory.path()).is_none(), "another file system is there now");
    }
}
