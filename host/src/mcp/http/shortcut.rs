//! Which HTTP requests can take the shortcut: those whose headers rmcp would find nothing wrong with.

use std::sync::Arc;

use http::request::Parts;
use http::{HeaderMap, StatusCode};
use rmcp::model::{self, ErrorCode, JsonRpcMessage};
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use super::reply::{self, JSON, Reply};
use crate::caller::Caller;
use crate::catalog::{Index, Tool};
use crate::invoke::Host;
use crate::mcp::delivery::Delivery;
use crate::mcp::message::ToolCall;
use crate::mcp::request_info;
use crate::mcp::shortcut::{STATELESS, Shortcut};

const KEPT_BYTES: usize = 8 << 20;

/// None if rmcp must look at the request.
pub fn decode(host: &Host, headers: &HeaderMap, body: &[u8], caller: &Caller) -> Option<Shortcut> {
    let (snapshot, name) = (host.catalog().snapshot(), only(headers, "mcp-name")?);
    let tool = snapshot.tool_for(caller, name).filter(|_| snapshot.ready)?;
    decode_for(&tool.listing, &snapshot.tools, headers, body)
}

fn decode_for(
    tool: &model::Tool,
    tools: &Index<Tool>,
    headers: &HeaderMap,
    body: &[u8],
) -> Option<Shortcut> {
    let usual = only(headers, "mcp-protocol-version")? == STATELESS.as_str()
        && only(headers, "mcp-method")? == "tools/call"
        && only(headers, "content-type")? == JSON
        && only(headers, "accept")? == "application/json, text/event-stream"
        && !binds_headers(&tool.input_schema);
    let call =
        usual.then(|| ToolCall::parse(body))?.filter(|call| call.params.name == tool.name)?;
    Shortcut::new(tools, call).ok()
}

/// A client cancels by hanging up, which drops this. So does `stop`.
pub async fn answer(
    host: &Arc<Host>,
    mut shortcut: Shortcut,
    head: &Parts,
    delivery: &Delivery,
    stop: &CancellationToken,
) -> Reply {
    let meta = shortcut.params.meta.take().unwrap_or_default();
    let info = request_info::read(
        host,
        &shortcut.id,
        &meta,
        Some(STATELESS),
        Some(head),
        stop.child_token(),
    );
    let message = shortcut.answer(host, info, delivery).await;
    let status = match &message {
        JsonRpcMessage::Error(error)
            if error.error.code == ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY =>
        {
            StatusCode::BAD_REQUEST
        }
        _ => StatusCode::OK,
    };
    let mut body = sonic_rs::to_vec(&message).unwrap_or_default();
    drop(message);
    // Escaping reserves six times a text's size, which a slow reader must not hold on to.
    body.shrink_to(KEPT_BYTES);
    reply::whole(status, JSON, body)
}

fn only<'a>(headers: &'a HeaderMap, name: &'static str) -> Option<&'a str> {
    let mut values = headers.get_all(name).into_iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}

/// Whether any argument must also come as an `Mcp-Param-*` header.
fn binds_headers(schema: &Map<String, Value>) -> bool {
    let properties = schema.get("properties").and_then(Value::as_object);
    let mut below = properties.into_iter().flat_map(Map::values).filter_map(Value::as_object);
    schema.contains_key("x-mcp-header") || below.any(binds_headers)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Whether the official clients' request takes the shortcut, after `change`.
    fn is_taken(change: impl FnOnce(&mut Value)) -> bool {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let mut request = json!({
            "headers": {
                "mcp-protocol-version": "2026-07-28",
                "mcp-method": "tools/call",
                "content-type": "application/json",
                "accept": "application/json, text/event-stream",
            },
            "tool": {"name": "echo", "inputSchema": {"properties": {"text": {}}}},
            "body": {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "echo", "_meta": meta}},
        });
        change(&mut request);
        let headers: std::collections::HashMap<String, String> =
            serde_json::from_value(request["headers"].take()).unwrap();
        let (tool, body) =
            (serde_json::from_value(request["tool"].take()).unwrap(), request["body"].to_string());
        decode_for(&tool, &Index::new(), &(&headers).try_into().unwrap(), body.as_bytes()).is_some()
    }

    #[test]
    fn the_usual_request_takes_it_and_any_that_rmcp_must_check_does_not() {
        assert!(is_taken(|_| ()));
        assert!(!is_taken(
            |it| it["headers"]["accept"] = json!("text/event-stream, application/json")
        ));
        assert!(!is_taken(|it| it["body"]["params"]["name"] = json!("other")));
        assert!(!is_taken(|it| it["body"]["params"]["_meta"] = json!({})));
        assert!(!is_taken(|it| it["body"]["params"]["_meta"]["progressToken"] = json!(1)));
        assert!(!is_taken(
            |it| it["tool"]["inputSchema"]["properties"]["text"]["x-mcp-header"] = json!("Text")
        ));
    }
}
