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
use crate::invoke::{Client, Host, RequestInfo, Resumption};
use crate::sandbox::{Ask, Notice, Question};
use crate::source::Request;

pub(super) const STATELESS: ProtocolVersion = ProtocolVersion::V_2026_07_28;

/// A client that will be sent nothing but the reply.
struct QuietClient {
    /// What a stateless request says that its sender can do. A session's client is not asked here.
    capabilities: Option<ClientCapabilities>,
}

impl Client for QuietClient {
    fn can_answer(&self) -> Vec<Ask> {
        can_answer(self.capabilities.clone())
    }

    fn answers_in_next_request(&self) -> bool {
        self.capabilities.is_some()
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
    pub protocol: ProtocolVersion,
    client: QuietClient,
}

impl Shortcut {
    /// Gives the call back unless it is a valid one that nothing will be streamed to.
    /// `of_session` is the revision that `initialize` agreed on, if there was one.
    pub fn new(
        tools: &Index<Tool>,
        call: Box<ToolCall>,
        of_session: Option<&ProtocolVersion>,
    ) -> Result<Self, Box<ToolCall>> {
        let meta = call.params.meta.as_ref();
        let is_mute = || tools.get(&call.params.name).is_some_and(|it| !it.component.needs_client);
        let (protocol, capabilities) = match (meta.and_then(|it| it.protocol_version()), of_session)
        {
            (None, Some(protocol)) if is_mute() => (protocol.clone(), None),
            (Some(protocol), _) if protocol == STATELESS => {
                let quiet = meta.filter(|it| {
                    (it.get_progress_token().is_none() && it.log_level().is_none()) || is_mute()
                });
                match quiet.and_then(|it| it.client_capabilities()) {
                    None => return Err(call),
                    capabilities => (protocol, capabilities),
                }
            }
            _ => return Err(call),
        };
        Ok(Self {
            id: call.id,
            params: call.params,
            protocol,
            client: QuietClient { capabilities },
        })
    }

    pub async fn answer(
        self,
        host: &Arc<Host>,
        info: RequestInfo,
        delivery: &Delivery,
    ) -> ServerJsonRpcMessage {
        let Params { name, arguments, input_responses, request_state, .. } = self.params;
        let request = Request::CallTool { name, arguments: arguments.unwrap_or_default() };
        let resumption =
            Resumption { state: request_state, answers: input_responses.unwrap_or_default() };
        let mut finished = host.call(request, resumption, info, &self.client).await;
        delivery.take_from(&mut finished);
        match finished.into_mcp() {
            Ok(mut result) => {
                if self.protocol == STATELESS {
                    result.fill_missing_result_type();
                } else {
                    result.strip_result_type_for_legacy_peer();
                    result.strip_non_object_output_for_legacy_peer();
                }
                ServerJsonRpcMessage::response(result, self.id)
            }
            Err(error) => ServerJsonRpcMessage::error(error, Some(self.id)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn protocol_of(meta: Value, of_session: Option<&ProtocolVersion>) -> Option<ProtocolVersion> {
        let params = json!({"name": "echo", "_meta": meta});
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let call = ToolCall::parse(request.to_string().as_bytes()).unwrap();
        Shortcut::new(&Index::new(), call, of_session).ok().map(|it| it.protocol)
    }

    #[test]
    fn a_request_that_names_its_revision_is_not_taken_for_the_sessions() {
        let session = Some(&ProtocolVersion::V_2025_11_25);
        let mut meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28"});
        assert_eq!(protocol_of(meta.clone(), session), None);
        meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
        assert_eq!(protocol_of(meta.clone(), session), Some(STATELESS));
        assert_eq!(protocol_of(meta, None), Some(STATELESS));
    }

    #[test]
    fn a_sessions_call_of_a_tool_that_may_yet_talk_to_its_client_goes_to_rmcp() {
        assert_eq!(protocol_of(json!({}), Some(&ProtocolVersion::V_2025_11_25)), None);
    }
}
