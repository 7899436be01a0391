//! Finds and reads the Markdown files under a folder.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsStr;
use std::fmt::Display;
use std::fs::{self, File, FileType, ReadDir};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

const MAX_FILE_MIB: usize = 8;
const MAX_REPORTED: usize = 10;

/// What could not be searched.
#[derive(Default)]
pub struct Skipped {
    reasons: Vec<String>,
    count: usize,
}

impl Skipped {
    pub fn add(&mut self, path: &Path, reason: impl Display) {
        self.count += 1;
        if self.reasons.len() < MAX_REPORTED {
            self.reasons.push(format!("{}: {reason}", path.display()));
        }
    }

    pub fn report(mut self) -> Vec<String> {
        if self.count > MAX_REPORTED {
            self.reasons.push(format!("and {} more", self.count - MAX_REPORTED));
        }
        self.reasons
    }
}

/// The Markdown files under `root`, relative to it, each once however many links lead to it.
/// Names that start with a dot are passed over.
pub fn list(root: &Path, skipped: &mut Skipped) -> io::Result<Vec<PathBuf>> {
    let mut walk = Walk {
        root,
        queue: VecDeque::new(),
        seen: HashSet::from([root.to_owned()]),
        files: Vec::new(),
    };
    if let Err(error) = walk.enter(Path::new(""), root, fs::read_dir(root)?) {
        skipped.add(Path::new("."), error);
    }
    while let Some(entry) = walk.queue.pop_front() {
        if let Err(error) = walk.visit(&entry) {
            skipped.add(&entry.shown, error);
        }
    }
    Ok(walk.files)
}

struct Entry {
    shown: PathBuf,
    /// The same place, by a path with no link before its last part.
    real: PathBuf,
    kind: FileType,
}

struct Walk<'a> {
    root: &'a Path,
    queue: VecDeque<Entry>,
    seen: HashSet<PathBuf>,
    files: Vec<PathBuf>,
}

impl Walk<'_> {
    fn enter(&mut self, shown: &Path, real: &Path, children: ReadDir) -> io::Result<()> {
        for child in children {
            // Under WASI a listing ends at such a name.
            let child = child.map_err(|error| {
                io::Error::other(format!(
                    "listed only in part; rename any file whose name is not UTF-8: {error}"
                ))
            })?;
            let (name, kind) = (child.file_name(), child.file_type()?);
            if is_hidden(&name) {
                continue;
            }
            let entry = Entry { shown: shown.join(&name), real: real.join(&name), kind };
            // Links wait until last, so that a file is shown under its own name.
            if kind.is_symlink() {
                self.queue.push_back(entry);
            } else {
                self.queue.push_front(entry);
            }
        }
        Ok(())
    }

    fn visit(&mut self, entry: &Entry) -> io::Result<()> {
        let (mut real, mut kind) = (entry.real.clone(), entry.kind);
        if kind.is_symlink() {
            let unfollowed = |error: io::Error| {
                io::Error::other(format!(
                    "a link that is broken, loops or leaves the folder: {error}"
                ))
            };
            kind = fs::metadata(&real).map_err(unfollowed)?.file_type();
            real = resolve(self.root.to_owned(), real.strip_prefix(self.root).unwrap_or(&real));
            if entry.real.starts_with(&real) {
                return Err(io::Error::other("a link that loops back to a folder above it"));
            }
        }
        if kind.is_dir() && self.seen.insert(real.clone()) {
            self.enter(&entry.shown, &real, fs::read_dir(&real)?)?;
        } else if kind.is_file() && is_markdown(&entry.shown) && self.seen.insert(real) {
            self.files.push(entry.shown.clone());
        }
        Ok(())
    }
}

/// Follows `path` from `real`, through links that are known to end. `fs::canonicalize` would
/// start at `/`, which a sandbox does not have.
fn resolve(mut real: PathBuf, path: &Path) -> PathBuf {
    for part in path.components() {
        if part == Component::ParentDir {
            real.pop();
        } else if let Ok(target) = fs::read_link(real.join(part)) {
            real = resolve(real, &target);
        } else {
            real.push(part);
        }
    }
    real
}

pub fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

pub fn is_markdown(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["md", "markdown", "mdx"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// A file's text, with `\n` line ends.
pub fn read(path: &Path) -> io::Result<String> {
    let limit = MAX_FILE_MIB << 20;
    // Room for most runbooks, since each read is a call to the host.
    let mut bytes = Vec::with_capacity(16 << 10);
    File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(io::Error::other(format!("larger than {MAX_FILE_MIB} MiB; split it")));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}
