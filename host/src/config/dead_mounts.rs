//! Looking at a mount's folder, which never returns if the mount is dead. The thread that follows
//! the tools' folder must go on all the same, or no edit would apply, not even a removed caller.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;

pub(super) const ANSWER_WITHIN: Duration = Duration::from_secs(2);

/// Only its pool of blocking threads is used.
static THREADS: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_current_thread().thread_name("mount").build().expect("it starts no thread yet")
});
/// The looks that came too late. While one lasts, its folder gets no other.
static OVERDUE: Mutex<BTreeMap<PathBuf, JoinHandle<()>>> = Mutex::new(BTreeMap::new());

/// None if `folder` does not answer in time.
pub(super) fn look_at<T: Send + 'static>(folder: &Path, look: fn(&Path) -> T) -> Option<T> {
    let mut overdue = OVERDUE.lock();
    overdue.retain(|_, looking| !looking.is_finished());
    if overdue.contains_key(folder) {
        return None;
    }
    drop(overdue);
    let ((give, answer), path) = (mpsc::channel(), folder.to_owned());
    let looking = THREADS.spawn_blocking(move || drop(give.send(look(&path))));
    let answer = answer.recv_timeout(ANSWER_WITHIN);
    answer.inspect_err(|_| drop(OVERDUE.lock().insert(folder.into(), looking))).ok()
}
