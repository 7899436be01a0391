//! Following the files that a manifest or the settings were read from.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::Instant;

use super::Stamp;
use super::dead_mounts::look_at;
use super::places::places;
use super::writers::has_no_writer;

/// A file that is written in place is taken to be whole once it has been unchanged for this long.
const SETTLE: Duration = Duration::from_secs(2);
/// A read can fail through no fault of the file's, as when descriptors run out.
const RETRY: Duration = Duration::from_secs(1);

/// What there is to read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Due {
    Nothing,
    /// A file may be half written, so what it says now must give no new right.
    MaybePartial,
    Whole,
}

struct Followed {
    path: PathBuf,
    seen: Seen,
    /// When it was last seen to change in place.
    written: Option<Instant>,
    is_mount: bool,
}

#[derive(Clone, Default, PartialEq)]
struct Seen {
    stamp: Option<Stamp>,
    /// Of a mount, which may be moved behind a link and still be the same folder.
    places: Vec<PathBuf>,
}

impl Followed {
    /// A mount that does not answer counts as unchanged.
    fn now(&self) -> Seen {
        if !self.is_mount {
            return Seen { stamp: Stamp::of(&self.path), places: Vec::new() };
        }
        look_at(&self.path, |path| Seen { stamp: Stamp::of(path), places: places(path) })
            .unwrap_or_else(|| self.seen.clone())
    }
}

/// Some paths, as they were when last looked at. The first is the file that names the others.
pub struct Watched {
    files: Vec<Followed>,
    read_at: Instant,
}

impl Default for Watched {
    fn default() -> Self {
        Self { files: Vec::new(), read_at: Instant::now() }
    }
}

impl Watched {
    /// Call it before reading `path`, so that a change during the read is not missed.
    pub fn add(&mut self, path: &Path) {
        self.follow(path, false);
    }

    pub(super) fn add_mount(&mut self, path: &Path) {
        self.follow(path, true);
    }

    fn follow(&mut self, path: &Path, is_mount: bool) {
        let file = Followed { path: path.into(), seen: Seen::default(), written: None, is_mount };
        self.files.push(Followed { seen: file.now(), ..file });
    }

    /// Whether a file has changed since the last look.
    pub fn changed(&self) -> bool {
        self.files.iter().any(|file| file.now() != file.seen)
    }

    /// Whether a first read, with nothing earlier to fall back on, may have met half a file.
    pub fn may_be_half_read(&self) -> bool {
        let is_unfinished = |Followed { path, seen, .. }: &Followed| {
            seen.stamp.is_some_and(|it| it.was_written_within(SETTLE)) && !has_no_writer(path)
        };
        // In this order, since a writer may finish between the read and the question.
        self.files.first().is_some_and(is_unfinished) || self.changed()
    }

    /// Looks at the files. A read that is `failing` is due again, whether or not they changed.
    pub fn look(&mut self, failing: bool) -> Due {
        let mut changed = false;
        for (index, file) in self.files.iter_mut().enumerate() {
            let now = file.now();
            if now == file.seen {
                continue;
            }
            let in_place = match now.stamp {
                Some(_) if file.is_mount => false,
                Some(now) => {
                    let before = file.seen.stamp;
                    now.may_be_unfinished() || before.is_some_and(|it| it.is_same_file(&now))
                }
                // Some editors delete a file before they write it.
                None => index == 0,
            };
            (changed, file.seen, file.written) = (true, now, in_place.then(Instant::now));
        }
        match self.files.iter().filter_map(|file| file.written).max() {
            Some(written) if written.elapsed() >= SETTLE => Due::Whole,
            Some(_) if changed => Due::MaybePartial,
            None if changed || failing && self.read_at.elapsed() >= RETRY => Due::Whole,
            _ => Due::Nothing,
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    fn watching(text: &str) -> (tempfile::TempDir, PathBuf, Watched) {
        let folder = tempfile::tempdir().unwrap();
        let (path, mut watched) = (folder.path().join("a.toml"), Watched::default());
        std::fs::write(&path, text).unwrap();
        watched.add(&path);
        (folder, path, watched)
    }

    #[tokio::test(start_paused = true)]
    async fn an_edit_in_place_is_whole_only_after_two_quiet_seconds() {
        let (_folder, path, mut watched) = watching("one");
        for text in ["", "tw", "two"] {
            std::fs::write(&path, text).unwrap();
            assert_eq!(watched.look(false), Due::MaybePartial);
            advance(Duration::from_millis(1900)).await;
            assert_eq!(watched.look(true), Due::Nothing);
        }
        advance(Duration::from_millis(100)).await;
        assert_eq!(watched.look(false), Due::Whole);
    }

    #[tokio::test(start_paused = true)]
    async fn a_rename_is_whole_at_once_and_a_deletion_is_not() {
        let (folder, path, mut watched) = watching("one");
        std::fs::write(folder.path().join("draft"), "two").unwrap();
        // A file's times move in steps.
        std::thread::sleep(Duration::from_millis(20));
        std::fs::remove_file(&path).unwrap();
        assert_eq!(watched.look(false), Due::MaybePartial);
        std::fs::rename(folder.path().join("draft"), &path).unwrap();
        assert_eq!(watched.look(false), Due::Whole);
    }

    #[tokio::test(start_paused = true)]
    async fn a_new_file_that_is_written_under_the_name_is_no_rename() {
        let (folder, path, mut watched) = watching("one");
        std::fs::rename(&path, folder.path().join("backup")).unwrap();
        std::fs::write(&path, "tw").unwrap();
        assert_eq!(watched.look(false), Due::MaybePartial);
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_failed_read_is_repeated() {
        let (_folder, _, mut watched) = watching("one");
        assert_eq!(watched.look(true), Due::Nothing);
        advance(RETRY).await;
        assert_eq!((watched.look(false), watched.look(true)), (Due::Nothing, Due::Whole));
    }
}
