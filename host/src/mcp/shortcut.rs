//! The usual tool call, answered without rmcp's service loop, which costs as much as a short call.
//!
//! This only decodes, and refuses nothing. Whatever is not exactly the usual request goes to rmcp.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use rmcp::model::{
    ClientCapabilities, ErrorData, ProtocolVersion, RequestId, ServerJsonRpcMessage, ServerResult,
};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::client::can_answer;
use super::delivery::Delivery;
use super::message::ToolCall;
use super::request_info::{self, Origin};
use crate::catalog::{Index, Tool};
use crate::invoke::{Client, Host, RequestInfo};
use crate::sandbox::{Ask, Notice, Question};

pub(super) const STATELESS: ProtocolVersion = ProtocolVersion::V_2026_07_28;

/// False for a tool that is not known yet, which may still be loading.
pub(super) fn never_talks_to_client(tools: &Index<Tool>, call: &ToolCall) -> bool {
    tools.get(&call.params.name).is_some_and(|it| !it.component.needs_client)
}

/// A client that one message answers: it asked for no notifications, or its tool sends none.
struct QuietClient(Option<ClientCapabilities>);

impl Client for QuietClient {
    fn can_answer(&self) -> Vec<Ask> {
        can_answer(self.0.as_ref())
    }

    fn answers_in_next_request(&self) -> bool {
        true
    }

    async fn answer(&self, _: &Question) -> Result<Value, String> {
        Err("cannot be asked in place".into())
    }

    async fn hear(&self, _: &str, _: Notice) {}
}

/// A call that can take the shortcut.
pub(super) struct Shortcut {
    pub call: Box<ToolCall>,
    protocol: ProtocolVersion,
    client: Box<QuietClient>,
}

impl Shortcut {
    /// Gives the call back unless it is a valid 2026-07-28 one that nothing will be streamed to.
    pub fn stateless(tools: &Index<Tool>, call: Box<ToolCall>) -> Result<Self, Box<ToolCall>> {
        let meta = call.params.meta.as_ref().filter(|it| it.protocol_version() == Some(STATELESS));
        let is_quiet = || {
            never_talks_to_client(tools, &call)
                || meta
                    .is_some_and(|it| it.get_progress_token().is_none() && it.log_level().is_none())
        };
        match meta.and_then(|meta| meta.client_capabilities()).filter(|_| is_quiet()) {
            None => Err(call),
            can => Ok(Self { call, protocol: STATELESS, client: QuietClient(can).into() }),
        }
    }

    /// Gives the call back unless it needs nothing of its session but the `protocol`. A request that
    /// names its own revision is rmcp's to check.
    pub fn in_session(
        tools: &Index<Tool>,
        call: Box<ToolCall>,
        protocol: &ProtocolVersion,
    ) -> Result<Self, Box<ToolCall>> {
        if call.names_its_protocol() || !never_talks_to_client(tools, &call) {
            return Err(call);
        }
        Ok(Self { call, protocol: protocol.clone(), client: QuietClient(None).into() })
    }

    pub fn info(&mut self, host: &Host, origin: Origin, cancel: CancellationToken) -> RequestInfo {
        let meta = self.call.params.meta.take().unwrap_or_default();
        request_info::read(host, &self.call.id, &meta, Some(self.protocol.clone()), origin, cancel)
    }

    pub async fn answer(
        self,
        host: &Arc<Host>,
        info: RequestInfo,
        delivery: &Delivery,
    ) -> ServerJsonRpcMessage {
        let (request, resumption) = self.call.params.into_request();
        let mut finished = host.call(request, resumption, info, &*self.client).await;
        delivery.take_from(&mut finished);
        reply(self.call.id, finished.into_mcp(), self.protocol.has_initialize())
    }
}

/// Shapes a result for its revision, as rmcp would.
pub(super) fn reply(
    id: RequestId,
    result: Result<ServerResult, ErrorData>,
    in_session: bool,
) -> ServerJsonRpcMessage {
    match result {
        Ok(mut result) => {
            if in_session {
                result.strip_result_type_for_legacy_peer();
                result.strip_non_object_output_for_legacy_peer();
            } else {
                result.fill_missing_result_type();
            }
            ServerJsonRpcMessage::response(result, id)
        }
        Err(error) => ServerJsonRpcMessage::error(error, Some(id)),
    }
}

/// Runs `call` as far as it goes without waiting, which for a short one is to its end: a task would
/// cost a good part of it. None if it must go on, and then it needs a task.
pub(super) fn begin<T>(call: &mut BoxFuture<'static, T>) -> Option<std::thread::Result<T>> {
    AssertUnwindSafe(call).catch_unwind().now_or_never()
}
