//! A `belljar console` on the scenario's own tools and history.

use std::process::Stdio;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio_util::sync::CancellationToken;

/// Stops when dropped.
pub struct Console {
    process: Child,
    pub addresses: Addresses,
}

#[derive(Deserialize)]
pub struct Addresses {
    pub url: String,
    pub otlp_endpoint: String,
}

impl Console {
    pub async fn start(command: &mut Command) -> Result<Self> {
        command.arg("--json").stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true);
        let mut process = command.spawn().context("cannot start belljar; run `make build`")?;
        let output = process.stdout.take().context("the console has no output")?;
        let line = BufReader::new(output).lines().next_line().await?;
        let addresses = serde_json::from_str(&line.context("the console did not start")?)?;
        Ok(Self { process, addresses })
    }

    pub fn page_of(&self, trace_id: &str) -> String {
        format!("{}#/traces/{trace_id}", self.addresses.url)
    }

    pub async fn serve_until(mut self, interrupt: &CancellationToken) -> Result<()> {
        // Ctrl-C reaches the console too, which then ends well.
        match interrupt.run_until_cancelled(self.process.wait()).await.transpose()? {
            Some(status) if !status.success() => bail!("the console stopped ({status})"),
            Some(_) => Ok(()),
            None => Ok(self.process.kill().await?),
        }
    }
}
