//! From bytes to a JSON-RPC message, or to the error that answers them.

use rmcp::model::{
    CallToolRequest, CallToolRequestMethod, CallToolRequestParams, ClientJsonRpcMessage,
    ClientRequest, ErrorData, InputResponses, JsonObject, JsonRpcVersion2_0, RequestId,
    RequestMetaObject, ServerJsonRpcMessage,
};
use serde::Deserialize;
use serde_json::Value;

/// rmcp would buffer this message and try it as thirteen other requests first. It would also
/// refuse `"arguments": null`, which clients send.
#[derive(Deserialize)]
struct ToolCall {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    #[serde(rename = "method")]
    _method: CallToolRequestMethod,
    id: RequestId,
    params: Params,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params {
    name: String,
    arguments: Option<JsonObject>,
    #[serde(rename = "_meta")]
    meta: Option<RequestMetaObject>,
    input_responses: Option<InputResponses>,
    request_state: Option<String>,
}

/// Skips everything else, however deep.
#[derive(Deserialize)]
struct Addressed {
    id: Option<RequestId>,
}

pub(super) fn parse(bytes: &[u8]) -> Result<ClientJsonRpcMessage, Box<ServerJsonRpcMessage>> {
    if let Ok(ToolCall { id, params: given, .. }) = serde_json::from_slice(bytes) {
        let mut params = CallToolRequestParams::new(given.name);
        params.arguments = given.arguments;
        params.input_responses = given.input_responses;
        params.request_state = given.request_state;
        let mut request = CallToolRequest::new(params);
        request.extensions.insert(given.meta.unwrap_or_default());
        return Ok(ClientJsonRpcMessage::request(ClientRequest::CallToolRequest(request), id));
    }
    serde_json::from_slice(bytes).map_err(|_| {
        let id = serde_json::from_slice(bytes).ok().and_then(|addressed: Addressed| addressed.id);
        let error = match serde_json::from_slice::<Value>(bytes) {
            Ok(_) => ErrorData::invalid_request("This is not one JSON-RPC 2.0 message", None),
            Err(error) if error.to_string().starts_with("recursion limit") => {
                ErrorData::invalid_request(
                    "The request nests over the limit of 128 levels deep",
                    None,
                )
            }
            Err(error) => ErrorData::parse_error(format!("This is not JSON: {error}"), None),
        };
        Box::new(ServerJsonRpcMessage::error(error, id))
    })
}

/// The answer to a message that is too large, of which `head` is the start.
pub(super) fn oversized(head: &[u8]) -> ServerJsonRpcMessage {
    let limit = super::MAX_REQUEST_BYTES >> 20;
    let error =
        ErrorData::invalid_request(format!("The request is over the limit of {limit} MiB"), None);
    // The id is found if it comes before the parameters.
    let before_params =
        memchr::memmem::find(head, b"\"params\"").map(|end| [&head[..end], b"\"\":0}"].concat());
    let addressed = before_params.and_then(|json| serde_json::from_slice::<Addressed>(&json).ok());
    ServerJsonRpcMessage::error(error, addressed.and_then(|addressed| addressed.id))
}
