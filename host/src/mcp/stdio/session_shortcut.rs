//! A session's call of a tool that may talk to its client, given to the handler without rmcp's
//! service loop.

use std::sync::Arc;

use rmcp::model::{ProtocolVersion, ServerJsonRpcMessage};
use rmcp::{Peer, RoleServer};
use tokio_util::sync::CancellationToken;

use crate::invoke::Host;
use crate::mcp::delivery::Delivery;
use crate::mcp::message::ToolCall;
use crate::mcp::request_info::{self, Origin};
use crate::mcp::{Handler, shortcut};

/// A request that names its own revision is rmcp's to check, and progress is rmcp's to hold back
/// once its request is cancelled.
pub(super) fn takes(call: &ToolCall) -> bool {
    !call.names_its_protocol()
        && call.params.meta.as_ref().is_none_or(|meta| meta.get_progress_token().is_none())
}

pub(super) struct Session {
    pub host: Arc<Host>,
    pub handler: Arc<Handler>,
    pub peer: Peer<RoleServer>,
}

impl Session {
    pub async fn answer(
        &self,
        mut call: Box<ToolCall>,
        protocol: ProtocolVersion,
        cancel: CancellationToken,
        delivery: Arc<Delivery>,
    ) -> ServerJsonRpcMessage {
        let Self { host, handler, peer } = self;
        let meta = call.params.meta.take().unwrap_or_default();
        let info =
            request_info::read(host, &call.id, &meta, Some(protocol), Origin::of(None), cancel);
        let (request, resumption) = call.params.into_request();
        let result = handler.deliver(request, resumption, info, peer, &meta, Some(&delivery)).await;
        shortcut::reply(call.id, result, true)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn is_taken(meta: Value) -> bool {
        let params = json!({"name": "echo", "_meta": meta});
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        takes(&ToolCall::parse(request.to_string().as_bytes()).unwrap())
    }

    #[test]
    fn the_usual_call_takes_it_and_any_that_rmcp_must_see_does_not() {
        assert!(is_taken(Value::Null) && is_taken(json!({"traceparent": "00"})));
        assert!(!is_taken(json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28"})));
        assert!(!is_taken(json!({"progressToken": 1})));
    }
}
