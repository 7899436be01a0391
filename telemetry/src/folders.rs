//! The user's own folders, which no other user may write to.

use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

/// Where history and whatever else must last is kept. It need not exist.
pub fn state_path() -> Result<PathBuf> {
    let usual = || Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("belljar"));
    chosen("BELLJAR_STATE_DIR")
        .or_else(usual)
        .context("there is no home folder; set BELLJAR_STATE_DIR")
}

/// The state folder, made if need be.
pub fn state() -> Result<PathBuf> {
    private(state_path()?)
}

/// A folder inside the cache folder, made if need be.
pub fn cache(name: &str) -> Result<PathBuf> {
    let base = chosen("BELLJAR_CACHE_DIR").or_else(|| Some(dirs::cache_dir()?.join("belljar")));
    private(base.context("there is no cache folder")?.join(name))
}

fn chosen(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|it| !it.is_empty()).map(PathBuf::from)
}

/// Makes the folder, and gives its real path.
pub fn private(path: PathBuf) -> Result<PathBuf> {
    let open = || {
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
        let metadata = path.metadata()?;
        let private =
            metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0;
        ensure!(private, "other users can write to it");
        Ok(path.canonicalize()?)
    };
    open().with_context(|| path.display().to_string())
}
