//! The usual stateless tool call, answered without the service loop that rmcp starts for each.
//!
//! This refuses nothing. Whatever is not exactly the usual, valid request goes to rmcp, which
//! checks it and words the refusal.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures::future::BoxFuture;
use http::request::Parts;
use http::{HeaderMap, StatusCode};
use rmcp::model::{ProtocolVersion, ServerJsonRpcMessage, ServerResult};
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use super::body::Charge;
use super::reply::{self, JSON, Reply};
use crate::invoke::Host;
use crate::mcp::message::ToolCall;
use crate::mcp::{origin, requests};

const VERSION: ProtocolVersion = ProtocolVersion::V_2026_07_28;

/// The reply, if this request can take the shortcut. `stop` cancels the call.
pub fn answer(
    host: &Arc<Host>,
    head: &Parts,
    body: &[u8],
    stop: &CancellationToken,
) -> Option<impl Future<Output = Reply> + use<>> {
    let (headers, snapshot) = (&head.headers, host.catalog().snapshot());
    let tool = snapshot.tools.get(only(headers, "mcp-name")?).filter(|_| snapshot.ready)?.clone();
    let usual = only(headers, "mcp-protocol-version")? == VERSION.as_str()
        && only(headers, "mcp-method")? == "tools/call"
        && only(headers, "content-type")? == JSON
        && only(headers, "accept")? == "application/json, text/event-stream"
        && tool.component.is_silent()
        && !binds_headers(&tool.listing.input_schema);
    let ToolCall { id, params, .. } = usual.then(|| ToolCall::parse(body))??;
    let meta = params.meta?;
    let agrees = params.name == tool.name
        && params.request_state.is_none()
        && meta.protocol_version()? == VERSION
        && meta.client_capabilities().is_some();
    let cancel = agrees.then(|| stop.child_token())?;
    let origin = origin::read(host, &id, &meta, Some(VERSION), Some(head), cancel.clone());
    if !origin.may_use(&tool) {
        return None;
    }
    let (host, charge) = (host.clone(), head.extensions.get::<Arc<Charge>>().cloned());
    let call = Box::pin(async move {
        let _held = charge;
        let arguments = params.arguments.unwrap_or_default();
        let message = match requests::call_silent(&host, &snapshot, &tool, arguments, &origin).await
        {
            Ok(result) => ServerJsonRpcMessage::response(ServerResult::CallToolResult(result), id),
            Err(error) => ServerJsonRpcMessage::error(error, Some(id)),
        };
        reply::whole(StatusCode::OK, JSON, sonic_rs::to_vec(&message).unwrap_or_default())
    });
    Some(CancelOnDrop { call: Some(call), cancel })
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

/// A client cancels by hanging up, which drops this. The call still has its span to end.
struct CancelOnDrop {
    call: Option<BoxFuture<'static, Reply>>,
    cancel: CancellationToken,
}

impl Future for CancelOnDrop {
    type Output = Reply;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Reply> {
        let Some(mut call) = self.call.take() else { return Poll::Pending };
        let poll = call.as_mut().poll(context);
        self.call = poll.is_pending().then_some(call);
        poll
    }
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let Some(call) = self.call.take() {
            self.cancel.cancel();
            tokio::spawn(call);
        }
    }
}
