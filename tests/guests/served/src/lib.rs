//! An MCP server that exports `wasi:http/incoming-handler`, and knows nothing of Belljar.
//!
//! With `ERA=legacy` it wants a handshake and keeps sessions. `ROUTE` moves it from `/mcp`.
//! With `ONCE`, an instance handles one request, as those made of JavaScript do.
#![cfg(target_arch = "wasm32")]
#![allow(unsafe_code, reason = "the generated exports")]

mod tools;

use std::io::{Read, Write};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use serde_json::{Value, json};
use wasip2::exports::http::incoming_handler::Guest;
use wasip2::http::types::{
    Fields, IncomingRequest, OutgoingBody, OutgoingResponse, ResponseOutparam,
};

/// How many this instance has opened. Each is known by its number.
static SESSIONS: AtomicU32 = AtomicU32::new(0);

static REQUESTS: AtomicU32 = AtomicU32::new(0);

struct Server;

wasip2::http::proxy::export!(Server);

impl Guest for Server {
    fn handle(request: IncomingRequest, out: ResponseOutparam) {
        let route = std::env::var("ROUTE").unwrap_or("/mcp".into());
        if request.path_with_query() != Some(route) {
            return respond(out, 404, "text/plain", |body| write!(body, "No such page"));
        }
        assert_eq!(request.authority().as_deref(), Some("localhost"));
        let session = request.headers().get("mcp-session-id").pop();
        let session = session.and_then(|id| String::from_utf8(id).ok()?.parse::<u32>().ok());
        let message = read(&request);
        let is_legacy = std::env::var("ERA").is_ok_and(|era| era == "legacy");
        let is_reused = REQUESTS.fetch_add(1, Relaxed) > 0;
        assert!(!is_reused || std::env::var("ONCE").is_err(), "it handles one request");
        let capabilities = json!({"tools": {}});
        let result = match message["method"].as_str().unwrap_or_default() {
            "initialize" if is_legacy => {
                SESSIONS.fetch_add(1, Relaxed);
                json!({"protocolVersion": "2025-06-18", "capabilities": capabilities})
            }
            _ if is_legacy && session.is_none_or(|id| id > SESSIONS.load(Relaxed)) => {
                return respond(out, 404, "text/plain", |body| write!(body, "No such session"));
            }
            "server/discover" => {
                json!({"supportedVersions": ["2026-07-28"], "capabilities": capabilities})
            }
            "tools/list" => json!({"tools": tools::list()}),
            "tools/call" if message["params"]["name"] == "mute" => return std::mem::forget(out),
            "tools/call" => return call(out, &message, session),
            "ping" => json!({}),
            _ => return respond(out, 202, "text/plain", |_| Ok(())),
        };
        respond(out, 200, "application/json", |body| write!(body, "{}", reply(&message, result)));
    }
}

fn call(out: ResponseOutparam, message: &Value, session: Option<u32>) {
    respond(out, 200, "text/event-stream", |body| {
        let mut say = |event: Value| body.write_all(format!("data: {event}\n\n").as_bytes());
        let result = tools::call(&message["params"], session, &mut say)?;
        say(reply(message, result))
    });
}

fn reply(message: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": message["id"], "result": result})
}

fn read(request: &IncomingRequest) -> Value {
    let (body, mut text) = (request.consume().unwrap(), String::new());
    body.stream().unwrap().read_to_string(&mut text).unwrap();
    serde_json::from_str(&text).unwrap()
}

fn respond(
    out: ResponseOutparam,
    status: u16,
    kind: &str,
    write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>,
) {
    let headers = Fields::from_list(&[("content-type".into(), kind.into())]).unwrap();
    if let opened @ 1.. = SESSIONS.load(Relaxed) {
        headers.append("mcp-session-id", opened.to_string().as_bytes()).unwrap();
    }
    let response = OutgoingResponse::new(headers);
    response.set_status_code(status).unwrap();
    let body = response.body().unwrap();
    ResponseOutparam::set(out, Ok(response));
    let mut stream = body.write().unwrap();
    // The host may hang up at any time.
    write(&mut stream).and_then(|()| Write::flush(&mut stream)).ok();
    drop(stream);
    OutgoingBody::finish(body, None).ok();
}
