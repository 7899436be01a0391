//! The last conversation of `ask` and of `chat`, on disk, for their owner alone.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use belljar_telemetry::folders;
use belljar_telemetry::redact::Redactor;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Memory;

const VERSION: u32 = 1;

#[derive(Clone, Copy)]
pub enum Slot {
    Ask,
    Chat,
}

pub struct Shelf {
    keep: Duration,
}

/// Times are in milliseconds since 1970.
#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    saved: u64,
    expires: u64,
    conversation: Value,
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

impl Shelf {
    /// Removes what has expired.
    pub fn open(keep: Duration) -> Self {
        let shelf = Self { keep };
        for slot in [Slot::Ask, Slot::Chat] {
            shelf.read(slot).ok();
        }
        shelf
    }

    fn path(&self, slot: Slot) -> Result<PathBuf> {
        Ok(folders::state_path()?.join("conversations").join(match slot {
            Slot::Ask => "ask.json",
            Slot::Chat => "chat.json",
        }))
    }

    fn read(&self, slot: Slot) -> Result<Option<Stored>> {
        let path = self.path(slot)?;
        let unreadable = || format!("cannot read {}; leave out --continue", path.display());
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => bytes.with_context(unreadable)?,
        };
        let document: Value = serde_json::from_slice(&bytes).with_context(unreadable)?;
        ensure!(document["version"] == VERSION, "{}, since another release wrote it", unreadable());
        let stored: Stored = serde_json::from_value(document).with_context(unreadable)?;
        if stored.expires <= now() {
            fs::remove_file(&path).ok();
            return Ok(None);
        }
        Ok(Some(stored))
    }

    /// The latest conversation in any of `slots`.
    pub fn latest(&self, slots: &[Slot]) -> Result<Memory> {
        let stored: Vec<_> = slots.iter().map(|slot| self.read(*slot)).collect::<Result<_>>()?;
        let stored = stored.into_iter().flatten().max_by_key(|it| it.saved).context(
            "there is no conversation to continue, or it has expired; leave out --continue",
        )?;
        serde_json::from_value(stored.conversation)
            .context("the stored conversation is damaged; leave out --continue")
    }

    pub fn save(&self, slot: Slot, memory: &Memory, redactor: &Redactor) -> Result<()> {
        if self.keep.is_zero() {
            return Ok(());
        }
        let mut conversation = json!(memory);
        hide_secrets(&mut conversation["messages"], redactor);
        let saved = now();
        let expires = saved.saturating_add(self.keep.as_millis().try_into().unwrap_or(u64::MAX));
        let stored = Stored { version: VERSION, saved, expires, conversation };
        let path = self.path(slot)?;
        let folder = folders::private(path.with_file_name(""))?;
        // It is made with mode 0600, and renamed so that nobody reads half of it.
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&serde_json::to_vec(&stored)?)?;
        file.persist(path)?;
        Ok(())
    }
}

fn hide_secrets(value: &mut Value, redactor: &Redactor) {
    match value {
        Value::String(text) => *text = redactor.hide_secrets(text).into(),
        Value::Array(items) => items.iter_mut().for_each(|it| hide_secrets(it, redactor)),
        Value::Object(members) => members.values_mut().for_each(|it| hide_secrets(it, redactor)),
        _ => {}
    }
}
