//! From bytes to a JSON-RPC message, or to the error that answers them.

use memchr::memmem;
use rmcp::model::{
    CallToolRequest, CallToolRequestMethod, CallToolRequestParams, CancelledNotification,
    ClientJsonRpcMessage, ClientRequest, ErrorData, InitializeRequestParams,
    InitializeResultMethod, InputResponses, JsonObject, JsonRpcNotification, JsonRpcVersion2_0,
    RequestId, RequestMetaObject, ServerJsonRpcMessage,
};
use serde::Deserialize;
use serde_json::Value;

use crate::invoke::Resumption;
pub(super) use crate::source::parsed_weight as weight;
use crate::source::{Request, count_values};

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
    pub fn parse(bytes: &[u8]) -> Option<Box<Self>> {
        serde_json::from_slice(bytes).ok()
    }

    pub fn names_its_protocol(&self) -> bool {
        self.params.meta.as_ref().is_some_and(|meta| meta.protocol_version().is_some())
    }

    pub fn into_message(mut self) -> ClientJsonRpcMessage {
        let meta = self.params.meta.take().unwrap_or_default();
        let mut request = CallToolRequest::new(self.params.without_meta());
        request.extensions.insert(meta);
        ClientJsonRpcMessage::request(ClientRequest::CallToolRequest(request), self.id)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    pub name: String,
    pub arguments: Option<JsonObject>,
    #[serde(rename = "_meta")]
    pub meta: Option<RequestMetaObject>,
    pub input_responses: Option<InputResponses>,
    pub request_state: Option<String>,
}

impl Params {
    pub fn into_request(self) -> (Request, Resumption) {
        tool_request(self.without_meta())
    }

    fn without_meta(self) -> CallToolRequestParams {
        let mut params = CallToolRequestParams::new(self.name);
        params.arguments = self.arguments;
        params.input_responses = self.input_responses;
        params.request_state = self.request_state;
        params
    }
}

/// What a `tools/call` asks of the host, whether rmcp parsed it or we did.
pub(super) fn tool_request(params: CallToolRequestParams) -> (Request, Resumption) {
    let CallToolRequestParams { name, arguments, input_responses, request_state, .. } = params;
    let request = Request::CallTool { name: name.into(), arguments: arguments.unwrap_or_default() };
    (request, Resumption::new(request_state, input_responses))
}

/// The request that `bytes` cancel, if they are such a notification.
pub(super) fn cancelled_by(bytes: &[u8]) -> Option<RequestId> {
    serde_json::from_slice::<JsonRpcNotification<CancelledNotification>>(bytes)
        .ok()?
        .notification
        .params
        .request_id
}

/// Skips everything else, however deep.
#[derive(Deserialize)]
struct Addressed {
    id: Option<RequestId>,
}

pub(super) enum Parsed {
    ToolCall(Box<ToolCall>),
    Other(Box<ClientJsonRpcMessage>),
}

pub(super) fn parse(bytes: &[u8]) -> Result<Parsed, Box<ServerJsonRpcMessage>> {
    if let Some(error) = too_many_values(bytes) {
        return Err(refusal(error, bytes));
    }
    if let Some(call) = ToolCall::parse(bytes) {
        return Ok(Parsed::ToolCall(call));
    }
    if let Some(refusal) = incomplete_initialize(bytes) {
        return Err(refusal);
    }
    serde_json::from_slice(bytes).map(Parsed::Other).map_err(|_| {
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

/// rmcp would take it for an unknown method of 2026-07-28, and complain of its `_meta`.
pub(super) fn incomplete_initialize(bytes: &[u8]) -> Option<Box<ServerJsonRpcMessage>> {
    #[derive(Deserialize)]
    struct Initialize {
        #[serde(rename = "method")]
        _method: InitializeResultMethod,
        id: RequestId,
        params: Option<JsonObject>,
    }
    let Initialize { id, params, .. } = serde_json::from_slice(bytes).ok()?;
    let params = Value::Object(params.unwrap_or_default());
    let is_stateless = params["_meta"].get("io.modelcontextprotocol/protocolVersion").is_some();
    let problem = InitializeRequestParams::deserialize(params).err().filter(|_| !is_stateless)?;
    let error = ErrorData::invalid_params(format!("Invalid `initialize` params: {problem}"), None);
    Some(Box::new(ServerJsonRpcMessage::error(error, Some(id))))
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

/// The message without its `"arguments": null`, if it has that, for when rmcp will parse it.
pub(super) fn without_null_arguments(bytes: &[u8]) -> Option<Vec<u8>> {
    #[derive(Deserialize)]
    struct Message {
        params: Arguments,
    }
    #[derive(Deserialize)]
    struct Arguments {
        #[serde(rename = "arguments")]
        _null: (),
    }
    let Message { params: _null } = serde_json::from_slice(bytes).ok()?;
    let mut message: Value = serde_json::from_slice(bytes).ok()?;
    message["params"].as_object_mut()?.remove("arguments");
    serde_json::to_vec(&message).ok()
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

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::seq::{IndexedRandom, SliceRandom};
    use rand::{RngExt, SeedableRng};
    use serde_json::json;

    use super::*;

    fn sample(random: &mut SmallRng) -> Value {
        let ids = [json!(7), json!("a\"id\""), json!(-1)];
        let arguments =
            [json!({}), json!({"id": 9, "params": [null, "é\n"]}), json!({"a": {"b": 1.5}})];
        let mut members = [
            ("jsonrpc", json!("2.0")),
            ("id", ids.choose(random).unwrap().clone()),
            ("method", json!("tools/call")),
            (
                "params",
                json!({"name": "t", "arguments": arguments.choose(random), "_meta": {"k": 1}}),
            ),
        ];
        members.shuffle(random);
        members.into_iter().collect()
    }

    #[test]
    fn the_quick_parser_reads_what_rmcp_would() {
        let mut random = SmallRng::seed_from_u64(12);
        for _ in 0..500 {
            let bytes = sample(&mut random).to_string().into_bytes();
            let Ok(Parsed::ToolCall(call)) = parse(&bytes) else { panic!("it is a call") };
            let theirs: ClientJsonRpcMessage = serde_json::from_slice(&bytes).unwrap();
            assert_eq!(json!(call.into_message()), json!(theirs));
            assert_eq!(without_null_arguments(&bytes), None);
        }
    }

    #[test]
    fn damaged_text_is_a_parse_error_exactly_when_it_is_not_json() {
        let mut random = SmallRng::seed_from_u64(13);
        for _ in 0..5000 {
            let mut bytes = sample(&mut random).to_string().into_bytes();
            let at = random.random_range(0..bytes.len());
            match random.random_range(0..3) {
                0 => bytes.truncate(at),
                1 => drop(bytes.remove(at)),
                _ => bytes[at] = *b"\"{}[],:x\\".choose(&mut random).unwrap(),
            }
            let code = parse(&bytes).err().map(|refusal| json!(refusal)["error"]["code"].take());
            let is_json = serde_json::from_slice::<Value>(&bytes).is_ok();
            assert_eq!(code == Some(json!(-32700)), !is_json, "{}", bytes.escape_ascii());
        }
    }
}
