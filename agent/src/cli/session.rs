//! Setting up the agent and its servers, and taking them down again.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use belljar_telemetry::redact::Redactor;
use belljar_telemetry::{Config, Options, Telemetry};
use clap::Args;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::metrics::Metrics;
use crate::model::{MOCK, ModelArgs};
use crate::options::RunOptions;
use crate::report::Report;
use crate::run::Agent;
use crate::tap::Tap;
use crate::toolbox::{Server, ServerArgs, Tool, Toolbox};
use crate::{secrets, variable};

/// An interrupted call's `notifications/cancelled` is only queued, and closing would drop it.
const TIME_TO_CANCEL: Duration = Duration::from_millis(100);

#[derive(Args)]
pub struct SessionArgs {
    /// Label tokens and cost with this team
    #[arg(long, env = "AGENT_TEAM", value_name = "NAME")]
    team: Option<String>,
    #[command(flatten)]
    servers: ServerArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    pub options: RunOptions,
}

/// Call [`close`](Self::close) however it went.
pub struct Session {
    pub agent: Agent,
    pub telemetry: Telemetry,
    pub tap: Option<Tap>,
    toolbox: Mutex<Toolbox>,
}

impl Session {
    /// Checks the settings. No server is started yet.
    pub fn new(args: &SessionArgs, tap: Option<Tap>, options: Options) -> Result<Self> {
        let servers = args.servers.servers()?;
        let keys = secrets::VARIABLES.into_iter().filter_map(variable);
        let redactor = Redactor::new(keys.chain(servers.iter().flat_map(Server::secrets)));
        let model = args.model.model(&redactor)?;
        let config = match &tap {
            Some(tap) => tap.config(crate::NAME)?,
            None => Config::from_env(crate::NAME)?,
        };
        let telemetry = Telemetry::start(config, options)?;
        let team = args.team.clone().filter(|team| !team.is_empty());
        let metrics = Metrics::new(telemetry.meter(), team.clone());
        metrics.expect_model(&model.name);
        metrics.expect_model(MOCK);
        let agent = Agent {
            model,
            retries: args.model.retries,
            fallback_to_mock: args.model.fallback_to_mock,
            team,
            service: telemetry.service().clone(),
            metrics,
            redactor,
            show_steps: false,
            interrupt: on_interrupt()?,
        };
        Ok(Self { agent, telemetry, tap, toolbox: Mutex::new(Toolbox::new(servers)) })
    }

    pub async fn tools(&self) -> Result<Vec<Tool>> {
        let mut toolbox = self.toolbox.lock().await;
        let listed =
            self.agent.interrupt.run_until_cancelled(toolbox.list(self.tap.as_ref())).await;
        let tools = (listed.context("interrupted while the servers were starting")?)
            .map_err(|error| anyhow!(self.agent.redactor.redact(&format!("{error:#}"))))?;
        tools.iter().for_each(|tool| self.agent.metrics.expect_tool(&tool.name));
        Ok(tools)
    }

    pub async fn ask(&self, question: &str, options: &RunOptions) -> Result<Report> {
        let tools = self.tools().await?;
        self.agent.ask(question, &tools, options).await
    }

    pub async fn close(&self) {
        if self.agent.interrupt.is_cancelled() {
            tokio::time::sleep(TIME_TO_CANCEL).await;
        }
        self.toolbox.lock().await.close().await;
        self.telemetry.shutdown();
    }
}

/// A token that Ctrl-C, SIGTERM or a closed terminal cancels.
pub fn on_interrupt() -> Result<CancellationToken> {
    let token = CancellationToken::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let (mut signals, token) = (signal(kind)?, token.clone());
        tokio::spawn(async move {
            signals.recv().await;
            token.cancel();
        });
    }
    Ok(token)
}
