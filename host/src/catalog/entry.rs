//! One stem of the folder, through every change to its files.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::manifest::Manifest;
use super::naming::Claim;
use super::offer::{self, Admission, Offer};
use super::scan::Found;
use crate::config::{self, Sources, Stamp, Watched};
use crate::guest::Guest;
use crate::sandbox::Account;
use crate::settings;

const RETRY_AFTER: Duration = Duration::from_secs(5);

/// What a load was of. A new one means loading again.
#[derive(Clone, PartialEq)]
pub(super) struct Attempt {
    pub file: PathBuf,
    stamp: Stamp,
    pub pin: Option<String>,
}

pub(super) struct Entry {
    pub stem: String,
    pub found: Found,
    pub manifest: Result<Manifest, String>,
    pub sources: Sources,
    watched: Option<Watched>,
    attempted: Option<Attempt>,
    pub loading: bool,
    /// The last bytes that loaded. They outlive a broken replacement.
    pub guest: Option<Arc<Guest>>,
    pub load_error: Option<String>,
    pub account: Arc<Account>,
    pub admission: Admission,
    /// When to repeat a load that the system, and not the file, failed.
    retry_at: Option<Instant>,
    /// None while it must be built again.
    pub offer: Option<Result<Offer, String>>,
}

impl Entry {
    pub fn new(stem: &str, account: Arc<Account>) -> Self {
        Self {
            stem: stem.into(),
            found: Found::default(),
            manifest: Ok(Manifest::default()),
            sources: Sources::default(),
            watched: None,
            attempted: None,
            loading: false,
            guest: None,
            load_error: None,
            account,
            admission: Admission::default(),
            retry_at: None,
            offer: None,
        }
    }

    /// Takes in the stem's files as they are now. True if anything changed.
    pub fn refresh(&mut self, found: Found) -> bool {
        let reread = self.watched.as_ref().is_none_or(Watched::changed)
            || found.manifests != self.found.manifests
            || found.components.len() != self.found.components.len();
        let retry = self.retry_at.take_if(|at| *at <= Instant::now()).is_some();
        self.attempted.take_if(|_| retry);
        let changed = reread || retry || found != self.found;
        self.found = found;
        if reread {
            let manifest = self.read_manifest().map_err(|error| format!("{error:#}"));
            // Saving the same text again must not end a persistent instance.
            if manifest != self.manifest {
                (self.manifest, self.offer) = (manifest, None);
            }
        }
        changed
    }

    fn read_manifest(&mut self) -> Result<Manifest> {
        (self.watched, self.sources) = (Some(Watched::default()), Sources::default());
        ensure!(self.stem != settings::STEM, "its name is reserved for the settings; rename it");
        let components = self.found.components.iter().map(|(path, _)| path).collect();
        for paths in [components, Vec::from_iter(&self.found.manifests)] {
            let names: Vec<_> = paths.into_iter().map(|path| file_name(path)).collect();
            ensure!(names.len() < 2, "{} differ only in case; remove one", names.join(" and "));
        }
        let Some(path) = self.found.manifests.first() else { return Ok(Manifest::default()) };
        let loaded = config::load(path);
        (self.watched, self.sources) = (Some(loaded.watched), loaded.sources);
        loaded.value
    }

    /// The load to start now, if one is due.
    pub fn begin_load(&mut self) -> Option<Attempt> {
        let (file, stamp) = self.found.components.first()?.clone();
        let attempt = Attempt { file, stamp, pin: self.manifest.as_ref().ok()?.sha256.clone() };
        if self.loading || self.attempted.as_ref() == Some(&attempt) {
            return None;
        }
        (self.loading, self.attempted) = (true, Some(attempt.clone()));
        Some(attempt)
    }

    /// True if this was news: other bytes, or another error.
    pub fn end_load(&mut self, loaded: Result<Arc<Guest>>) -> bool {
        self.loading = false;
        let passing = loaded.as_ref().is_err_and(|error| error.is::<std::io::Error>());
        self.retry_at = passing.then(|| Instant::now() + RETRY_AFTER);
        let (guest, error) = match loaded {
            Ok(guest) => (Some(guest), None),
            Err(error) => (self.guest.clone(), Some(format!("{error:#}"))),
        };
        let replaced = guest.as_ref().map(Arc::as_ptr) != self.guest.as_ref().map(Arc::as_ptr);
        if replaced {
            (self.guest, self.offer) = (guest, None);
        }
        let news = replaced || error.is_some() && error != self.load_error;
        self.load_error = error;
        news
    }

    /// The bytes that may serve, and their grants.
    pub fn servable(&self) -> Option<(&Arc<Guest>, &Manifest)> {
        let (guest, manifest) = (self.guest.as_ref()?, self.manifest.as_ref().ok()?);
        manifest.sha256.as_ref().is_none_or(|pin| *pin == guest.digest).then_some((guest, manifest))
    }

    pub fn offered(&self) -> Option<&Offer> {
        self.offer.as_ref()?.as_ref().ok()
    }

    pub fn claim(&self) -> Claim {
        Claim::new(self.manifest.as_ref().map_or(&self.stem, |it| offer::prefix(&self.stem, it)))
    }

    pub fn file(&self) -> String {
        self.found.components.first().map(|(path, _)| file_name(path)).unwrap_or_default()
    }

    pub fn error(&self) -> Option<String> {
        if let Err(error) = &self.manifest {
            return Some(format!("{error}; it is out of service until this is mended"));
        }
        match (&self.offer, &self.load_error) {
            (Some(Err(error)), _) => Some(error.clone()),
            (Some(Ok(_)), Some(error)) => Some(format!("{error}; the version before still serves")),
            (_, error) => error.clone(),
        }
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}
