//! The server's tools: one for each grant and limit.

use std::hint::black_box;
use std::io::Result;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use serde_json::{Value, json};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{Fields, Method, OutgoingRequest, Scheme};

const NAMES: [&str; 11] = [
    "echo", "count", "variable", "read", "post", "confirm", "spin", "hog", "flood", "crash", "mute",
];

pub fn list() -> Value {
    NAMES.iter().map(|name| json!({"name": name, "inputSchema": {"type": "object"}})).collect()
}

pub fn call(
    params: &Value,
    session: Option<u32>,
    say: &mut dyn FnMut(Value) -> Result<()>,
) -> Result<Value> {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    let text = params["arguments"]["text"].as_str().unwrap_or_default();
    let outcome = match params["name"].as_str().unwrap_or_default() {
        "echo" => {
            let progress =
                json!({"progressToken": params["_meta"]["progressToken"], "progress": 1});
            say(json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": progress}))?;
            Ok(text.into())
        }
        "count" => Ok(json!([CALLS.fetch_add(1, Relaxed) + 1, session]).to_string()),
        "variable" => std::env::var(text).map_err(|error| error.to_string()),
        "read" => std::fs::read_to_string(text).map_err(|error| error.to_string()),
        "post" => post(text),
        "confirm" => match params["inputResponses"]["sure"]["action"].as_str() {
            Some(action) => Ok(action.into()),
            None => return Ok(question()),
        },
        "spin" => loop {
            black_box(());
        },
        "hog" => loop {
            black_box(vec![1u8; 1 << 20].leak());
        },
        "flood" => Ok("x".repeat(20 << 20)),
        _ => panic!("asked to crash"),
    };
    let (is_error, Ok(text) | Err(text)) = (outcome.is_err(), outcome);
    Ok(json!({"content": [{"type": "text", "text": text}], "isError": is_error}))
}

fn question() -> Value {
    let form = json!({"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}});
    let sure = json!({"method": "elicitation/create", "params": form});
    json!({"resultType": "input_required", "inputRequests": {"sure": sure}})
}

fn post(authority: &str) -> std::result::Result<String, String> {
    let request = OutgoingRequest::new(Fields::new());
    request.set_method(&Method::Post).unwrap();
    request.set_scheme(Some(&Scheme::Http)).unwrap();
    request.set_authority(Some(authority)).unwrap();
    request.set_path_with_query(Some("/")).unwrap();
    let pending = outgoing_handler::handle(request, None).map_err(|error| error.to_string())?;
    pending.subscribe().block();
    let response = pending.get().unwrap().unwrap().map_err(|error| error.to_string())?;
    Ok(response.status().to_string())
}
