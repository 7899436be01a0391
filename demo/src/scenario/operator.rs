//! The person who decides on held writes, played through `belljar`'s own commands.

use std::convert::Infallible;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use belljar_telemetry::terminal;
use reqwest::Url;
use serde::Deserialize;
use tokio::process::Command;

use super::installed;

const LOOK_EVERY: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub enum Decision {
    Approve,
    Decline,
}

pub struct Operator {
    /// Which host each command is about.
    flags: [OsString; 2],
    variable: (&'static str, OsString),
}

#[derive(Deserialize)]
struct Held {
    id: String,
}

impl Operator {
    pub fn of_folder(tools: &Path, state: PathBuf) -> Self {
        Self {
            flags: ["--dir".into(), tools.into()],
            variable: ("BELLJAR_STATE_DIR", state.into()),
        }
    }

    pub fn of_host(url: &Url) -> Result<Self> {
        let token =
            std::env::var_os("OPERATOR_TOKEN").context("set OPERATOR_TOKEN to an approver's")?;
        Ok(Self {
            flags: ["--url".into(), url.as_str().into()],
            variable: ("BELLJAR_TOKEN", token),
        })
    }

    /// Runs a command of `belljar`, and gives what it printed.
    pub async fn belljar(&self, words: &[&str]) -> Result<Vec<u8>> {
        let mut command = Command::new(installed::program("belljar")?);
        command.args(words).args(&self.flags).env(self.variable.0, &self.variable.1);
        let output = command.stdin(Stdio::null()).output().await;
        let output = output.context("cannot start belljar; run `make build`")?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "`belljar {}` failed: {said}", words.join(" "));
        Ok(output.stdout)
    }

    pub async fn held(&self) -> Result<Vec<String>> {
        let held: Vec<Held> =
            serde_json::from_slice(&self.belljar(&["approvals", "--json"]).await?)?;
        Ok(held.into_iter().map(|it| it.id).collect())
    }

    /// Decides on the next write that is held, and on no other, since a host may be shared.
    pub async fn decide(&self, decision: Decision, earlier: &[String]) -> Result<Infallible> {
        let id = loop {
            tokio::time::sleep(LOOK_EVERY).await;
            if let Some(id) = self.held().await?.into_iter().find(|id| !earlier.contains(id)) {
                break id;
            }
        };
        let verb = match decision {
            Decision::Approve => "approve",
            Decision::Decline => "decline",
        };
        let listing = self.belljar(&["approvals"]).await?;
        terminal::notice(format!("$ belljar approvals\n{}", String::from_utf8_lossy(&listing)));
        terminal::notice(format!("$ belljar {verb} {id}"));
        self.belljar(&[verb, &id]).await?;
        std::future::pending().await
    }
}
