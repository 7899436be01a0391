//! Building components. The builder and the engine are made on first use, and kept.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::sections::{COMPONENT, sections};
use crate::{Hints, Label, Lock, Packed, Spec, fingerprint, node};

type Files = &'static [(&'static str, &'static [u8])];

static BUILDER: Files = include!(concat!(env!("OUT_DIR"), "/builder.rs"));
static ENGINE: Files = include!(concat!(env!("OUT_DIR"), "/js.rs"));
const BUILTINS: &str = include_str!("../js/node/builtins.json");
const STALE_AFTER: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Its folder holds programs, so only this user may be able to write there.
pub struct Workshop(PathBuf);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Bundle {
    code: String,
    speaks_mcp: bool,
    hints: Hints,
}

impl Workshop {
    pub fn at(folder: PathBuf) -> Self {
        Self(folder)
    }

    /// A component with another in its label was built by another release.
    pub fn fingerprint() -> &'static str {
        static BOTH: LazyLock<String> = LazyLock::new(|| version(BUILDER) + &version(ENGINE));
        &BOTH
    }

    /// Chooses versions. `bin` names the server, if the package has several programs.
    pub async fn resolve(&self, spec: &Spec, bin: Option<&str>) -> Result<Lock> {
        self.ask_builder(json!({"resolve": {"spec": spec.for_npm(), "bin": bin}})).await
    }

    /// The bytes of `NAME.wasm`.
    pub async fn build(&self, lock: &Lock) -> Result<Vec<u8>> {
        let bundling = self.ask_builder(json!({"bundle": {"lock": lock, "builtins": builtins()?}}));
        let (bundle, engine): (Bundle, _) = tokio::try_join!(bundling, self.engine("npm-server"))?;
        ensure!(
            bundle.speaks_mcp,
            "its program {} is not an MCP server: none of its code answers MCP. If it starts \
             another program, run that elsewhere, and add it with `belljar add mcp:URL`",
            lock.bin
        );
        let label = Label {
            source: lock.spec().to_string(),
            lock: lock.fingerprint(),
            workshop: Self::fingerprint().into(),
            hints: bundle.hints,
        };
        Ok(Packed { engine: &engine, label, bundle: &bundle.code }.to_bytes())
    }

    /// The engine for a tool project, and one script of `entry` and all that it imports.
    pub async fn bundle_project(&self, entry: &Path) -> Result<(Vec<u8>, String)> {
        let entry = entry.to_str().context("its path is not UTF-8")?;
        let job = json!({"project": {"entry": entry, "builtins": builtins()?}});
        // A mistake in the project must not stop the making of the engine, which is kept.
        let (engine, script) = tokio::join!(self.engine("project"), self.ask_builder(job));
        Ok((engine?, script?))
    }

    async fn ask_builder<T: DeserializeOwned>(&self, job: Value) -> Result<T> {
        let home = self.0.join(format!("builder-{}", version(BUILDER)));
        if !home.exists() {
            publish(self.set_up(BUILDER).await?.path(), &home)?;
        }
        let answer = node::script(&home.join("main.js"), &[], job.to_string().as_bytes()).await?;
        serde_json::from_slice(&answer).context("the builder's answer makes no sense")
    }

    /// `world` is in `js/engine/wit/engine.wit`.
    async fn engine(&self, world: &str) -> Result<Vec<u8>> {
        let file = self.0.join(format!("engine-{world}-{}.wasm", version(ENGINE)));
        if !file.exists() {
            let project = self.set_up(ENGINE).await?;
            let (make, made) =
                (project.path().join("engine/make.mjs"), project.path().join("made"));
            node::script(&make, &[world.as_ref(), &made], b"")
                .await
                .context("cannot make the engine")?;
            fs::File::open(&made)?.sync_all()?;
            publish(&made, &file)?;
        }
        // The rest only stubs a module loader, and its nesting would prevent a snapshot.
        let wrapped = fs::read(&file)?;
        let nested = sections(&wrapped).find(|it| it.id == COMPONENT);
        let damaged = || format!("{} is damaged; delete it", file.display());
        Ok(nested.with_context(damaged)?.contents.to_vec())
    }

    /// Removes what earlier releases made, and what a build that was killed left behind.
    fn clear_out(&self) -> Result<()> {
        let current = [version(BUILDER), version(ENGINE)];
        for entry in self.0.read_dir()?.flatten() {
            let age = entry.metadata().and_then(|it| it.modified()).map(|it| it.elapsed());
            let name = entry.file_name().display().to_string();
            if matches!(age, Ok(Ok(age)) if age > STALE_AFTER)
                && !current.iter().any(|version| name.contains(version))
            {
                fs::remove_dir_all(entry.path()).or_else(|_| fs::remove_file(entry.path())).ok();
            }
        }
        Ok(())
    }

    /// A project with its dependencies, in a folder that goes when it is dropped.
    async fn set_up(&self, files: Files) -> Result<TempDir> {
        let write = || {
            fs::create_dir_all(&self.0)?;
            self.clear_out()?;
            let project = tempfile::tempdir_in(&self.0)?;
            for (name, bytes) in files.iter().filter(|(name, _)| *name != ".npmrc") {
                let path = project.path().join(name);
                path.parent().map(fs::create_dir_all).transpose()?;
                fs::write(path, bytes)?;
            }
            // npm reads the settings of the project that it installs, not those of this folder.
            std::os::unix::fs::symlink(
                std::path::absolute(".npmrc")?,
                project.path().join(".npmrc"),
            )?;
            anyhow::Ok(project)
        };
        let project = write().with_context(|| format!("cannot write to {}", self.0.display()))?;
        node::install(project.path()).await?;
        fs::remove_file(project.path().join(".npmrc"))?;
        Ok(project)
    }
}

fn builtins() -> Result<Value> {
    Ok(serde_json::from_str(BUILTINS)?)
}

fn version(files: Files) -> String {
    fingerprint(files.iter().flat_map(|(name, bytes)| [name.as_bytes(), bytes]))[..16].into()
}

/// Another `add` may get there first, with the same.
fn publish(finished: &Path, place: &Path) -> Result<()> {
    let moved = if place.exists() { Ok(()) } else { fs::rename(finished, place) };
    moved
        .or_else(|error| if place.exists() { Ok(()) } else { Err(error) })
        .with_context(|| format!("cannot write {}", place.display()))
}
