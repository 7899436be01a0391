//! `sre-copilot traffic`.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use belljar_telemetry::store::Store;
use belljar_telemetry::{Options, terminal};
use clap::Args;
use tokio::net::TcpListener;
use tokio::time::MissedTickBehavior;
use tokio_util::sync::CancellationToken;

use super::session::{Session, SessionArgs};
use super::{listener, print};

/// What `traffic` asks, in turn.
pub const QUESTIONS: [&str; 8] = [
    "Is the checkout service healthy?",
    "How is cart doing?",
    "Why is payments slow?",
    "Is catalog returning errors?",
    "Are inventory and shipping both up?",
    "Customers report errors at checkout. What is going on?",
    "Is inventory within its latency objective?",
    "What does the runbook say about the payments connection pool?",
];

#[derive(Args)]
pub struct Traffic {
    /// The time between questions
    #[arg(long, default_value = "15s", value_name = "DURATION")]
    #[arg(value_parser = humantime::parse_duration)]
    every: Duration,
    /// Serve /healthz and /metrics here, and POST /ask if ASK_TOKEN is set
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
    #[command(flatten)]
    session: SessionArgs,
}

impl Traffic {
    pub async fn run(self) -> Result<()> {
        ensure!(!self.every.is_zero(), "--every must be above zero");
        let store = self.listen.map(|_| Arc::new(Store::default()));
        let options = Options { prometheus: store.is_some(), store: store.clone() };
        let session = Arc::new(Session::new(&self.session, None, None, options)?);
        terminal::notice(format!("{}: {}", crate::NAME, session.telemetry.config().describe()));
        let outcome = self.serve(&session, store, &super::on_interrupt()).await;
        session.close().await;
        outcome
    }

    async fn serve(
        &self,
        session: &Arc<Session>,
        store: Option<Arc<Store>>,
        stop: &CancellationToken,
    ) -> Result<()> {
        // A server that is down at the start is a mistake; one that goes down later is an incident.
        session.agent.offer(&session.tools(stop).await?, &self.session.options)?;
        let Some((address, store)) = self.listen.zip(store) else {
            return self.keep_asking(session, stop).await;
        };
        let socket = (TcpListener::bind(address).await).with_context(|| {
            format!("cannot listen on {address}; give --listen another address")
        })?;
        terminal::notice(format!("{}: listening on http://{}", crate::NAME, socket.local_addr()?));
        let router =
            listener::router(session.clone(), store, self.session.options.clone(), stop.clone());
        let interrupted = stop.clone().cancelled_owned();
        let server =
            async { Ok(axum::serve(socket, router).with_graceful_shutdown(interrupted).await?) };
        tokio::try_join!(server, self.keep_asking(session, stop)).map(|((), ())| ())
    }

    async fn keep_asking(&self, session: &Session, stop: &CancellationToken) -> Result<()> {
        let mut clock = tokio::time::interval(self.every);
        clock.set_missed_tick_behavior(MissedTickBehavior::Delay);
        for question in QUESTIONS.iter().cycle() {
            if stop.run_until_cancelled(clock.tick()).await.is_none() {
                break;
            }
            match session.ask(question, &self.session.options, None, stop).await {
                Ok(report) => print(format_args!("{question}\n  {}\n", report.brief()))?,
                Err(error) => terminal::notice(format!("warning: {error:#}")),
            }
        }
        Ok(())
    }
}
