//! Components, and the folders that serve them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::process::unbuilt;

pub const ECHO: &str = "target/wasm32-wasip2/guest/echo.wasm";
pub const KEEPER: &str = "target/wasm32-wasip2/guest/keeper.wasm";
pub const SERVED: &str = "target/wasm32-wasip2/guest/served.wasm";
pub const RECORDS: &str = "target/wasm32-wasip2/guest/records.wasm";
pub const WORKLOAD: &str = "target/wasm32-wasip2/guest/workload.wasm";
pub const PYTHON_ECHO: &str = "target/guests/echo_py.wasm";
pub const JAVASCRIPT_ECHO: &str = "target/guests/echo_js.wasm";
pub const QUICKJS_ECHO: &str = "target/guests/echo_qjs.wasm";
pub const RUNBOOKS: &str = "target/wasm32-wasip2/guest/search_runbooks.wasm";
pub const ACT_ECHO: &str = ".peers/bench/act_echo.wasm";

pub fn read(component: &str) -> Result<Vec<u8>> {
    std::fs::read(component).with_context(|| unbuilt(component.as_ref()))
}

/// Appends a custom section, which changes the size and digest but not the behaviour.
pub fn with_section(component: &[u8], content: &[u8]) -> Vec<u8> {
    const NAME: &[u8] = b"\x05bench";
    let size = NAME.len() + content.len();
    // LEB128, padded to five bytes.
    let mut encoded = [0, 7, 14, 21, 28].map(|shift| (size >> shift) as u8 | 0x80);
    encoded[4] &= 0x7f;
    [component, &[0], &encoded, NAME, content].concat()
}

/// The stem of a component that [`Folder::add_copies`] writes.
pub fn copy_stem(index: usize) -> String {
    format!("copy{index:04}")
}

#[derive(Clone)]
pub struct Folder(PathBuf);

impl Folder {
    pub fn new_in(parent: &Path) -> Result<Self> {
        Ok(Self(tempfile::Builder::new().prefix("folder").tempdir_in(parent)?.keep()))
    }

    /// One that may already hold files.
    pub fn at(path: PathBuf) -> Result<Self> {
        std::fs::create_dir_all(&path)?;
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn component(&self, stem: &str) -> PathBuf {
        self.0.join(format!("{stem}.wasm"))
    }

    pub fn add(self, stem: &str, component: &str) -> Result<Self> {
        self.put(stem, &read(component)?)?;
        Ok(self)
    }

    /// Adds copies that differ in digest, so that no server can load one and share it.
    pub fn add_copies(self, count: usize, component: &str) -> Result<Self> {
        let bytes = read(component)?;
        for stem in (0..count).map(copy_stem) {
            self.put(&stem, &with_section(&bytes, stem.as_bytes()))?;
        }
        Ok(self)
    }

    /// Adds a manifest; or, for the stem `belljar`, the settings.
    pub fn configure(self, stem: &str, toml: &str) -> Result<Self> {
        self.write(&format!("{stem}.toml"), toml)?;
        Ok(self)
    }

    pub fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let file = self.0.join(name);
        std::fs::write(&file, text)?;
        Ok(file)
    }

    /// Runs `job` with an empty folder inside this one, and then removes it.
    pub fn afresh<T>(&self, job: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        job(tempfile::tempdir_in(&self.0)?.path())
    }

    /// Writes or replaces a component, atomically.
    pub fn put(&self, stem: &str, bytes: &[u8]) -> Result<()> {
        let partial = self.0.join(".partial");
        std::fs::write(&partial, bytes)?;
        Ok(std::fs::rename(partial, self.component(stem))?)
    }
}
