//! Letting a web page that the settings list call from a browser.

use http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_REQUEST_HEADERS, VARY,
};
use http::{HeaderMap, HeaderValue, StatusCode};

use super::reply::{self, Reply};

/// Answers a browser that asks whether an allowed page may send a request.
pub fn preflight(headers: &HeaderMap) -> Reply {
    let mut reply = reply::text(StatusCode::NO_CONTENT, "");
    reply
        .headers_mut()
        .insert(ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST, DELETE"));
    if let Some(wanted) = headers.get(ACCESS_CONTROL_REQUEST_HEADERS) {
        reply.headers_mut().insert(ACCESS_CONTROL_ALLOW_HEADERS, wanted.clone());
    }
    reply
}

/// Lets an allowed page read the reply.
pub fn share_with(page: HeaderValue, reply: &mut Reply) {
    reply.headers_mut().extend([
        (ACCESS_CONTROL_ALLOW_ORIGIN, page),
        (
            ACCESS_CONTROL_EXPOSE_HEADERS,
            HeaderValue::from_static("Mcp-Session-Id, Retry-After, WWW-Authenticate"),
        ),
        (VARY, HeaderValue::from_static("Origin")),
    ]);
}
