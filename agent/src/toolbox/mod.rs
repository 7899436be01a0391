//! The tools of every MCP server, under names that a model can call.

mod connection;
mod desk;
mod offer;
mod outcome;
mod servers;
mod traced;

use std::sync::Arc;

use anyhow::{Result, ensure};
use belljar_telemetry::{Service, SpanContext};
use futures::future::join_all;
use serde_json::{Map, Value};
use tokio::sync::watch;

use crate::conversation::ToolSpec;
use crate::person::Person;
use crate::tap::Tap;

pub use connection::Connection;
pub use outcome::Outcome;
pub use servers::{Server, ServerArgs};

pub struct Tool {
    /// The server's name for it, which telemetry uses. The model's may differ.
    pub name: String,
    pub spec: ToolSpec,
    pub connection: Arc<Connection>,
}

/// Call [`close`](Self::close) when done, so that servers can flush their telemetry.
pub struct Toolbox {
    servers: Vec<(Server, Option<Arc<Connection>>)>,
    person: Option<Arc<Person>>,
    parent: watch::Sender<Map<String, Value>>,
}

/// The `_meta` that makes a server's span a child of `span`.
pub fn meta_of(service: &Service, span: &SpanContext) -> Map<String, Value> {
    let mut meta = Map::new();
    service.config().propagators.inject(span, None, |key, value| {
        meta.insert(key.into(), value.into());
    });
    meta
}

impl Toolbox {
    pub fn new(servers: Vec<Server>, person: Option<Arc<Person>>) -> Self {
        let servers = servers.into_iter().map(|server| (server, None)).collect();
        Self { servers, person, parent: watch::Sender::default() }
    }

    /// The tools as of now. Connects to each server that is not connected.
    pub async fn list(&mut self, tap: Option<&Tap>, meta: Map<String, Value>) -> Result<Vec<Tool>> {
        self.parent.send_replace(meta);
        let listings = self.servers.iter_mut().map(|(server, slot)| {
            list_one(
                slot,
                Connection::open(server, tap, self.person.clone(), self.parent.subscribe()),
            )
        });
        let listings: Result<Vec<_>> =
            join_all(listings.collect::<Vec<_>>()).await.into_iter().collect();
        let mut listed = Vec::new();
        for (connection, tools) in listings? {
            listed.extend(tools.into_iter().map(|tool| (connection.clone(), tool)));
        }
        ensure!(
            !listed.is_empty(),
            "no server lists a tool; run `make tools`, or point --tools at a folder of components"
        );
        let origins: Vec<_> =
            listed.iter().map(|(to, tool)| (to.name.as_str(), &*tool.name)).collect();
        let names = offer::names(&origins);
        let tools = listed.into_iter().zip(names).map(|((connection, tool), name)| Tool {
            spec: offer::spec(name, tool.description.as_deref(), &tool.input_schema),
            name: tool.name.into(),
            connection,
        });
        Ok(tools.collect())
    }

    pub async fn close(&mut self) {
        let open: Vec<_> = self.servers.iter_mut().filter_map(|(_, slot)| slot.take()).collect();
        join_all(open.iter().map(|connection| connection.close())).await;
    }
}

async fn list_one(
    slot: &mut Option<Arc<Connection>>,
    open: impl Future<Output = Result<Connection>>,
) -> Result<(Arc<Connection>, Vec<rmcp::model::Tool>)> {
    if let Some(connection) = slot.clone() {
        if let Ok(tools) = connection.list().await {
            return Ok((connection, tools));
        }
        connection.close().await;
    }
    let connection = slot.insert(Arc::new(open.await?)).clone();
    let tools = connection.list().await?;
    Ok((connection, tools))
}
