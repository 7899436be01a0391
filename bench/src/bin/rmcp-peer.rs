//! The benchmark's echo tool as a native program, on rmcp's own service loop and transports. With
//! `--http` it serves on a free loopback port.

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::serve::ListenerExt;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::net::unix::pipe::OpenOptions;

struct Echo;

impl ServerHandler for Echo {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let schema = json!({"type": "object", "properties": {"text": {"type": "string"}}});
        let echo = Tool::new("echo", "Answers with its text.", rmcp::model::object(schema));
        Ok(ListToolsResult::with_all_items(vec![echo]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(Value::String(text)) = request.arguments.and_then(|mut it| it.remove("text"))
        else {
            return Err(ErrorData::invalid_params("text: expected a string", None));
        };
        Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into())
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    if std::env::args().any(|word| word == "--http") {
        over_http().await
    } else {
        over_pipes().await
    }
}

/// As rmcp's `stdio_pipes` opens them. Its plain `stdio` is slower, with a thread for each read.
async fn over_pipes() -> Result<()> {
    let pipes = OpenOptions::new();
    let transport =
        (pipes.open_receiver("/proc/self/fd/0")?, pipes.open_sender("/proc/self/fd/1")?);
    Echo.serve(transport).await?.waiting().await?;
    Ok(())
}

async fn over_http() -> Result<()> {
    let config = StreamableHttpServerConfig::default().with_json_response(true);
    let sessions = Arc::new(LocalSessionManager::default());
    let service = StreamableHttpService::new(|| Ok(Echo), sessions, config);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok(axum::serve(listener, Router::new().route_service("/mcp", service)).await?)
}
