//! The `Accept` header. MCP has clients name both JSON and event streams, and rmcp insists on it,
//! but many clients send `*/*`, JSON alone, or nothing.

use http::header::ACCEPT;
use http::{HeaderMap, HeaderValue, StatusCode};
use http_body_util::BodyExt;

use super::reply::{self, JSON, Reply};

pub const BOTH: &str = "application/json, text/event-stream";

/// What a client can read.
#[derive(Clone, Copy)]
pub struct Accepted {
    pub json: bool,
    pub stream: bool,
}

impl Accepted {
    pub fn of(headers: &HeaderMap) -> Self {
        if headers.get(ACCEPT).is_none_or(|value| value == BOTH || value.is_empty()) {
            return Self { json: true, stream: true };
        }
        let values = headers.get_all(ACCEPT).iter().filter_map(|value| value.to_str().ok());
        let ranges = values.collect::<Vec<_>>().join(",").to_ascii_lowercase().replace(' ', "");
        let is_wanted = |name: &str| {
            let range = ranges.split(',').find(|range| range.split(';').next() == Some(name))?;
            let weight = range.split(';').find_map(|it| it.strip_prefix("q=")?.parse::<f32>().ok());
            Some(weight != Some(0.0))
        };
        let takes = |names: [&str; 3]| names.into_iter().find_map(is_wanted).unwrap_or(false);
        Self {
            json: takes([JSON, "application/*", "*/*"]),
            stream: takes(["text/event-stream", "text/*", "*/*"]),
        }
    }
}

/// Names the two types that rmcp looks for, unless the client did.
pub fn satisfy_rmcp(headers: &mut HeaderMap) {
    let written = headers.get(ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
    if !(written.contains(JSON) && written.contains("text/event-stream")) {
        headers.insert(ACCEPT, HeaderValue::from_static(BOTH));
    }
}

/// A stream's answer alone, without the notifications before it.
pub async fn as_json(reply: Reply) -> Reply {
    if !reply::is_stream(&reply) {
        return reply;
    }
    let mut events = reply.into_body();
    while let Some(Ok(frame)) = events.frame().await {
        let event = frame.into_data().unwrap_or_default();
        if let Some(answer) = reply::answer_in(&event) {
            return reply::whole(StatusCode::OK, JSON, event.slice_ref(answer));
        }
    }
    // A request that was cancelled has no answer.
    reply::text(StatusCode::ACCEPTED, "")
}
