//! One stem of the folder, through every change to its files.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::manifest::Manifest;
use super::naming::Claim;
use super::offer::{Admission, Offer};
use super::scan::Found;
use crate::config::{self, Due, Loaded, Sources, Watched};
use crate::sandbox::{Holdings, LimitSettings, Mount, Store};
use crate::settings;
use crate::source::{Source, Spec, is_passing};

const RETRY_AFTER: Duration = Duration::from_secs(5);
/// A manifest with one of these keys needs no component beside it.
const SOURCE_KEYS: [&str; 2] = ["openapi", "mcp"];

pub(super) struct Entry {
    pub stem: String,
    pub found: Found,
    pub manifest: Result<Manifest, String>,
    pub sources: Sources,
    /// Where the manifest is, or would be.
    manifest_path: PathBuf,
    watched: Option<Watched>,
    names_a_source: bool,
    attempted: Option<Spec>,
    /// Whether its first manifest is still being written.
    awaits_manifest: bool,
    loading: bool,
    /// The last source that loaded. It outlives a broken replacement.
    pub source: Option<Arc<dyn Source>>,
    pub load_error: Option<String>,
    pub holdings: Holdings,
    pub admission: Admission,
    /// When to repeat a load that the system, and not the file, failed.
    retry_at: Option<Instant>,
    /// None while it must be built again.
    pub offer: Option<Result<Offer, String>>,
}

impl Entry {
    pub fn new(folder: &Path, stem: &str, mut holdings: Holdings) -> Self {
        holdings.store = Some(Store::of(folder, stem).into());
        Self {
            stem: stem.into(),
            found: Found::default(),
            manifest: Ok(Manifest::default()),
            sources: Sources::default(),
            manifest_path: folder.join(format!("{stem}.toml")),
            watched: None,
            names_a_source: false,
            attempted: None,
            awaits_manifest: false,
            loading: false,
            source: None,
            load_error: None,
            holdings,
            admission: Admission::default(),
            retry_at: None,
            offer: None,
        }
    }

    /// False for a manifest whose component is not there.
    pub fn has_source(&self) -> bool {
        !self.found.components.is_empty() || self.names_a_source || self.awaits_manifest
    }

    /// Whether what it will offer is not known yet.
    pub fn is_loading(&self) -> bool {
        self.loading || self.awaits_manifest
    }

    /// Whether a load failed for a reason that may pass.
    pub fn will_retry(&self) -> bool {
        self.retry_at.is_some()
    }

    /// Takes in the stem's files as they are now. True if anything changed.
    pub fn refresh(&mut self, found: Found) -> bool {
        if let Some(path) = found.manifests.first().filter(|path| **path != self.manifest_path) {
            (self.manifest_path, self.watched) = (path.clone(), None);
        }
        let retry = self.retry_at.take_if(|at| *at <= Instant::now()).is_some();
        self.attempted.take_if(|_| retry);
        let successor = self.source.as_ref().and_then(|source| source.successor());
        let changed = retry || successor.is_some() || found != self.found;
        if successor.is_some() {
            (self.source, self.offer) = (successor, None);
        }
        self.found = found;
        if let Err(error) = self.check_names() {
            (self.watched, self.awaits_manifest) = (None, false);
            return self.set_manifest(Err(error)) || changed;
        }
        self.refresh_manifest() || changed
    }

    fn check_names(&self) -> Result<()> {
        ensure!(self.stem != settings::STEM, "its name is reserved for the settings; rename it");
        let components = self.found.components.iter().map(|(path, _)| path).collect();
        for paths in [components, Vec::from_iter(&self.found.manifests)] {
            let names: Vec<_> = paths.into_iter().map(|path| file_name(path)).collect();
            ensure!(names.len() < 2, "{} differ only in case; remove one", names.join(" and "));
        }
        Ok(())
    }

