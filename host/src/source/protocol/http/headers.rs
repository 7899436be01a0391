//! What 2026-07-28 has a request repeat in headers, for proxies that do not read bodies.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

/// `tools` are the definitions that the request was made from.
pub(super) fn mirrored(method: &str, params: &Value, tools: &[Value]) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert("mcp-method", encoded(method));
    if let Some(name) = params["name"].as_str().or(params["uri"].as_str()) {
        headers.insert("mcp-name", encoded(name));
    }
    if method == "tools/call"
        && let Some(tool) = tools.iter().find(|tool| tool["name"] == params["name"])
    {
        mirror_arguments(&tool["inputSchema"], &params["arguments"], &mut headers);
    }
    headers
}

fn mirror_arguments(schema: &Value, value: &Value, headers: &mut HeaderMap) {
    let text = match value {
        Value::Object(members) => {
            for (name, member) in members {
                mirror_arguments(&schema["properties"][name], member, headers);
            }
            return;
        }
        _ if !schema["x-mcp-header"].is_string() => return,
        Value::Null | Value::Array(_) => return,
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let name = format!("mcp-param-{}", schema["x-mcp-header"].as_str().unwrap_or_default());
    headers.extend(HeaderName::try_from(name).ok().map(|name| (name, encoded(&text))));
}

fn encoded(text: &str) -> HeaderValue {
    let survives = text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && text.trim() == text
        && !text.starts_with("=?base64?");
    let text = match survives {
        true => text.into(),
        false => format!("=?base64?{}?=", BASE64_STANDARD.encode(text)),
    };
    HeaderValue::try_from(text).expect("it is printable ASCII")
}
