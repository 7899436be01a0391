//! Compiled functions, shared among components that hold the same runtime.
//!
//! Nearly all of a Python or JavaScript component is its interpreter, which an edit leaves as it was.
//! Cranelift names each function by the SHA-256 of all that it compiles it from, so a component can
//! add only the code that any other would get for that same function.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use parking_lot::Mutex;
use wasmparser::{Parser, Payload};
use wasmtime::CacheStore;

use super::cache;

/// Then, for each function, its key, its length and its code.
const HEADER: &[u8] = b"belljar functions 1\n";
/// Less code than this compiles in a moment, and is likely to be the author's own.
const MIN_RUNTIME_BYTES: usize = 1 << 20;
const MAX_BYTES: usize = 256 << 20;
/// The file is written again once it lacks more than one part in this many.
const TOLERATED_SHARE: usize = 8;

type Key = [u8; 32];

/// The code of the component's largest module, if that is large enough to be a runtime.
pub(super) fn runtime(component: &[u8]) -> Option<&[u8]> {
    let payloads = Parser::new(0).parse_all(component).map_while(Result::ok);
    let code = payloads.filter_map(|payload| match payload {
        Payload::CodeSectionStart { range, .. } => component.get(range),
        _ => None,
    });
    code.max_by_key(|code| code.len()).filter(|code| code.len() >= MIN_RUNTIME_BYTES)
}

#[derive(Debug, Default)]
pub(super) struct Functions {
    file: Vec<u8>,
    stored: HashMap<Key, Range<usize>>,
    used: Mutex<Used>,
}

/// What this compile needed.
#[derive(Debug, Default)]
struct Used {
    /// None for one that was stored.
    code: HashMap<Key, Option<Vec<u8>>>,
    bytes: usize,
    new_bytes: usize,
}

impl Functions {
    /// Empty if the file is missing or damaged.
    pub fn read(path: &Path) -> Self {
        let mut file = Vec::new();
        let intact = File::open(path).is_ok_and(|it| cache::copy_intact(&it, &mut file).is_ok());
        let stored = intact.then(|| index(&file)).flatten();
        stored.map_or_else(Self::default, |stored| Self { file, stored, used: Mutex::default() })
    }

    /// Replaces the file with what this compile needed, unless it had nearly all of that.
    pub fn write(&self, path: &Path) -> Result<()> {
        let used = self.used.lock();
        if used.new_bytes <= used.bytes / TOLERATED_SHARE {
            return Ok(());
        }
        let mut file = Vec::with_capacity(HEADER.len() + used.bytes);
        file.extend(HEADER);
        for (key, new) in &used.code {
            let code = new.as_deref().unwrap_or_else(|| &self.file[self.stored[key].clone()]);
            file.extend(key);
            file.extend((code.len() as u32).to_le_bytes());
            file.extend(code);
        }
        cache::store(path, &file)
    }
}

fn index(file: &[u8]) -> Option<HashMap<Key, Range<usize>>> {
    let (content, _checksum) = file.split_last_chunk::<4>()?;
    let (mut rest, mut stored) = (content.strip_prefix(HEADER)?, HashMap::new());
    while let Some((key, after)) = rest.split_first_chunk() {
        let (length, after) = after.split_first_chunk()?;
        let (start, length) = (content.len() - after.len(), u32::from_le_bytes(*length) as usize);
        rest = after.get(length..)?;
        stored.insert(*key, start..start + length);
    }
    Some(stored)
}

impl Used {
    fn note(&mut self, key: Key, length: usize, new: Option<Vec<u8>>) -> bool {
        let bytes = size_of::<Key>() + size_of::<u32>() + length;
        let is_taken = self.bytes + bytes <= MAX_BYTES && !self.code.contains_key(&key);
        if is_taken {
            self.bytes += bytes;
            self.new_bytes += if new.is_some() { bytes } else { 0 };
            self.code.insert(key, new);
        }
        is_taken
    }
}

impl CacheStore for Functions {
    fn get(&self, key: &[u8]) -> Option<Cow<'_, [u8]>> {
        let (key, place) = self.stored.get_key_value(key)?;
        self.used.lock().note(*key, place.len(), None);
        Some(self.file[place.clone()].into())
    }

    fn insert(&self, key: &[u8], mut code: Vec<u8>) -> bool {
        code.shrink_to_fit();
        key.try_into().is_ok_and(|key| self.used.lock().note(key, code.len(), Some(code)))
    }
}
