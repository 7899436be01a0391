//! The usual tool call, answered without rmcp's service loop, which costs as much as a short call.
//!
//! This only decodes, and refuses nothing. Whatever is not exactly the usual request goes to rmcp.

use std::sync::Arc;

use rmcp::model::{ClientCapabilities, ProtocolVersion, RequestId, ServerJsonRpcMessage};
use serde_json::Value;

use super::client::can_answer;
use super::delivery::Delivery;
use super::message::{Params, ToolCall};
use crate::catalog::{Index, Tool};
use crate::invoke::{Client, Host, RequestInfo};
use crate::sandbox::{Ask, Notice, Question};

pub(super) const STATELESS: ProtocolVersion = ProtocolVersion::V_2026_07_28;

/// False for a tool that is not known yet, which may still be loading.
pub(super) fn never_talks_to_client(tools: &Index<Tool>, call: &ToolCall) -> bool {
    tools.get(&call.params.name).is_some_and(|it| !it.component.needs_client)
}

/// A 2026-07-28 client that asked for no notifications, so that one message answers it.
struct QuietClient(Option<ClientCapabilities>);

impl Client for QuietClient {
    fn can_answer(&self) -> Vec<Ask> {
        can_answer(self.0.clone())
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
    pub id: RequestId,
    pub params: Params,
    client: QuietClient,
}

impl Shortcut {
    /// Gives the call back unless it is a valid 2026-07-28 one that nothing will be streamed to.
    pub fn new(tools: &Index<Tool>, call: Box<ToolCall>) -> Result<Self, Box<ToolCall>> {
        let meta = call.params.meta.as_ref().filter(|it| it.protocol_version() == Some(STATELESS));
        let is_quiet = || {
            meta.is_some_and(|it| it.get_progress_token().is_none() && it.log_level().is_none())
                || never_talks_to_client(tools, &call)
        };
        match meta.and_then(|meta| meta.client_capabilities()).filter(|_| is_quiet()) {
            None => Err(call),
            capabilities => {
                Ok(Self { id: call.id, params: call.params, client: QuietClient(capabilities) })
            }
        }
    }

    pub async fn answer(
        self,
        host: &Arc<Host>,
        info: RequestInfo,
        delivery: &Delivery,
    ) -> ServerJsonRpcMessage {
        let (request, resumption) = self.params.into_request();
        let mut finished = host.call(request, resumption, info, &self.client).await;
        delivery.take_from(&mut finished);
        match finished.into_mcp() {
            Ok(mut result) => {
                result.fill_missing_result_type();
                ServerJsonRpcMessage::response(result, self.id)
            }
            Err(error) => ServerJsonRpcMessage::error(error, Some(self.id)),
        }
    }
}
