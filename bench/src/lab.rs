//! What every measurement shares: the programs, their environment, the mock and a scratch folder.

use std::cell::RefCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf, absolute};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use belljar_telemetry::terminal::inert;
use tempfile::TempDir;

use crate::folder::Folder;
use crate::mock::Mock;
use crate::process::Process;
use crate::server::Server;

const CACHES: &str = "target/bench/caches";

pub struct Lab {
    /// How long one measurement lasts.
    pub time: Duration,
    pub mock: Arc<Mock>,
    /// Kept between runs, so that only the first compiles and downloads.
    pub caches: PathBuf,
    belljar: PathBuf,
    kept: RefCell<Vec<Process>>,
    scratch: TempDir,
}

impl Lab {
    pub fn new(belljar: &Path, time: Duration) -> Result<Self> {
        let (mock, scratch) = (Mock::start()?, TempDir::with_prefix("belljar-bench")?);
        let (belljar, caches, kept) = (belljar.into(), absolute(CACHES)?, RefCell::default());
        Ok(Self { time, mock, belljar, caches, kept, scratch })
    }

    /// Leaves a process running until [`Self::release`].
    pub fn keep(&self, process: Process) {
        self.kept.borrow_mut().push(process);
    }

    pub fn release(&self) {
        self.kept.borrow_mut().clear();
    }

    pub fn folder(&self) -> Result<Folder> {
        Folder::new_in(self.scratch.path())
    }

    /// The binary with no arguments: default settings, exporting to the mock.
    pub fn belljar(&self) -> Server {
        self.program(&self.belljar)
            .with_http_flags(&["--http", "127.0.0.1:0"])
            .env("BELLJAR_CACHE_DIR", self.caches.join("belljar"))
            .env("BELLJAR_STATE_DIR", self.scratch.path().join("state"))
            .exporting_to(&self.mock)
    }

    pub fn serve(&self, folder: &Folder) -> Server {
        self.belljar().arg("serve").arg(folder.path())
    }

    /// Belljar, serving `component` as `echo`.
    pub fn serve_echo(&self, component: &str) -> Result<Server> {
        Ok(self.serve(&self.folder()?.add("echo", component)?))
    }

    /// A command on `folder`, which takes it as `--dir`.
    pub fn command(&self, name: &str, folder: &Folder) -> Server {
        self.belljar().args([name, "--dir"]).arg(folder.path())
    }

    /// Any program, with what it prints on stderr kept for [`Self::explain`].
    pub fn program(&self, program: impl Into<OsString>) -> Server {
        Server::new(program.into(), self.log())
    }

    fn log(&self) -> PathBuf {
        self.scratch.path().join("stderr")
    }

    /// Adds the last lines that the last server printed.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let log = std::fs::read_to_string(self.log()).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        let last = lines[lines.len().saturating_sub(6)..].iter();
        let quoted: String = last.map(|line| format!("\n    {:.300}", inert(line))).collect();
        anyhow!("{error:#}{quoted}")
    }
}
