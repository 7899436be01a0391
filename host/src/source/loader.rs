//! From a stem's files to a source.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use aws_lc_rs::digest::{SHA256, digest};
use belljar_npm::Packed;
use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags};
use tokio::sync::Semaphore;

use super::guest::{Docs, Guest};
use super::handler;
use super::openapi::{ApiSettings, ApiSource};
use super::remote::{self, RemoteAddress};
use super::{Source, npm};
use crate::config::{Size, Stamp};
use crate::sandbox::{
    Grants, Limits, MAX_COMPONENT_BYTES, ProgramLoader, check_header, cores, on_own_thread,
};

/// Before a load that the system failed counts as failed. The catalog goes on trying after that.
const QUICK_RETRIES: usize = 2;
const QUICK_RETRY_PAUSE: Duration = Duration::from_millis(500);

/// Held while a digest loads, so that copies of one file share the work and the code.
type Loading = Arc<tokio::sync::Mutex<Weak<Guest>>>;

/// All that a load rests on. A new one means loading again.
#[derive(Clone, PartialEq)]
pub struct Spec {
    pub kind: Kind,
    pub pin: Option<String>,
    /// For a source that runs as it loads.
    pub grants: Grants,
    pub limits: Limits,
}

#[derive(Clone, PartialEq)]
pub enum Kind {
    Component(PathBuf, Stamp),
    Api(ApiSettings),
    Remote(RemoteAddress),
}

pub struct Loader {
    pub programs: Arc<ProgramLoader>,
    /// Bounds the files that are in memory at once.
    readers: Semaphore,
    by_digest: Mutex<HashMap<String, Loading>>,
}

/// In hex, as a manifest pins it.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}

/// Whether the system failed a load, and not its files, so that it may work if tried again.
pub fn is_passing(error: &anyhow::Error) -> bool {
    error.is::<std::io::Error>()
}

impl Loader {
    pub fn new() -> Result<Arc<Self>> {
        let readers = Semaphore::new(cores() + 1);
        Ok(Arc::new(Self { programs: ProgramLoader::new()?, readers, by_digest: Mutex::default() }))
    }

    pub async fn load(self: Arc<Self>, spec: Spec) -> Result<Arc<dyn Source>> {
        for _ in 0..QUICK_RETRIES {
            match self.load_once(&spec).await {
                Err(error) if is_passing(&error) && !is_lasting(&error) => {}
                loaded => return loaded,
            }
            tokio::time::sleep(QUICK_RETRY_PAUSE).await;
        }
        self.load_once(&spec).await
    }

    async fn load_once(&self, spec: &Spec) -> Result<Arc<dyn Source>> {
        match &spec.kind {
            Kind::Component(file, _) => self.component(file, spec).await,
            Kind::Remote(address) => remote::load(address, spec).await,
            Kind::Api(settings) => self.api(settings.clone(), spec.pin.clone()).await,
        }
    }

    async fn api(&self, settings: ApiSettings, pin: Option<String>) -> Result<Arc<dyn Source>> {
        let _reading = self.readers.acquire().await?;
        on_own_thread(move || {
            let path = &settings.description.named;
            let (bytes, digest) = read(path).with_context(|| {
                format!("cannot read {}, which `belljar sync` may fetch", path.display())
            })?;
            check_pin(pin.as_deref(), &digest)?;
            ApiSource::load(&bytes, digest, &settings)
        })
        .await
    }

    async fn component(&self, file: &Path, spec: &Spec) -> Result<Arc<dyn Source>> {
        let reading = self.readers.acquire().await?;
        let path = file.to_owned();
        let (size, digest, docs, server) = on_own_thread(move || {
            let (bytes, digest) = read(&path)?;
            let docs = check_header(&bytes)
                .and_then(|()| handler::refuse_wasi_3(&bytes))
                .map(|()| Docs::read(&bytes));
            Ok((bytes.len(), digest, docs, Packed::is(&bytes).then_some(bytes)))
        })
        .await?;
        check_pin(spec.pin.as_deref(), &digest)?;
        let docs = docs?;
        drop(reading);
        if let Some(bytes) = server {
            return npm::load(&self.programs, file, (bytes, digest), spec).await;
        }

        let loading = self.loading(&digest);
        let mut loaded = loading.lock().await;
        if let Some(guest) = loaded.upgrade() {
            return Ok(guest);
        }
        let reading = self.readers.acquire().await?;
        let (programs, key) = (self.programs.clone(), digest.clone());
        let cached = on_own_thread(move || programs.cached(&key).transpose()).await?;
        drop(reading);
        let program = match cached {
            Some(program) => program,
            None => {
                // The bytes are read again, so that files which wait for a compiler hold no memory.
                let (turn, path) = (self.programs.compiler_turn(size).await?, file.to_owned());
                let (bytes, now) = on_own_thread(move || read(&path)).await?;
                ensure!(now == digest, std::io::Error::other("it changed while it was loaded"));
                self.programs.compile(bytes, now, &turn).await?
            }
        };
        let guest = match Guest::new(program.clone(), digest.clone(), &docs).await {
            Err(error) if !is_passing(&error) && handler::is_exported(&program) => {
                drop(loaded);
                return handler::load(program, digest, spec).await;
            }
            guest => Arc::new(guest?),
        };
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

/// Whether only a person can mend it, so that nobody should be kept waiting.
fn is_lasting(error: &anyhow::Error) -> bool {
    use std::io::ErrorKind::{NotFound, PermissionDenied};
    let kind = error.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
    matches!(kind, Some(NotFound | PermissionDenied))
}

pub(super) fn check_pin(pin: Option<&str>, digest: &str) -> Result<()> {
    let pin = pin.unwrap_or(digest);
    ensure!(
        pin == digest,
        "its sha256 is {digest}, but its manifest pins {pin}; restore the file, or change the pin \
         if you trust these bytes"
    );
    Ok(())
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
