//! Where a scenario is played: on processes started for it, or on a stack that is running.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use belljar_telemetry::terminal;
use reqwest::{Client, Url};
use serde_json::{Value, json};
use sre_copilot::options::RunOptions;
use sre_copilot::report::Report;
use sre_copilot::tap::Tap;
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::process::Command;

use super::catalog::TOOLS;
use super::console::Console;
use super::installed;
use super::operator::{Decision, Operator};
use super::run::Run;
use crate::shop::{self, Fault};

const OWN_SERVICE: &str = "belljar-demo";
const HOST_SERVICE: &str = "mcp-ops-tools";
const REQUEST_LIMIT: Duration = Duration::from_secs(300);

pub struct Stage {
    client: Client,
    shop: Url,
    agent: Agent,
    operator: Option<Operator>,
    /// For a started host's state, and its tools if they are not the usual ones.
    scratch: TempDir,
}

enum Agent {
    Started { tools: PathBuf, tap: Box<Tap>, upstream_timeout: &'static str },
    Running { url: Url, token: String },
}

impl Stage {
    pub async fn start(tools: PathBuf, fault: Fault) -> Result<Self> {
        for tool in TOOLS {
            let file = tools.join(format!("{tool}.wasm"));
            ensure!(file.is_file(), "there is no {}; run `make tools`", file.display());
        }
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let shop = format!("http://{}", listener.local_addr()?).parse()?;
        tokio::spawn(shop::serve(listener, shop::Options::default()));
        // Short only where the demo waits it out, three times.
        let upstream_timeout = if fault == Fault::MetricsTimeout { "2s" } else { "20s" };
        let tap = Box::new(Tap::start(OWN_SERVICE).await?);
        Self::new(shop, Agent::Started { tools, tap, upstream_timeout })
    }

    pub fn running(url: Url, shop: Url) -> Result<Self> {
        let token = std::env::var("ASK_TOKEN").ok().context("set ASK_TOKEN to the agent's own")?;
        Self::new(shop, Agent::Running { url, token })
    }

    fn new(shop: Url, agent: Agent) -> Result<Self> {
        Ok(Self {
            client: Client::builder().no_proxy().timeout(REQUEST_LIMIT).build()?,
            shop,
            agent,
            operator: None,
            scratch: TempDir::new()?,
        })
    }

    /// Gives a host of the stage's own the shop's operations API; a running one must have it.
    pub async fn add_operator(&mut self, host: Option<Url>) -> Result<()> {
        let Agent::Started { tools, .. } = &mut self.agent else {
            self.operator = Some(Operator::of_host(&host.context("this scenario needs --host")?)?);
            return Ok(());
        };
        // A copy, so that the user's own folder gains nothing.
        let folder = self.scratch.path().join("tools");
        std::fs::create_dir(&folder)?;
        for file in TOOLS.iter().flat_map(|it| [format!("{it}.wasm"), format!("{it}.toml")]) {
            std::fs::copy(tools.join(&file), folder.join(&file))
                .with_context(|| format!("cannot copy {file}"))?;
        }
        let demo = std::path::absolute(tools.join("../demo"))?;
        std::os::unix::fs::symlink(demo, self.scratch.path().join("demo"))?;
        let operator = Operator::of_folder(&folder, self.scratch.path().join("state"));
        let api = self.shop.join("ops")?;
        let source = format!("openapi:{api}/openapi.json");
        let add = ["add", &source, "--name", "ops", "--base-url", api.as_str()];
        terminal::notice(format!("$ belljar {}", add.join(" ")));
        terminal::flush();
        operator.belljar(&add).await?;
        (*tools, self.operator) = (folder, Some(operator));
        Ok(())
    }

    /// From now on, the runs' telemetry goes to the console.
    pub async fn open_console(&mut self, port: u16) -> Result<Console> {
        let mut command = Command::new(installed::program("belljar")?);
        self.set_variables(&mut command);
        let Agent::Started { tools, tap, .. } = &mut self.agent else {
            bail!("a running stack shows its traces in Grafana");
        };
        command.arg("console").arg(std::path::absolute(tools)?).arg(format!("--port={port}"));
        let console = Console::start(&mut command).await?;
        **tap = Tap::towards(OWN_SERVICE, &console.addresses.otlp_endpoint).await?;
        Ok(console)
    }