    fn refresh_manifest(&mut self) -> bool {
        let failing = self.manifest.is_err();
        let due = self.watched.as_mut().map_or(Due::Whole, |watched| watched.look(failing));
        if due == Due::Nothing {
            return false;
        }
        let Loaded { value, text, sources, watched } =
            config::load::<Manifest>(&self.manifest_path);
        let is_unfinished = self.watched.is_none() && watched.may_be_half_read();
        let is_news = std::mem::replace(&mut self.awaits_manifest, is_unfinished) != is_unfinished;
        if is_unfinished {
            return is_news;
        }
        if due == Due::MaybePartial || self.watched.as_ref().is_some_and(Watched::changed) {
            let narrows = matches!((&value, &self.manifest), (Ok(new), Ok(old)) if new.gives_no_more_than(old));
            // An empty file is a rewrite that has just begun.
            if !narrows || text.is_none_or(|text| text.is_empty()) {
                return false;
            }
        } else {
            self.watched = Some(watched);
            self.names_a_source = text.iter().flat_map(|text| text.lines()).any(|line| {
                config::leading_key(line).is_some_and(|key| SOURCE_KEYS.contains(&key))
            });
        }
        let changed = std::mem::replace(&mut self.sources, sources) != self.sources;
        self.set_manifest(value) || changed || is_news
    }

    /// Saving the same text again must not end a kept instance.
    fn set_manifest(&mut self, manifest: Result<Manifest>) -> bool {
        let manifest = manifest.and_then(Manifest::checked).map_err(|error| format!("{error:#}"));
        let changed = manifest != self.manifest;
        if changed {
            (self.manifest, self.offer) = (manifest, None);
        }
        changed
    }

    /// The load to start now, if one is due.
    pub fn begin_load(&mut self, host_limits: &LimitSettings) -> Option<Spec> {
        let spec = self.manifest.as_ref().ok()?.spec(self.found.components.first(), host_limits)?;
        if self.is_loading() || self.attempted.as_ref() == Some(&spec) {
            return None;
        }
        (self.loading, self.attempted) = (true, Some(spec.clone()));
        Some(spec)
    }

    /// True if this was news: another source, or another error.
    pub fn end_load(&mut self, loaded: Result<Arc<dyn Source>>) -> bool {
        self.loading = false;
        self.retry_at =
            loaded.as_ref().is_err_and(is_passing).then(|| Instant::now() + RETRY_AFTER);
        let (source, error) = match loaded {
            Ok(source) => (Some(source), None),
            Err(error) => (None, Some(format!("{error:#}"))),
        };
        let source =
            source.filter(|new| self.source.as_ref().is_none_or(|it| !Arc::ptr_eq(it, new)));
        let news = source.is_some() || error.is_some() && error != self.load_error;
        if source.is_some() {
            (self.source, self.offer) = (source, None);
        }
        self.load_error = error;
        news
    }

    /// The source that may serve, and its grants.
    pub fn servable(&self) -> Option<(&Arc<dyn Source>, &Manifest)> {
        let (source, manifest) = (self.source.as_ref()?, self.manifest.as_ref().ok()?);
        let pinned = manifest.sha256.as_ref().is_none_or(|pin| *pin == source.describe().digest);
        (pinned && source.suits(&manifest.grants())).then_some((source, manifest))
    }

    pub fn mounts(&self) -> &[Mount] {
        self.manifest.as_ref().map_or(&[], |manifest| &manifest.mount)
    }

    pub fn offered(&self) -> Option<&Offer> {
        self.offer.as_ref()?.as_ref().ok()
    }

    pub fn claim(&self) -> Claim {
        if self.awaits_manifest {
            // The manifest may give it any prefix.
            return Claim::new("");
        }
        Claim::new(self.manifest.as_ref().map_or(&self.stem, |it| it.prefix(&self.stem)))
    }

    /// The file that stands for it: its component, or else its manifest.
    pub fn file(&self) -> String {
        file_name(self.found.components.first().map_or(&self.manifest_path, |(path, _)| path))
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
