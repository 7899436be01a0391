//! What no mount may reach: anything through which a tool could learn a secret or widen a grant.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use belljar_telemetry::folders;

use super::entry::Entry;
use super::scan::scan;
use crate::config::{self, Sources, places};
use crate::sandbox::{Budget, Holdings, Mount};
use crate::settings;
use crate::source::Loader;

/// By stem.
pub(super) type Refusals = BTreeMap<String, String>;

#[derive(Default)]
pub(super) struct MountGuard {
    /// Where each thing is, with links followed, and what it is.
    unreadable: Vec<(PathBuf, &'static str)>,
    unwritable: Vec<(PathBuf, &'static str)>,
    /// Folders that no mount may lie in either.
    closed: Vec<(PathBuf, &'static str)>,
    /// The folder's mounts that are not refused by themselves.
    allowed: Vec<Mount>,
}

/// Refuses what a host that serves `folder` would, for a command that starts code without one.
pub fn check_mounts(folder: &Path, mounts: &[Mount], loader: &Loader) -> anyhow::Result<()> {
    if mounts.is_empty() {
        return Ok(());
    }
    let holdings = Holdings::new(&Budget::new(0));
    let entries = scan(folder)?.into_iter().map(|(stem, found)| {
        let mut entry = Entry::new(folder, &stem, holdings.clone());
        entry.refresh(found);
        (stem, entry)
    });
    let path = settings::path_in(folder);
    let sources = config::load::<settings::File>(&path).sources;
    let guard = MountGuard::new(&entries.collect(), &BTreeMap::new(), (&path, &sources), loader);
    guard.check(mounts).map_err(anyhow::Error::msg)
}

impl MountGuard {
    pub fn new(
        entries: &BTreeMap<String, Entry>,
        idle: &BTreeMap<String, Entry>,
        (settings, settings_sources): (&Path, &Sources),
        loader: &Loader,
    ) -> Self {
        let mut guard = Self::default();
        let files = entries.values().chain(idle.values()).flat_map(|it| &it.found.manifests);
        files.filter(|path| *path != settings).for_each(|path| guard.hide(path, "a manifest"));
        guard.hide(settings, "the settings");
        guard.hide("/proc/self/environ".as_ref(), "the host's environment");
        let sources = entries.values().map(|it| &it.sources).chain([settings_sources]);
        sources.flat_map(|it| &it.secret_files).for_each(|path| guard.hide(path, "a secret file"));
        let cache = loader.programs.cache_folder();
        cache.into_iter().for_each(|path| guard.hide_folder(path, "the compile cache"));
        // It is made now, so that it cannot appear inside a mount later.
        folders::state().iter().for_each(|path| guard.hide_folder(path, "the state folder"));
        folders::state_path().iter().for_each(|path| guard.hide(path, "the state folder"));
        for (path, _) in entries.values().flat_map(|entry| &entry.found.components) {
            guard.freeze(path, "a component");
            guard.freeze(&path.with_extension("lock"), "a lock");
        }
        let manifests = || entries.values().filter_map(|entry| entry.manifest.as_ref().ok());
        let remotes = manifests().filter_map(|manifest| manifest.mcp.as_ref());
        remotes.for_each(|remote| guard.freeze(&remote.pinned.named, "a pinned list"));
        let descriptions = manifests().filter_map(|manifest| manifest.openapi.as_ref());
        descriptions.for_each(|file| guard.freeze(&file.named, "an API's description"));
        // A mount that is refused by itself must not get the mounts inside it refused.
        let mounts = entries.values().flat_map(Entry::mounts);
        let allowed = mounts.filter(|it| guard.check_one(it).is_ok()).cloned().collect();
        Self { allowed, ..guard }
    }

    pub fn check(&self, mounts: &[Mount]) -> Result<(), String> {
        mounts.iter().try_for_each(|mount| self.check_one(mount))
    }

    fn hide(&mut self, path: &Path, what: &'static str) {
        self.unreadable.extend(places(path).into_iter().map(|place| (place, what)));
    }

    /// `folder` is a real path.
    fn hide_folder(&mut self, folder: &Path, what: &'static str) {
        self.hide(folder, what);
        self.closed.push((folder.into(), what));
    }

    fn freeze(&mut self, path: &Path, what: &'static str) {
        self.unwritable.extend(places(path).into_iter().map(|place| (place, what)));
    }

    fn check_one(&self, mount: &Mount) -> Result<(), String> {
        let (folder, written) = (&mount.host.real, &mount.host.written);
        let unwritable = self.unwritable.iter().filter(|_| mount.write);
        let held =
            self.unreadable.iter().chain(unwritable).find(|(path, _)| path.starts_with(folder));
        if let Some((path, what)) = held {
            let name = path.file_name().unwrap_or_default().display();
            return Err(format!(
                "its mount `{written}` contains {what} (`{name}`); mount a narrower folder"
            ));
        }
        if let Some((_, what)) = self.closed.iter().find(|(closed, _)| folder.starts_with(closed)) {
            return Err(format!("its mount `{written}` is inside {what}; mount another folder"));
        }
        // A tool that can write above a mount could swap it for a link to anywhere.
        let above = |place: &PathBuf| {
            let mut writable =
                self.allowed.iter().filter(|other| other.write).map(|other| &other.host);
            writable.find(|other| *place != other.real && place.starts_with(&other.real))
        };
        match mount.host.places.iter().find_map(above) {
            Some(other) => Err(format!(
                "its mount `{written}` is inside the writable mount `{}`; mount that same folder, \
                 or one beside it",
                other.written
            )),
            None => Ok(()),
        }
    }
}
