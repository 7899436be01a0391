//! From a file to a guest.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags};
use tokio::sync::{Semaphore, oneshot};

use super::sha256;
use crate::config::Size;
use crate::guest::{Docs, Guest};
use crate::sandbox::{MAX_COMPONENT_BYTES, Sandbox, workers};

/// Held while a digest loads, so that copies of one file share the work and the code.
type Loading = Arc<tokio::sync::Mutex<Weak<Guest>>>;

pub(super) struct Loader {
    pub sandbox: Sandbox,
    turns: Semaphore,
    by_digest: Mutex<HashMap<String, Loading>>,
}

impl Loader {
    pub fn new(sandbox: Sandbox) -> Arc<Self> {
        // More than the cores, so that a long compile holds up no cached component.
        let turns = Semaphore::new(workers().metrics().num_workers() + 4);
        Arc::new(Self { sandbox, turns, by_digest: Mutex::default() })
    }

    /// Compiles the very bytes that it hashed, and only if they match `pin`.
    pub async fn load(self: Arc<Self>, file: PathBuf, pin: Option<String>) -> Result<Arc<Guest>> {
        let _turn = self.turns.acquire().await?;
        let (bytes, digest) = on_own_thread(move || read(&file)).await?;
        if let Some(pin) = pin {
            ensure!(
                pin == digest,
                "its sha256 is {digest}, but its manifest pins {pin}; restore the file, or change \
                 the pin if you trust these bytes"
            );
        }
        let loading = self.loading(&digest);
        let mut loaded = loading.lock().await;
        if let Some(guest) = loaded.upgrade() {
            return Ok(guest);
        }
        let (this, key) = (self.clone(), digest.clone());
        let compile = move || anyhow::Ok((this.sandbox.load(&bytes, &key)?, Docs::read(&bytes)));
        let (program, docs) = on_own_thread(compile).await?;
        let guest = Arc::new(Guest::new(program, digest, &docs).await?);
        *loaded = Arc::downgrade(&guest);
        Ok(guest)
    }

    fn loading(&self, digest: &str) -> Loading {
        let mut by_digest = self.by_digest.lock();
        if by_digest.len() == by_digest.capacity() {
            let in_use =
                |it: &Loading| it.try_lock().map_or(true, |guest| guest.strong_count() > 0);
            by_digest.retain(|_, loading| Arc::strong_count(loading) > 1 || in_use(loading));
        }
        by_digest.entry(digest.into()).or_default().clone()
    }
}

/// A burst of loads would swell tokio's blocking pool, and tools' file operations can fill it.
async fn on_own_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (done, result) = oneshot::channel();
    std::thread::Builder::new().name("load".into()).spawn(move || done.send(work()).ok())?;
    result.await?
}

fn read(path: &Path) -> Result<(Vec<u8>, String)> {
    // Opening must not wait, should the file have just become a FIFO.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file =
        File::from(rustix::fs::open(path, flags, Mode::empty()).map_err(std::io::Error::from)?);
    let metadata = file.metadata()?;
    ensure!(metadata.is_file(), "it is not a file");
    ensure!(
        metadata.len() <= MAX_COMPONENT_BYTES,
        "it is {}, over the limit of {}; build it for release, or strip it",
        Size(metadata.len()),
        Size(MAX_COMPONENT_BYTES)
    );
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    file.take(MAX_COMPONENT_BYTES).read_to_end(&mut bytes)?;
    let digest = sha256(&bytes);
    Ok((bytes, digest))
}
