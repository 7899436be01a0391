//! From bytes to a JSON-RPC message, or to the error that answers them.

use rmcp::model::{
    CallToolRequest, CallToolRequestMethod, CallToolRequestParams, ClientJsonRpcMessage,
    ClientRequest, ErrorData, InputResponses, JsonObject, JsonRpcVersion2_0, RequestId,
    RequestMetaObject, ServerJsonRpcMessage,
};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// rmcp would buffer this message and try it as thirteen other requests first. It would also
/// refuse `"arguments": null`, which clients send.
#[derive(Deserialize)]
pub(super) struct ToolCall {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    #[serde(rename = "method")]
    _method: CallToolRequestMethod,
    pub id: RequestId,
    pub params: Params,
}

impl ToolCall {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    pub name: String,
    pub arguments: Option<JsonObject>,
    #[serde(rename = "_meta")]
    pub meta: Option<RequestMetaObject>,
    input_responses: Option<InputResponses>,
    pub request_state: Option<String>,
}

/// Skips everything else, however deep.
#[derive(Deserialize)]
struct Addressed {
    id: Option<RequestId>,
}

pub(super) fn parse(bytes: &[u8]) -> Result<ClientJsonRpcMessage, Box<ServerJsonRpcMessage>> {
    if let Some(ToolCall { id, params: given, .. }) = ToolCall::parse(bytes) {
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

/// Turns `"arguments": null` into `{}`, where it is rmcp that will parse the message.
pub(super) fn empty_null_arguments(bytes: &mut [u8]) {
    #[derive(Deserialize)]
    struct Message<'a> {
        #[serde(borrow)]
        params: Arguments<'a>,
    }
    #[derive(Deserialize)]
    struct Arguments<'a> {
        #[serde(borrow)]
        arguments: &'a RawValue,
    }
    if memchr::memmem::find(bytes, b"null").is_some()
        && let Ok(Message { params: Arguments { arguments } }) = serde_json::from_slice(bytes)
        && arguments.get() == "null"
    {
        let start = arguments.get().as_ptr().addr() - bytes.as_ptr().addr();
        bytes[start..start + 4].copy_from_slice(b"{}  ");
    }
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
