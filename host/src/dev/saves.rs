//! Which of a project's files were saved. Like the catalog, it looks rather than listens.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;
use tokio::time::{sleep, timeout};

use crate::config::Stamp;

const LOOK_EVERY: Duration = Duration::from_millis(200);
const MAX_COMPARED_BYTES: u64 = 16 << 20;
/// Beside dotfiles, and whatever the project's `.gitignore` names.
const NOT_SOURCES: [&[&str]; 2] = [
    &["/target", "node_modules", "__pycache__", "*.wasm", "Cargo.lock", "package-lock.json"],
    // Editors' backups and drafts; Vim tries a folder by writing `4913`.
    &["*~", r"\#*#", "4913", "*.tmp", "*.bak", "*___jb_*", "*.log", "nohup.out"],
];

type Paths = BTreeSet<PathBuf>;
/// Each file's stamp, and a checksum of what it holds.
type Files = BTreeMap<PathBuf, (Stamp, Option<u32>)>;

pub(super) struct Saves {
    walk: WalkBuilder,
    files: Files,
}

impl Saves {
    pub async fn watch(project: &Path, tools: &Path) -> Result<Self> {
        let mut left_out = OverrideBuilder::new(project);
        for pattern in NOT_SOURCES.concat() {
            left_out.add(&format!("!{pattern}"))?;
        }
        let mut walk = WalkBuilder::new(project);
        walk.overrides(left_out.build()?).follow_links(true);
        walk.require_git(false).parents(false).git_global(false).git_exclude(false);
        // The tools folder may lie in the project, and even be one of its packages.
        let tools = tools.canonicalize()?;
        walk.filter_entry(move |entry| {
            let is_tools = |folder: &Path| folder.canonicalize().is_ok_and(|it| it == tools);
            let is_manifest = entry.path().extension().is_some_and(|it| it == "toml");
            !(is_manifest && entry.path().parent().is_some_and(is_tools))
        });
        let mut saves = Self { walk, files: Files::new() };
        saves.look(|it| it.0).await?;
        Ok(saves)
    }

    /// Runs `build`, and gives what was saved meanwhile. Here a file counts only if it holds
    /// something new, so that a build which rewrites one does not start the next.
    pub async fn during<T>(&mut self, build: impl Future<Output = T>) -> Result<(T, Paths)> {
        let (mut build, mut saved) = (pin!(build), Paths::new());
        loop {
            let ended = timeout(LOOK_EVERY, &mut build).await;
            saved.extend(self.look(|it| it.1).await?);
            if let Ok(outcome) = ended {
                return Ok((outcome, saved));
            }
        }
    }

    /// Waits until something has been saved and all is still, since one save can be several steps.
    pub async fn next(&mut self, mut saved: Paths) -> Result<Paths> {
        loop {
            sleep(LOOK_EVERY).await;
            let more = self.look(|it| it.0).await?;
            if more.is_empty() && !saved.is_empty() {
                return Ok(saved);
            }
            saved.extend(more);
        }
    }

    /// The files that came, went, or differ in `aspect` since the last look.
    async fn look<T: PartialEq>(
        &mut self,
        aspect: fn(&(Stamp, Option<u32>)) -> T,
    ) -> Result<Paths> {
        let (walk, before) = (self.walk.clone(), std::mem::take(&mut self.files));
        let looking = tokio::task::spawn_blocking(move || (list(&walk, &before), before));
        let (now, before) = looking.await?;
        let differs = |path: &&PathBuf| before.get(*path).map(aspect) != now.get(*path).map(aspect);
        let changed = before.keys().chain(now.keys()).filter(differs).cloned().collect();
        self.files = now;
        Ok(changed)
    }
}

fn list(walk: &WalkBuilder, before: &Files) -> Files {
    let read = |path: PathBuf| {
        let stamp = Stamp::of(&path).filter(Stamp::is_file)?;
        let known = before.get(&path).filter(|it| it.0 == stamp);
        let version = known.copied().unwrap_or_else(|| (stamp, checksum(&path)));
        Some((path, version))
    };
    walk.build().flatten().filter_map(|entry| read(entry.into_path())).collect()
}

fn checksum(path: &Path) -> Option<u32> {
    let (file, mut bytes) = (File::open(path).ok()?, Vec::new());
    bytes.extend(file.metadata().ok()?.len().to_le_bytes());
    file.take(MAX_COMPARED_BYTES).read_to_end(&mut bytes).ok()?;
    Some(crc32fast::hash(&bytes))
}
