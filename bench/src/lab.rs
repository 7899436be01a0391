//! What every measurement shares: the programs, their environment, the mock and a scratch folder.

use std::ffi::OsString;
use std::path::{Path, PathBuf, absolute};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use belljar_telemetry::terminal::inert;
use tempfile::TempDir;

use crate::folder::Folder;
use crate::mock::Mock;
use crate::server::Server;

/// Kept between runs, so that only the first compiles.
const CACHES: &str = "target/bench/caches";

pub struct Lab {
    /// How long one measurement lasts.
    pub time: Duration,
    pub mock: Arc<Mock>,
    belljar: PathBuf,
    caches: PathBuf,
    scratch: TempDir,
}

impl Lab {
    pub fn new(belljar: &Path, time: Duration) -> Result<Self> {
        let (mock, scratch) = (Mock::start()?, TempDir::with_prefix("belljar-bench")?);
        Ok(Self { time, mock, belljar: belljar.into(), caches: absolute(CACHES)?, scratch })
    }

    pub fn folder(&self) -> Result<Folder> {
        Folder::new_in(self.scratch.path())
    }

    /// The binary with no arguments: default settings, exporting to the mock.
    pub fn belljar(&self) -> Server {
        self.server(&self.belljar, &["--http", "127.0.0.1:0"])
            .env("BELLJAR_CACHE_DIR", self.caches.join("belljar"))
            .env("BELLJAR_STATE_DIR", self.scratch.path().join("state"))
            .exporting_to(&self.mock)
    }

    pub fn serve(&self, folder: &Folder) -> Server {
        self.belljar().arg("serve").arg(folder.path())
    }

    pub fn act(&self, component: impl Into<OsString>) -> Server {
        let act = self.server(".peers/bench/venv/bin/act", &["--http", "-l", "127.0.0.1:0"]);
        act.env("XDG_CACHE_HOME", &self.caches).args(["run", "--no-audit", "--mcp"]).arg(component)
    }

    pub fn python(&self, tools: impl IntoIterator<Item = impl Into<OsString>>) -> Server {
        let python = self.server(".peers/bench/venv/bin/python", &["--http"]);
        python.arg("bench/peers/echo_server.py").args(tools)
    }

    /// The official TypeScript SDK, of that major version.
    pub fn node(&self, major: &str) -> Server {
        self.server(".peers/bin/node", &[]).args(["tests/bench/echo.js", major])
    }

    pub fn fastmcp(&self, description: &str) -> Server {
        let python = self.server(".peers/bench/fastmcp/bin/python", &[]);
        python
            .env("FASTMCP_CHECK_FOR_UPDATES", "off")
            .args(["bench/peers/api_server.py", description])
    }

    fn server(&self, program: impl Into<OsString>, http_flags: &'static [&'static str]) -> Server {
        Server::new(program.into(), http_flags, self.log())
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
