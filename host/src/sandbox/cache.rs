//! Compiled code on disk, keyed by the component's digest and the engine.
//!
//! An entry is native code followed by its CRC-32. The checksum catches damage; only the folder's
//! privacy keeps out a forgery, so a folder that others can write to is not used.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use belljar_telemetry::terminal::notice;
use cap_std::fs::{Dir, MetadataExt};
use cap_tempfile::TempFile;
use wasmtime::Engine;
use wasmtime::component::Component;

const MAX_BYTES: u64 = 2 << 30;
const SUFFIX: &str = ".cwasm";
/// The CRC-32 of any bytes followed by their own.
const INTACT: u32 = 0x2144_df1c;

pub(super) struct Cache {
    engine: &'static Engine,
    engine_key: u64,
    folder: Option<(PathBuf, Dir)>,
}

impl Cache {
    pub fn open(engine: &'static Engine) -> Self {
        let mut key = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut key);
        let folder = private_folder().inspect_err(|error| {
            notice(format!(
                "warning: compiled code is not cached: {error:#}; set BELLJAR_CACHE_DIR"
            ));
        });
        Self { engine, engine_key: key.finish(), folder: folder.ok() }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_ref().map(|(path, _)| path.as_path())
    }

    /// `compile` must return what this build of wasmtime serialized.
    #[expect(unsafe_code, reason = "loading native code cannot be checked")]
    pub fn get_or_compile(
        &self,
        digest: &str,
        compile: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Component> {
        let name = format!("{digest}-{:016x}{SUFFIX}", self.engine_key);
        let cached = || {
            let (path, dir) = self.folder.as_ref()?;
            verify(dir, &name).ok()?;
            // SAFETY: only this user can write to the folder, the entry's checksum holds, and
            // entries are replaced by renaming, never changed in place.
            unsafe { Component::deserialize_file(self.engine, path.join(&name)) }.ok()
        };
        if let Some(component) = cached() {
            return Ok(component);
        }
        let compiled = compile()?;
        // Mapping the entry shares its pages among hosts. A failed write only costs time.
        let stored = self.folder.as_ref().and_then(|(_, dir)| store(dir, &name, &compiled).ok());
        if let Some(component) = stored.and_then(|()| cached()) {
            return Ok(component);
        }
        // SAFETY: our own child process has just compiled these bytes.
        let component = unsafe { Component::deserialize(self.engine, &compiled) };
        Ok(component.map_err(|error| error.context("it is past the sandbox's limits"))?)
    }
}

fn private_folder() -> Result<(PathBuf, Dir)> {
    let chosen =
        std::env::var_os("BELLJAR_CACHE_DIR").filter(|it| !it.is_empty()).map(PathBuf::from);
    let base = chosen.or_else(|| Some(dirs::cache_dir()?.join("belljar")));
    let path = base.context("there is no cache folder")?.join("compiled");
    let open = || {
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
        let dir = Dir::open_ambient_dir(&path, cap_std::ambient_authority())?;
        let metadata = dir.dir_metadata()?;
        let private =
            metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0;
        ensure!(private, "other users can write to it");
        Ok((path.canonicalize()?, dir))
    };
    open().with_context(|| path.display().to_string())
}

fn verify(dir: &Dir, name: &str) -> Result<()> {
    let mut file = BufReader::with_capacity(128 << 10, dir.open(name)?.into_std());
    let mut checksum = crc32fast::Hasher::new();
    while let bytes @ [_, ..] = file.fill_buf()? {
        let length = bytes.len();
        checksum.update(bytes);
        file.consume(length);
    }
    ensure!(checksum.finalize() == INTACT, "the entry is damaged");
    // Eviction goes by this time.
    file.get_ref().set_modified(SystemTime::now()).ok();
    Ok(())
}

fn store(dir: &Dir, name: &str, compiled: &[u8]) -> Result<()> {
    make_room(dir, MAX_BYTES.saturating_sub(compiled.len() as u64))?;
    let mut file = TempFile::new(dir)?;
    file.write_all(compiled)?;
    file.write_all(&crc32fast::hash(compiled).to_le_bytes())?;
    Ok(file.replace(name)?)
}

/// Removes the entries used longest ago. Other hosts may be doing the same.
fn make_room(dir: &Dir, keep_bytes: u64) -> Result<()> {
    let described = dir.entries()?.flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok().filter(|name| name.ends_with(SUFFIX))?;
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), name))
    });
    let mut entries: Vec<_> = described.collect();
    entries.sort();
    let mut newer_bytes = 0;
    for (_, size, name) in entries.into_iter().rev() {
        newer_bytes += size;
        if newer_bytes > keep_bytes {
            dir.remove_file(name).ok();
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_is_noticed_and_the_oldest_entry_goes_first() {
        let dir = cap_tempfile::tempdir(cap_std::ambient_authority()).unwrap();
        for name in ["old.cwasm", "new.cwasm"] {
            store(&dir, name, b"code").unwrap();
            verify(&dir, name).unwrap();
        }
        dir.write("notes.txt", "not ours to remove").unwrap();
        assert!(verify(&dir, "notes.txt").is_err());

        dir.open("old.cwasm").unwrap().into_std().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        make_room(&dir, 8).unwrap();
        assert_eq!(
            ["old.cwasm", "new.cwasm", "notes.txt"].map(|it| dir.exists(it)),
            [false, true, true]
        );
    }
}