    /// Sends on the last of the telemetry, and gives the folder that a console still reads.
    pub fn close(self) -> TempDir {
        self.scratch
    }

    pub async fn ask_and_decide(
        &self,
        question: &str,
        options: &RunOptions,
        decision: Decision,
    ) -> Result<Run> {
        let operator = self.operator.as_ref().context("there is no operator")?;
        let (before, earlier) = (self.restarts().await?, operator.held().await?);
        let run = tokio::select! {
            run = self.ask(question, options, true) => run?,
            failed = operator.decide(decision, &earlier) => match failed? {},
        };
        Ok(Run { restarts: self.restarts().await?.saturating_sub(before), ..run })
    }

    async fn restarts(&self) -> Result<u64> {
        let response = self.client.get(self.shop.join("ops/restarts")?).send().await?;
        Ok(response.json::<HashMap<String, u64>>().await?.values().sum())
    }

    pub async fn switch(&self, fault: Fault, limit: Duration) -> Result<()> {
        let setting = json!({ "fault": fault, "seconds": limit.as_secs() });
        let response = self.client.put(self.shop.join("fault")?).json(&setting).send().await;
        response.and_then(|it| it.error_for_status()).context("cannot switch the shop's fault")?;
        Ok(())
    }

    pub async fn ask(&self, question: &str, options: &RunOptions, show_steps: bool) -> Result<Run> {
        match &self.agent {
            Agent::Started { tools, tap, upstream_timeout } => {
                let mut command = self.command(tools, options)?;
                tap.divert(&mut command);
                command.env("UPSTREAM_TIMEOUT", upstream_timeout);
                command.arg(question).stderr(if show_steps {
                    Stdio::inherit()
                } else {
                    Stdio::piped()
                });
                let child =
                    command.spawn().context("cannot start sre-copilot; run `make build`")?;
                let output = child.wait_with_output().await?;
                let said = String::from_utf8_lossy(&output.stderr);
                let mut report: Report = (serde_json::from_slice(&output.stdout).ok())
                    .with_context(|| format!("the agent made no run\n{said}"))?;
                report.waterfall = Some(tap.waterfall(&report.trace_id));
                let mut spans = tap.store().spans();
                spans.retain(|span| hex::encode(&span.trace_id) == report.trace_id);
                ensure!(!spans.is_empty(), "the agent exported no span");
                Ok(Run { report, spans, restarts: 0 })
            }
            Agent::Running { url, token } => {
                let body = json!({ "question": question, "options": options });
                let request = self.client.post(url.join("ask")?).bearer_auth(token).json(&body);
                let response = request.send().await.context("cannot reach the agent")?;
                let status = response.status();
                ensure!(
                    status.is_success(),
                    "the agent answered {status}: {}",
                    response.text().await?
                );
                Ok(Run { report: response.json().await?, spans: Vec::new(), restarts: 0 })
            }
        }
    }

    /// Every option is a flag, so that no variable can make a scenario spend money.
    fn command(&self, tools: &Path, options: &RunOptions) -> Result<Command> {
        let program = installed::program("sre-copilot")?;
        let mut command = Command::new(&program);
        // Away from the user's .env, whose timeouts and exporters would change the outcome.
        command.current_dir(program.with_file_name(""));
        command.args([
            "ask",
            "--json",
            "--mode=mock",
            "--retries=1",
            "--keep=0s",
            "--no-input",
            "--host-service",
            HOST_SERVICE,
        ]);
        command.arg("--tools").arg(std::path::absolute(tools)?);
        for (key, value) in json!(options).as_object().into_iter().flatten() {
            command.arg(format!("--{}={}", key.replace('_', "-"), flag_value(value)));
        }
        self.set_variables(&mut command);
        command.env_remove("AGENT_INSTRUCTIONS");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true);
        Ok(command)
    }

    /// What every host of the stage needs.
    fn set_variables(&self, command: &mut Command) {
        // A manifest reads an empty variable as unset.
        command.env("SHOP_URL", self.shop.origin().ascii_serialization()).env("RUNBOOKS_DIR", "");
        // Staged faults do not belong in the user's own history.
        command.env("BELLJAR_STATE_DIR", self.scratch.path().join("state"));
    }
}

fn flag_value(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(flag_value).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}
