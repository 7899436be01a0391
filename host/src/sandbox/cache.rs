//! Compiled code on disk, keyed by the component's digest and the engine.
//!
//! An entry is native code, of a component or of a runtime's functions, followed by its CRC-32.
//! The checksum catches damage; only the folder's privacy keeps out a forgery, so a folder that others
//! can write to is not used.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use aws_lc_rs::digest::{SHA256, digest};
use belljar_telemetry::folders;
use belljar_telemetry::terminal::notice;
use cap_std::fs::Dir;
use cap_tempfile::TempFile;
use rustix::fs::{FallocateFlags, fallocate};
use tempfile::NamedTempFile;
use wasmtime::component::Component;

use super::{compile, engine, functions};

const MAX_BYTES: u64 = 2 << 30;
const COMPONENT: &str = ".cwasm";
const FUNCTIONS: &str = ".functions";
/// The CRC-32 of any bytes followed by their own.
const INTACT: u32 = 0x2144_df1c;

pub(super) struct Cache {
    engine_key: u64,
    folder: Option<PathBuf>,
}

impl Cache {
    pub fn open() -> Self {
        let mut key = DefaultHasher::new();
        engine::usual().precompile_compatibility_hash().hash(&mut key);
        Self { engine_key: key.finish(), folder: folders::cache("compiled").inspect_err(warn).ok() }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    fn entry(&self, digest: &str, suffix: &str) -> Option<PathBuf> {
        Some(self.folder()?.join(format!("{digest}-{:016x}{suffix}", self.engine_key)))
    }

    /// The code is mapped from a copy that is unlinked at once, so nothing can change it under a call.
    #[expect(unsafe_code, reason = "loading native code cannot be checked")]
    pub fn get(&self, digest: &str) -> Option<Component> {
        let entry = File::open(self.entry(digest, COMPONENT)?).ok()?;
        if let Ok(copy) = private_copy(&entry, self.folder()?)
            // SAFETY: only this user can write to the folder, the checksum holds, and the copy loses
            // its name before any of it runs.
            && let Ok(component) = engine::load(|it| unsafe { Component::deserialize_file(it, copy.path()) })
        {
            return Some(component);
        }
        // The folder is full or read-only, or its files may not be executed.
        let mut code = Vec::new();
        copy_intact(&File::open(self.entry(digest, COMPONENT)?).ok()?, &mut code).ok()?;
        // SAFETY: as above.
        engine::load(|it| unsafe { Component::deserialize(it, &code) }).ok()
    }

    #[expect(unsafe_code, reason = "loading native code cannot be checked")]
    pub fn compile(&self, bytes: &[u8], key: Option<&str>) -> Result<Component> {
        let entry = key.and_then(|key| self.entry(key, COMPONENT));
        let runtime = functions::runtime(bytes).map(|code| hex::encode(digest(&SHA256, code)));
        let functions = runtime.and_then(|runtime| self.entry(&runtime, FUNCTIONS));
        let compiled = compile::in_child_process(bytes, entry, functions)?;
        if let Some(component) = key.and_then(|key| self.get(key)) {
            return Ok(component);
        }
        // SAFETY: our own child process has just compiled or checked these bytes.
        let component = engine::load(|it| unsafe { Component::deserialize(it, &compiled) });
        let component = component.map_err(|it| it.context("it is past the sandbox's limits"))?;
        if let Some(folder) = key.and(self.folder()) {
            warn(&anyhow::anyhow!("{} cannot be written to", folder.display()));
        }
        Ok(component)
    }
}

fn private_copy(entry: &File, folder: &Path) -> Result<NamedTempFile> {
    let (mut copy, size) = (NamedTempFile::new_in(folder)?, entry.metadata()?.len());
    if compile::is_large(size as usize) {
        // Writing is a third quicker where the file system need not find room block by block.
        fallocate(&copy, FallocateFlags::empty(), 0, size).ok();
    }
    copy_intact(entry, &mut copy)?;
    Ok(copy)
}

fn warn(error: &anyhow::Error) {
    static WARNED: Once = Once::new();
    WARNED.call_once(|| {
        notice(format!("warning: compiled code is not cached: {error:#}; set BELLJAR_CACHE_DIR"));
    });
}

pub(super) fn copy_intact(entry: &File, copy: &mut impl Write) -> Result<()> {
    let mut reader = BufReader::with_capacity(128 << 10, entry);
    let mut checksum = crc32fast::Hasher::new();
    while let bytes @ [_, ..] = reader.fill_buf()? {
        let length = bytes.len();
        checksum.update(bytes);
        copy.write_all(bytes)?;
        reader.consume(length);
    }
    ensure!(checksum.finalize() == INTACT, "the entry is damaged");
    // Eviction goes by this time.
    entry.set_modified(SystemTime::now()).ok();
    Ok(())
}

pub(super) fn store(entry: &Path, compiled: &[u8]) -> Result<()> {
    let (folder, name) = entry.parent().zip(entry.file_name()).context("it is no entry")?;
    let dir = Dir::open_ambient_dir(folder, cap_std::ambient_authority())?;
    make_room(&dir, MAX_BYTES.saturating_sub(compiled.len() as u64))?;
    let mut file = TempFile::new(&dir)?;
    file.write_all(compiled)?;
    file.write_all(&crc32fast::hash(compiled).to_le_bytes())?;
    Ok(file.replace(name)?)
}

/// Removes the entries used longest ago. Other hosts may be doing the same.
fn make_room(dir: &Dir, keep_bytes: u64) -> Result<()> {
    let is_ours = |name: &String| name.ends_with(COMPONENT) || name.ends_with(FUNCTIONS);
    let described = dir.entries()?.flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok().filter(is_ours)?;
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
        let folder = tempfile::tempdir().unwrap();
        let open = |name| File::open(folder.path().join(name)).unwrap();
        for name in ["old.cwasm", "old.functions", "new.cwasm"] {
            store(&folder.path().join(name), b"code").unwrap();
            copy_intact(&open(name), &mut Vec::new()).unwrap();
        }
        let dir = Dir::open_ambient_dir(&folder, cap_std::ambient_authority()).unwrap();
        dir.write("notes.txt", "not ours to remove").unwrap();
        assert!(copy_intact(&open("notes.txt"), &mut Vec::new()).is_err());

        for name in ["old.cwasm", "old.functions"] {
            open(name).set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        make_room(&dir, 8).unwrap();
        assert_eq!(
            ["old.cwasm", "old.functions", "new.cwasm", "notes.txt"].map(|it| dir.exists(it)),
            [false, false, true, true]
        );
    }
}
