//! Telling that a file changed by looking at it, which works where no events arrive.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

/// Two writes this close together can leave the same timestamps.
const CLOCK_GRAIN: Duration = Duration::from_millis(20);

/// The identity and version of what a path leads to, through any links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    identity: (u64, u64),
    /// None for a folder, whose contents are not ours to follow.
    version: Option<Version>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Version {
    size: u64,
    changed: (i64, i64),
    modified: (i64, i64),
    /// Makes a file that was just written look changed once more, later.
    young: bool,
}

impl Stamp {
    /// Gives a file that was just written a moment, so that it is usually read only once.
    pub fn of(path: &Path) -> Option<Self> {
        let stamp = Self::now(path)?;
        if stamp.version.is_some_and(|version| version.young) {
            std::thread::sleep(CLOCK_GRAIN);
            return Self::now(path);
        }
        Some(stamp)
    }

    fn now(path: &Path) -> Option<Self> {
        let it = path.metadata().ok()?;
        let age = it.modified().ok().and_then(|time| time.elapsed().ok());
        let version = it.is_file().then(|| Version {
            size: it.len(),
            changed: (it.ctime(), it.ctime_nsec()),
            modified: (it.mtime(), it.mtime_nsec()),
            young: age.is_some_and(|age| age < CLOCK_GRAIN),
        });
        Some(Self { identity: (it.dev(), it.ino()), version })
    }

    pub fn is_file(&self) -> bool {
        self.version.is_some()
    }

    /// Whether it is empty, or writing was the last thing done to it. A rename moves only `ctime`.
    pub(super) fn may_be_unfinished(&self) -> bool {
        self.version.is_some_and(|it| it.size == 0 || it.changed == it.modified)
    }

    /// Whether writing was the last thing done to it, less than `time` ago.
    pub(super) fn was_written_within(&self, time: Duration) -> bool {
        self.version.is_some_and(|Version { changed, modified, .. }| {
            let at = UNIX_EPOCH + Duration::new(changed.0.max(0) as u64, changed.1 as u32);
            changed == modified && at.elapsed().is_ok_and(|age| age < time)
        })
    }

    pub(super) fn is_same_file(&self, other: &Self) -> bool {
        self.identity == other.identity
    }
}
