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
use super::heap::{Heap, return_freed_memory};
use super::mount_guard::{MountGuard, Refusals};
use super::offer::{Offer, Parts};
use super::publish::{Publisher, announce};
use super::scan::scan;
use super::{Scope, Snapshot};
use crate::recorder::Meters;
use crate::sandbox::{Account, Budget, Holdings, usable_memory, workers};
use crate::settings::{self, SettingsFile};
use crate::source::{Loader, MAX_OFFERS, Source};

const LOOK_EVERY: Duration = Duration::from_millis(400);

type Loaded = (String, Arc<Account>, Result<Arc<dyn Source>>);

pub(super) struct Watcher {
    pub folder: PathBuf,
    pub scope: Scope,
    pub settings: SettingsFile,
    pub loader: Arc<Loader>,
    pub budget: Arc<Budget>,
    pub telemetry: Telemetry,
    pub meters: Arc<Meters>,
    pub entries: BTreeMap<String, Entry>,
    /// Manifests that have nothing to serve.
    pub idle: BTreeMap<String, Entry>,
}

impl Watcher {
    pub fn run(mut self, snapshots: &watch::Sender<Arc<Snapshot>>) {
        let (done, finished) = mpsc::channel();
        let (mut publisher, mut ready) = (Publisher::default(), false);
        let (mut changed, mut next_look) = (true, Instant::now());
        let (mut refused, mut heap) = (Refusals::new(), Heap::new());
        while !snapshots.is_closed() {
            if Instant::now() >= next_look {
                if self.look() {
                    (changed, refused) = (true, self.refusals());
                }
                self.evict_idle_instances();
                heap.tidy(&self.budget);
                next_look = Instant::now() + LOOK_EVERY;
            }
            if std::mem::take(&mut changed) {
                self.start_loads(&refused, &done);
                self.build_offers();
                ready |= !self.entries.values().any(Entry::is_loading);
                let now = Arc::new(publisher.snapshot(
                    &self.entries,
                    &self.idle,
                    &self.settings,
                    &refused,
                    ready,
                ));
                let failing = now.components.iter().filter(|it| it.error.is_some()).count();
                self.meters.failing(failing, now.settings_error.is_some());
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
            // Each load held its whole file.
            if changed && !self.entries.values().any(Entry::is_loading) {
                return_freed_memory();
            }
        }
    }

    /// True if anything changed. A folder that cannot be read just now changes nothing.
    fn look(&mut self) -> bool {
        let mut changed = self.settings.refresh();
        self.budget.set_total(usable_memory(self.settings.current.total_memory.0));
        let Ok(mut found) = scan(&self.folder) else { return changed };
        found.retain(|stem, files| stem != settings::STEM || !files.components.is_empty());
        changed |=
            self.entries.keys().chain(self.idle.keys()).any(|stem| !found.contains_key(stem));
        let mut before = std::mem::take(&mut self.entries);
        before.append(&mut self.idle);
        for (stem, files) in found {
            let fresh = || Entry::new(&self.folder, &stem, Holdings::new(&self.budget));
            let lost_component =
                |it: &Entry| files.components.is_empty() && !it.found.components.is_empty();
            let mut entry =
                before.remove(&stem).filter(|it| !lost_component(it)).unwrap_or_else(fresh);
            let was_valid = entry.manifest.is_ok();
            changed |= entry.refresh(files);
            if !entry.has_source() {
                self.idle.insert(stem, entry);
                continue;
            }
            if was_valid && entry.manifest.is_err() {
                self.meters.load(&stem, false);
            }
            self.entries.insert(stem, entry);
        }
        changed
    }

    fn evict_idle_instances(&self) {
        let offers = self.entries.values().filter_map(Entry::offered);
        offers.for_each(|offer| offer.component.sandbox.evict_idle_instances());
    }

    fn start_loads(&mut self, refused: &Refusals, done: &mpsc::Sender<Loaded>) {
        // Some sources run as they load, and could read their mounts.
        for entry in self.entries.values_mut().filter(|it| !refused.contains_key(&it.stem)) {
            if matches!(&self.scope, Scope::Tool(name) if !entry.claim().covers(name)) {
                continue;
            }
            let Some(spec) = entry.begin_load(&self.settings.current.limits) else { continue };
            let (stem, account, done) =
                (entry.stem.clone(), entry.holdings.account.clone(), done.clone());
            let load = workers().spawn(self.loader.clone().load(spec));
            workers().spawn(async move {
                let loaded = load.await.unwrap_or_else(|panic| Err(panic.into()));
                done.send((stem, account, loaded)).ok();
            });
        }
    }

    fn end_load(&mut self, (stem, account, loaded): Loaded) {
        // The account tells this entry from one whose file was deleted since.
        if let Some(entry) =
            self.entries.get_mut(&stem).filter(|it| Arc::ptr_eq(&it.holdings.account, &account))
            && entry.end_load(loaded)
        {
            self.meters.load(&stem, entry.load_error.is_none());
        }
    }

    fn build_offers(&mut self) {
        let offered = self.entries.values().filter_map(Entry::offered);
        let mut total: usize =
            offered.map(|offer| offer.component.source.describe().offers()).sum();
        for entry in self.entries.values_mut() {
            let Some((source, manifest)) = entry.servable() else { continue };
            let limits = manifest.limits.over(&self.settings.current.limits);
            match entry.offered() {
                Some(offer) if offer.component.sandbox.limits == limits => continue,
                Some(_) => {}
                None if total + source.describe().offers() > MAX_OFFERS => {
                    entry.offer = Some(Err(format!(
                        "with it, the folder is over the limit of {MAX_OFFERS} tools"
                    )));
                    continue;
                }
                None => total += source.describe().offers(),
            }
            let (stem, holdings, earlier) = (&entry.stem, &entry.holdings, &entry.admission);
            let (telemetry, meters) = (&self.telemetry, &self.meters);
            let spec = manifest.spec(entry.found.components.first(), &self.settings.current.limits);
            let offer = Offer::new(&Parts {
                kind: spec.map(|spec| spec.kind),
                earlier,
                stem,
                source,
                manifest,
                limits,
                holdings,
                telemetry,
                meters,
            });
            if let Ok(offer) = &offer {
                entry.admission = offer.component.admission();
            }
            entry.offer = Some(offer.map_err(|error| format!("{error:#}")));
        }
    }

    /// Why each stem that has a forbidden mount may neither load nor serve.
    fn refusals(&self) -> Refusals {
        if self.entries.values().all(|entry| entry.mounts().is_empty()) {
            return Refusals::new();
        }
        let settings = (&*self.settings.path, &self.settings.current.sources);
        let guard = MountGuard::new(&self.entries, &self.idle, settings, &self.loader);
        let refusal =
            |entry: &Entry| Some((entry.stem.clone(), guard.check(entry.mounts()).err()?));
        self.entries.values().filter_map(refusal).collect()
    }
}
