//! One MCP server, in whichever protocol era it speaks.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use belljar_telemetry::terminal;
use rmcp::model::{CallToolRequestParams, MetaObject, ProtocolVersion, RequestMetaObject, Tool};
use rmcp::service::{
    ClientCacheConfig, ClientLifecycleMode, ClientServiceExt, RoleClient, RunningService,
};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess, Transport};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use serde_json::{Map, Value};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{ChildStderr, Command};
use tokio::sync::RwLock;

use super::Outcome;
use super::desk::Desk;
use super::servers::{Address, Server};
use super::traced::{Parent, Traced};
use crate::person::Person;
use crate::secrets;
use crate::tap::Tap;

/// Long enough for a launcher to download its server, or a host to compile its tools.
const START_LIMIT: Duration = Duration::from_secs(60);
/// How long what a server wrote before it went has to arrive.
const LAST_WORDS: Duration = Duration::from_secs(1);
const MAX_STDERR_LINE: u64 = 8192;
/// Each write that a call has approved takes a round.
const MAX_ROUNDS: usize = 1000;

type Client = RunningService<RoleClient, Desk>;

pub struct Connection {
    pub name: String,
    /// The value of `network.transport`.
    pub transport: &'static str,
    pub protocol_version: Option<String>,
    timeout: Duration,
    /// Written only to close it.
    client: RwLock<Client>,
}

impl Connection {
    pub(super) async fn open(
        server: &Server,
        tap: Option<&Tap>,
        person: Option<Arc<Person>>,
        parent: Parent,
    ) -> Result<Self> {
        let Server { name, remedy, .. } = server;
        let desk = Desk::new(name.clone(), person);
        let (transport, client) = match &server.address {
            Address::Command { program, args, env } => {
                let mut command = Command::new(program);
                // The agent's keys and its name are not the server's.
                for name in secrets::VARIABLES.iter().chain(&["OTEL_SERVICE_NAME"]) {
                    command.env_remove(name);
                }
                if let Some(tap) = tap {
                    tap.divert(&mut command);
                }
                command.args(args).envs(env).kill_on_drop(true);
                ("pipe", start(command, desk, parent).await)
            }
            Address::Url { url, headers } => {
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                let config = config.custom_headers(headers.clone());
                let transport = StreamableHttpClientTransport::from_config(config);
                ("tcp", greet(Traced(transport, parent), desk).await)
            }
        };
        let client = client.map_err(|error| {
            anyhow!("cannot connect to the MCP server {name} ({}); {remedy}", error.root_cause())
        })?;
        // A cached list would hide a server's death until tokens had been spent.
        client.set_response_cache_config(ClientCacheConfig::disabled()).await;
        Ok(Self {
            name: name.clone(),
            transport,
            protocol_version: client.peer_info().map(|info| info.protocol_version.to_string()),
            timeout: server.timeout,
            client: RwLock::new(client),
        })
    }

    pub(super) async fn list(&self) -> Result<Vec<Tool>> {
        let client = self.client.read().await;
        if client.peer_info().is_some_and(|info| info.capabilities.tools.is_none()) {
            return Ok(Vec::new());
        }
        let failed = || format!("the MCP server {} did not list its tools", self.name);
        let listed = tokio::time::timeout(START_LIMIT, client.list_all_tools()).await;
        listed.with_context(failed)?.with_context(failed)
    }

    /// Dropping the future cancels the call.
    pub async fn call(
        &self,
        tool: &str,
        arguments: Map<String, Value>,
        meta: Map<String, Value>,
    ) -> Outcome {
        let mut params = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        params.meta = Some(RequestMetaObject(MetaObject(meta)));
        let client = self.client.read().await;
        let call = client.call_tool_with_mrtr_max_rounds(params, MAX_ROUNDS);
        match client.service().attend(call, self.timeout).await {
            Some(Ok(result)) => Outcome::of_result(&result),
            Some(Err(error)) => Outcome::of_error(&self.name, error),
            None => {
                let limit = humantime::format_duration(self.timeout);
                Outcome::error("timeout", format!("The tool did not answer in {limit}."))
            }
        }
    }

    /// Returns once a started server, and all that it started, has gone.
    pub(super) async fn close(&self) {
        self.client.write().await.close().await.ok();
    }
}

async fn start(command: Command, desk: Desk, parent: Parent) -> Result<Client> {
    let (process, stderr) = TokioChildProcess::builder(command).stderr(Stdio::piped()).spawn()?;
    let relay = tokio::spawn(relay(stderr.context("it has no stderr")?));
    let pid = process.id().and_then(|id| Pid::from_raw(id as i32)).context("it has no id")?;
    let client = greet(Traced(process, parent), desk).await;
    match &client {
        Ok(client) => close_after_exit(pid, client),
        Err(_) => drop(tokio::time::timeout(LAST_WORDS, relay).await),
    }
    client
}

/// A dead server's stdout stays open if a child of its own holds it.
fn close_after_exit(server: Pid, client: &Client) {
    let connection = client.cancellation_token();
    std::thread::spawn(move || {
        // The transport collects the exit status, so leave it there.
        let exit = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        retry_on_intr(|| waitid(WaitId::Pid(server), exit)).ok();
        std::thread::sleep(LAST_WORDS);
        connection.cancel();
    });
}

/// Passes on what a server prints, with no power over the terminal.
async fn relay(stderr: ChildStderr) {
    let mut stderr = BufReader::new(stderr);
    let mut line = Vec::new();
    while let Ok(1..) = (&mut stderr).take(MAX_STDERR_LINE).read_until(b'\n', &mut line).await {
        terminal::notice(String::from_utf8_lossy(&line));
        line.clear();
    }
}

async fn greet(transport: impl Transport<RoleClient> + 'static, desk: Desk) -> Result<Client> {
    let lifecycle = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    };
    let greeted =
        tokio::time::timeout(START_LIMIT, desk.serve_with_lifecycle(transport, lifecycle));
    Ok(greeted.await.map_err(|_| anyhow!("it did not answer in {} s", START_LIMIT.as_secs()))??)
}
