//! The tools of every MCP server, under names that a model can call.

mod connection;
mod offer;
mod outcome;
mod servers;

use std::sync::Arc;

use anyhow::{Result, ensure};
use futures::future::join_all;

use crate::conversation::ToolSpec;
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
}

impl Toolbox {
    pub fn new(servers: Vec<Server>) -> Self {
        Self { servers: servers.into_iter().map(|server| (server, None)).collect() }
    }

    /// The tools as of now. Connects to each server that is not connected.
    pub async fn list(&mut self, tap: Option<&Tap>) -> Result<Vec<Tool>> {
        let listings = self.servers.iter_mut().map(|(server, slot)| list_one(server, slot, tap));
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
    server: &Server,
    slot: &mut Option<Arc<Connection>>,
    tap: Option<&Tap>,
) -> Result<(Arc<Connection>, Vec<rmcp::model::Tool>)> {
    if let Some(connection) = slot.clone() {
        if let Ok(tools) = connection.list().await {
            return Ok((connection, tools));
        }
        connection.close().await;
    }
    let connection = slot.insert(Arc::new(Connection::open(server, tap).await?)).clone();
    let tools = connection.list().await?;
    Ok((connection, tools))
}
