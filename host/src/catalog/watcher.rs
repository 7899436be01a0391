//! The thread that keeps the catalog true to the folder.
//!
//! It looks rather than listens: bind mounts and network folders deliver no events, and a swapped
//! link or a changed secret happens elsewhere.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::Result;
use belljar_telemetry::Telemetry;
use tokio::sync::watch;

use super::entry::Entry;
use super::guard::Guard;
use super::loader::Loader;
use super::offer::{Offer, Parts};
use super::publish::{Publisher, announce};
use super::scan::scan;
use super::{Scope, Snapshot};
use crate::guest::{Guest, MAX_OFFERS};
use crate::recorder::Meters;
use crate::sandbox::{Account, workers};
use crate::settings::SettingsFile;

const LOOK_EVERY: Duration = Duration::from_millis(400);

type Loaded = (String, Arc<Account>, Result<Arc<Guest>>);

pub(super) struct Watcher {
    pub folder: PathBuf,
    pub scope: Scope,
    pub settings: SettingsFile,
    pub loader: Arc<Loader>,
    pub telemetry: Telemetry,
    pub meters: Arc<Meters>,
    pub entries: BTreeMap<String, Entry>,
    /// Every manifest in the folder, with or without a component.
    pub manifests: Vec<PathBuf>,
}

impl Watcher {
    pub fn run(mut self, snapshots: &watch::Sender<Arc<Snapshot>>) {
        let (done, finished) = mpsc::channel();
        let (mut publisher, mut ready) = (Publisher::default(), false);
        let (mut changed, mut next_look) = (true, Instant::now());
        let mut guard = Guard::default();
        while !snapshots.is_closed() {
            if Instant::now() >= next_look {
                if self.look() {
                    (changed, guard) = (true, self.guard());
                }
                next_look = Instant::now() + LOOK_EVERY;
            }
            if std::mem::take(&mut changed) {
                self.start_loads(&done);
                self.build_offers();
                ready |= !self.entries.values().any(|entry| entry.loading);
                let now = Arc::new(publisher.snapshot(
                    &self.entries,
                    &self.settings.current,
                    &guard,
                    ready,
                ));
                self.meters.failing(now.components.iter().filter(|it| it.error.is_some()).count());
                if self.scope == Scope::Live {
                    announce(&snapshots.borrow(), &now);
                }
                snapshots.send_replace(now);
            }
            if ready && self.scope != Scope::Live {
                return;
            }
            let first = finished.recv_timeout(next_look.saturating_duration_since(Instant::now()));
            for loaded in first.into_iter().chain(finished.try_iter()) {
                self.end_load(loaded);
                changed = true;
            }
        }
    }

    /// True if anything changed. A folder that cannot be read just now changes nothing.
    fn look(&mut self) -> bool {
        let mut changed = self.settings.refresh();
        let budget = &self.loader.sandbox.memory;
        budget.set_total(self.settings.current.total_memory.0);
        let Ok(mut found) = scan(&self.folder) else { return changed };
        let manifests: Vec<_> = found.values().flat_map(|it| it.manifests.clone()).collect();
        found.retain(|_, files| !files.components.is_empty());
        changed |= manifests != self.manifests || !found.keys().eq(self.entries.keys());
        self.manifests = manifests;
        self.entries.retain(|stem, _| found.contains_key(stem));
        for (stem, files) in found {
            let entry = self
                .entries
                .entry(stem)
                .or_insert_with_key(|stem| Entry::new(stem, Account::new(budget)));
            let was_valid = entry.manifest.is_ok();
            changed |= entry.refresh(files);
            if was_valid && entry.manifest.is_err() {
                self.meters.load(&entry.stem, false);
            }
        }
        changed
    }

    fn start_loads(&mut self, done: &mpsc::Sender<Loaded>) {
        for entry in self.entries.values_mut() {
            if matches!(&self.scope, Scope::Tool(name) if !entry.claim().covers(name)) {
                continue;
            }
            let Some(attempt) = entry.begin_load() else { continue };
            let (stem, account, done) = (entry.stem.clone(), entry.account.clone(), done.clone());
            let load = workers().spawn(self.loader.clone().load(attempt.file, attempt.pin));
            workers().spawn(async move {
                let loaded = load.await.unwrap_or_else(|panic| Err(panic.into()));
                done.send((stem, account, loaded)).ok();
            });
        }
    }

    fn end_load(&mut self, (stem, account, loaded): Loaded) {
        // The account tells this entry from one whose file was deleted since.
        if let Some(entry) =
            self.entries.get_mut(&stem).filter(|it| Arc::ptr_eq(&it.account, &account))
            && entry.end_load(loaded)
        {
            self.meters.load(&stem, entry.load_error.is_none());
        }
    }

    fn build_offers(&mut self) {
        let offered = self.entries.values().filter_map(Entry::offered);
        let mut total: usize = offered.map(|offer| offer.component.guest.offers()).sum();
        for entry in self.entries.values_mut() {
            let Some((guest, manifest)) = entry.servable() else { continue };
            let limits = manifest.limits.over(&self.settings.current.limits);
            match entry.offered() {
                Some(offer) if offer.component.jar.limits == limits => continue,
                Some(_) => {}
                None if total + guest.offers() > MAX_OFFERS => {
                    entry.offer = Some(Err(format!(
                        "with it, the folder is over the limit of {MAX_OFFERS} tools"
                    )));
                    continue;
                }
                None => total += guest.offers(),
            }
            let (stem, account, earlier) = (&entry.stem, &entry.account, &entry.admission);
            let (telemetry, meters) = (&self.telemetry, &self.meters);
            let offer = Offer::new(&Parts {
                earlier,
                stem,
                guest,
                manifest,
                limits,
                account,
                telemetry,
                meters,
            });
            if let Ok(offer) = &offer {
                entry.admission = offer.component.admission();
            }
            entry.offer = Some(offer.map_err(|error| format!("{error:#}")));
        }
    }

    fn guard(&self) -> Guard {
        let mut guard = Guard::default();
        let mut manifests = self.entries.values().filter_map(|entry| entry.manifest.as_ref().ok());
        if manifests.all(|manifest| manifest.mount.is_empty()) {
            return guard;
        }
        self.manifests.iter().for_each(|path| guard.hide(path, "a manifest"));
        guard.hide(&self.settings.path, "the settings");
        guard.hide("/proc/self/environ".as_ref(), "the host's environment");
        let sources =
            self.entries.values().map(|it| &it.sources).chain([&self.settings.current.sources]);
        sources.flat_map(|it| &it.secret_files).for_each(|path| guard.hide(path, "a secret file"));
        self.loader.sandbox.cache_folder().into_iter().for_each(|path| guard.hide_cache(path));
        let components = self.entries.values().flat_map(|entry| &entry.found.components);
        components.for_each(|(path, _)| guard.freeze(path, "a component"));
        guard
    }
}
