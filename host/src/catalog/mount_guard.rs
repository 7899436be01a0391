//! What no mount may reach: anything through which a tool could learn a secret or widen a grant.

use std::path::{Path, PathBuf};

use crate::sandbox::Mount;

#[derive(Default)]
pub(super) struct MountGuard {
    /// Where each thing is, with links followed, and what it is.
    unreadable: Vec<(PathBuf, &'static str)>,
    unwritable: Vec<(PathBuf, &'static str)>,
    cache: Option<PathBuf>,
}

/// The file that `path` leads to, and each folder in which a link or a rename could redirect it.
fn places(path: &Path) -> impl Iterator<Item = PathBuf> {
    let path = std::path::absolute(path).unwrap_or_default();
    let entries = path
        .ancestors()
        .filter_map(|step| Some(step.parent()?.canonicalize().ok()?.join(step.file_name()?)));
    let links: Vec<_> = entries.filter(|entry| entry.is_symlink()).collect();
    let own =
        path.parent().and_then(|parent| Some(parent.canonicalize().ok()?.join(path.file_name()?)));
    links.into_iter().chain(own).chain(path.canonicalize().ok())
}

impl MountGuard {
    pub fn hide(&mut self, path: &Path, what: &'static str) {
        self.unreadable.extend(places(path).map(|place| (place, what)));
    }

    pub fn hide_cache(&mut self, folder: &Path) {
        self.hide(folder, "the compile cache");
        self.cache = Some(folder.into());
    }

    pub fn freeze(&mut self, path: &Path, what: &'static str) {
        self.unwritable.extend(places(path).map(|place| (place, what)));
    }

    pub fn check(&self, mount: &Mount, all: &[&Mount]) -> Result<(), String> {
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
        if self.cache.as_ref().is_some_and(|cache| folder.starts_with(cache)) {
            return Err(format!(
                "its mount `{written}` is inside the compile cache; mount another folder"
            ));
        }
        // A tool that can write above a mount could swap it for a link to anywhere.
        let above = |place: PathBuf| {
            let mut writable = all.iter().filter(|other| other.write).map(|other| &other.host);
            writable.find(|other| place != other.real && place.starts_with(&other.real))
        };
        match places(&mount.host.named).find_map(above) {
            Some(other) => Err(format!(
                "its mount `{written}` is inside the writable mount `{}`; mount that same folder, \
                 or one beside it",
                other.written
            )),
            None => Ok(()),
        }
    }
}
