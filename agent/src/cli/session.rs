//! Setting up the agent and its servers, and taking them down again.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use belljar_telemetry::otlp::SpanKind;
use belljar_telemetry::redact::Redactor;
use belljar_telemetry::signals::on_signals;
use belljar_telemetry::{Config, Options, Telemetry};
use clap::Args;
use tokio::signal::unix::SignalKind;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::instructions::Instructions;
use crate::memory::Memory;
use crate::metrics::Metrics;
use crate::model::{Model, ModelArgs};
use crate::options::{Behaviour, RunOptions};
use crate::person::Person;
use crate::report::Report;
use crate::run::{self, Agent};
use crate::tap::Tap;
use crate::toolbox::{self, Server, ServerArgs, Tool, Toolbox};
use crate::{secrets, variable};

/// An interrupted call's `notifications/cancelled` is only queued, and closing would drop it.
const TIME_TO_CANCEL: Duration = Duration::from_millis(100);

#[derive(Args)]
pub struct SessionArgs {
    /// Label tokens and cost with this team
    #[arg(long, env = "AGENT_TEAM", value_name = "NAME")]
    team: Option<String>,
    /// Add this file's text to the system prompt
    #[arg(long, env = "AGENT_INSTRUCTIONS", value_name = "FILE")]
    instructions: Option<PathBuf>,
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
    was_interrupted: AtomicBool,
}

impl Session {
    /// Checks the settings. No server is started yet.
    pub fn new(
        args: &SessionArgs,
        tap: Option<Tap>,
        person: Option<Arc<Person>>,
        options: Options,
    ) -> Result<Self> {
        let servers = args.servers.servers()?;
        let keys = secrets::VARIABLES.into_iter().filter_map(variable);
        let secrets: Vec<_> = keys.chain(servers.iter().flat_map(Server::secrets)).collect();
        let (words_held, redactor) = (run::words_to_hold(&secrets), Redactor::new(secrets));
        let instructions = match &args.instructions {
            Some(path) => Instructions::read(path)
                .with_context(|| format!("cannot use the instructions in {}", path.display()))?,
            None => Instructions::default(),
        };
        let model = args.model.model(&redactor)?;
        let config = match &tap {
            Some(tap) => tap.config(crate::NAME)?,
            None => Config::from_env(crate::NAME)?,
        };
        let telemetry = Telemetry::start(config, options)?;
        let team = args.team.clone().filter(|team| !team.is_empty());
        let metrics = Metrics::new(telemetry.meter(), team.clone(), &instructions);
        metrics.expect_model(&model);
        metrics.expect_model(&Model::mock(Behaviour::Normal));
        let agent = Agent {
            model,
            instructions,
            retries: args.model.retries,
            fallback_to_mock: args.model.fallback_to_mock,
            team,
            service: telemetry.service().clone(),
            metrics,
            redactor,
            show_steps: false,
            echo: false,
            words_held,
        };
        let toolbox = Mutex::new(Toolbox::new(servers, person));
        Ok(Self { agent, telemetry, tap, toolbox, was_interrupted: AtomicBool::new(false) })
    }

    /// The servers' spans for this hang under one of the agent's, in a trace apart from any run.
    pub async fn tools(&self, interrupt: &CancellationToken) -> Result<Vec<Tool>> {
        let service = &self.agent.service;
        let mut toolbox = self.toolbox.lock().await;
        let mut span = service.start("list tools", SpanKind::Client, None);
        let listing = toolbox.list(self.tap.as_ref(), toolbox::meta_of(service, &span.context()));
        let listed = interrupt.run_until_cancelled(listing).await;
        match &listed {
            Some(Ok(_)) => {}
            Some(Err(_)) => span.fail("connection_error"),
            None => span.fail("cancelled"),
        }
        service.end(span);
        let tools = (listed.context("interrupted while the servers were starting")?)
            .map_err(|error| anyhow!(self.agent.redactor.redact(&format!("{error:#}"))))?;
        tools.iter().for_each(|tool| self.agent.metrics.expect_tool(&tool.name));
        Ok(tools)
    }

    pub async fn ask(
        &self,
        question: &str,
        options: &RunOptions,
        memory: Option<&mut Memory>,
        interrupt: &CancellationToken,
    ) -> Result<Report> {
        let tools = self.tools(interrupt).await?;
        let report = self.agent.ask(question, &tools, options, memory, interrupt).await;
        self.was_interrupted.store(interrupt.is_cancelled(), Ordering::Relaxed);
        report
    }

    pub async fn close(&self) {
        if self.was_interrupted.load(Ordering::Relaxed) {
            tokio::time::sleep(TIME_TO_CANCEL).await;
        }
        self.toolbox.lock().await.close().await;
        self.telemetry.shutdown();
    }
}

/// A token that Ctrl-C, SIGTERM or a closed terminal cancels.
pub fn on_interrupt() -> CancellationToken {
    on_signals(&[SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()])
}
