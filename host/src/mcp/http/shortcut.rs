//! Which HTTP requests can take the shortcut: those whose headers rmcp would find nothing wrong with.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, StatusCode};
use rmcp::model::{self, ErrorCode, JsonRpcMessage, ProtocolVersion};
use serde_json::{Map, Value};

use super::accept::BOTH;
use super::body::Charge;
use super::reply::{self, EVENT_STREAM, JSON, Reply};
use super::sessions::InUse;
use crate::caller::Caller;
use crate::catalog::{Index, Tool};
use crate::invoke::{Host, RequestInfo};
use crate::mcp::delivery::Delivery;
use crate::mcp::message::ToolCall;
use crate::mcp::request_info::SESSION_ID;
use crate::mcp::shortcut::{self, STATELESS, Shortcut};

pub static PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
pub static METHOD: HeaderName = HeaderName::from_static("mcp-method");
static NAME: HeaderName = HeaderName::from_static("mcp-name");

const USUAL_BYTES: usize = 1 << 10;
const KEPT_BYTES: usize = 8 << 20;
/// In a session, a call that may take longer is left to rmcp, whose pings keep proxies waiting.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);

/// None if rmcp must look at the request.
pub fn decode(host: &Host, headers: &HeaderMap, body: &[u8], caller: &Caller) -> Option<Shortcut> {
    let snapshot = Some(host.catalog().snapshot()).filter(|it| it.ready)?;
    if only(headers, &SESSION_ID).is_none() {
        let tool = snapshot.tool_for(caller, only(headers, &NAME)?)?;
        return decode_stateless(&tool.listing, &snapshot.tools, headers, body);
    }
    let version = usual_version(headers)
        .filter(|_| !headers.contains_key(&METHOD) && !headers.contains_key(&NAME))?;
    let protocol = ProtocolVersion::KNOWN_VERSIONS.iter().find(|it| it.as_str() == version)?;
    let call = ToolCall::parse(body)?;
    let limits = &snapshot.tool_for(caller, &call.params.name)?.component.sandbox.limits;
    (limits.timeout.0 <= LONGEST_SILENCE).then_some(())?;
    Shortcut::in_session(&snapshot.tools, call, protocol).ok()
}

fn decode_stateless(
    tool: &model::Tool,
    tools: &Index<Tool>,
    headers: &HeaderMap,
    body: &[u8],
) -> Option<Shortcut> {
    let usual = usual_version(headers)? == STATELESS.as_str()
        && only(headers, &METHOD)? == "tools/call"
        && !binds_headers(&tool.input_schema);
    let call =
        usual.then(|| ToolCall::parse(body))?.filter(|call| call.params.name == tool.name)?;
    Shortcut::stateless(tools, call).ok()
}

/// The revision that a request with the usual media types names.
fn usual_version(headers: &HeaderMap) -> Option<&str> {
    let usual = only(headers, &CONTENT_TYPE)? == JSON && only(headers, &ACCEPT)? == BOTH;
    only(headers, &PROTOCOL_VERSION).filter(|_| usual)
}

/// A client cancels by hanging up, which drops this.
pub async fn answer(
    host: &Arc<Host>,
    shortcut: Shortcut,
    info: RequestInfo,
    delivery: &Delivery,
) -> Reply {
    let message = shortcut.answer(host, info, delivery).await;
    let status = match &message {
        JsonRpcMessage::Error(error)
            if error.error.code == ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY =>
        {
            StatusCode::BAD_REQUEST
        }
        _ => StatusCode::OK,
    };
    let mut body = Vec::with_capacity(USUAL_BYTES);
    sonic_rs::to_writer(&mut body, &message).ok();
    drop(message);
    // Escaping reserves six times a text's size, which a slow reader must not hold on to.
    body.shrink_to(KEPT_BYTES);
    reply::whole(status, JSON, body)
}

/// In a session a call outlives its connection. The client cancels it with a notification, and it
/// then gets no answer.
pub async fn answer_in_session(
    host: Arc<Host>,
    shortcut: Shortcut,
    info: RequestInfo,
    delivery: Arc<Delivery>,
    session: InUse,
    charge: Charge,
) -> Reply {
    let (id, cancel) = (shortcut.call.id.clone(), info.cancel.clone());
    session.unanswered.add(id.clone(), delivery.clone(), Some(cancel.clone()));
    let mut answering = async move {
        let reply = answer(&host, shortcut, info, &delivery).await;
        drop((session.unanswered.remove(&id), charge));
        Some(reply).filter(|_| !cancel.is_cancelled())
    }
    .boxed();
    let reply = match shortcut::begin(&mut answering) {
        Some(ended) => ended.ok(),
        None => tokio::spawn(answering).await.ok(),
    };
    reply.flatten().unwrap_or_else(|| reply::whole(StatusCode::OK, EVENT_STREAM, ""))
}

fn only<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<&'a str> {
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
        decode_stateless(&tool, &Index::new(), &(&headers).try_into().unwrap(), body.as_bytes())
            .is_some()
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
