//! From bytes to a JSON-RPC message, or to the error that answers them.

use memchr::memmem;
use rmcp::model::{
    CallToolRequest, CallToolRequestMethod, CallToolRequestParams, ClientJsonRpcMessage,
    ClientRequest, ErrorData, InputResponses, JsonObject, JsonRpcVersion2_0, RequestId,
    RequestMetaObject, ServerJsonRpcMessage,
};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::guest::count_values;
pub(super) use crate::guest::parsed_weight as weight;

const MAX_VALUES: usize = 500_000;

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
    if let Some(error) = too_many_values(bytes) {
        return Err(refusal(error, bytes));
    }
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
        refusal(error, bytes)
    })
}

fn refusal(error: ErrorData, request: &[u8]) -> Box<ServerJsonRpcMessage> {
    Box::new(ServerJsonRpcMessage::error(error, id_of(request)))
}

fn id_of(request: &[u8]) -> Option<RequestId> {
    serde_json::from_slice::<Addressed>(request).ok()?.id
}

pub(super) fn too_many_values(bytes: &[u8]) -> Option<ErrorData> {
    (bytes.len() > MAX_VALUES && count_values(bytes) > MAX_VALUES).then(|| {
        ErrorData::invalid_request(
            format!("The request is over the limit of {MAX_VALUES} JSON values"),
            None,
        )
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
    if memmem::find(bytes, b"null").is_some()
        && let Ok(Message { params: Arguments { arguments } }) = serde_json::from_slice(bytes)
        && arguments.get() == "null"
    {
        let start = arguments.get().as_ptr().addr() - bytes.as_ptr().addr();
        bytes[start..start + 4].copy_from_slice(b"{}  ");
    }
}

/// The answer to a message that is too large, of which `ends` is the start and the end.
pub(super) fn oversized(ends: &[u8]) -> ServerJsonRpcMessage {
    let limit = super::MAX_REQUEST_BYTES >> 20;
    let error =
        ErrorData::invalid_request(format!("The request is over the limit of {limit} MiB"), None);
    // Clients put the id either before the parameters or after them.
    let before = || id_of(&[&ends[..memmem::find(ends, b"\"params\"")?], b"\"\":0}"].concat());
    let after = || id_of(&[b"{", &ends[memmem::rfind(ends, b"\"id\"")?..]].concat());
    ServerJsonRpcMessage::error(error, before().or_else(after))
}
