//! What no mount may reach: anything through which a tool could learn a secret or widen a grant.

use std::path::{Path, PathBuf};

use crate::sandbox::Mount;

#[derive(Default)]
pub(super) struct MountGuard {
    /// Where each thing is, with links followed, and what it is.
    unreadable: Vec<(PathBuf, &'static str)>,
    unwritable: Vec<(PathBuf, &'static str)>,
    /// Folders that no mount may lie in either.
    closed: Vec<(PathBuf, &'static str)>,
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

    /// `folder` is a real path.
    pub fn hide_folder(&mut self, folder: &Path, what: &'static str) {
        self.hide(folder, what);
        self.closed.push((folder.into(), what));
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
        if let Some((_, what)) = self.closed.iter().find(|(closed, _)| folder.starts_with(closed)) {
            return Err(format!("its mount `{written}` is inside {what}; mount another folder"));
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
