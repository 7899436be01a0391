//! Every reason to turn a request away before rmcp sees it, with its status and wording.

use http::header::{CONNECTION, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use rmcp::model::{ErrorCode, ErrorData};
use serde_json::json;

use super::reply::{self, Reply};
use crate::origin_guard::Foreign;

/// Not in the specification, but what the official SDKs send and look for.
const SESSION_NOT_FOUND: ErrorCode = ErrorCode(-32001);

/// No message quotes the request.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("The request is malformed: {0}.")]
    Malformed(&'static str),
    #[error(
        "This Host header is not allowed. Add the name to `allowed_hosts` under [http] in belljar.toml."
    )]
    Host,
    #[error(
        "This Origin is not allowed. Add it to `allowed_origins` under [http] in belljar.toml."
    )]
    Origin,
    #[error("Access is refused: {reason}.")]
    Token { status: StatusCode, reason: &'static str, challenge: String },
    #[error(
        "This caller may not read the metrics, which name every tool. Add \"/metrics\" to its `tools` in belljar.toml."
    )]
    Metrics,
    #[error("Nothing is served at this path. MCP is at /mcp.")]
    UnknownPath,
    #[error("Session not found. Send `initialize` to open a new one.")]
    UnknownSession,
    #[error("The request's body did not arrive within `http.body_timeout`.")]
    TooSlow,
    #[error("The request's body is larger than {0} bytes. Send less at once.")]
    TooLarge(u64),
    #[error("{}", .0.message)]
    TooManyValues(ErrorData),
    #[error("The server is at its limit, `http.{0}`. Try again shortly.")]
    Overloaded(&'static str),
}

impl From<Foreign> for Refusal {
    fn from(foreign: Foreign) -> Self {
        match foreign {
            Foreign::Malformed => Self::Malformed("send exactly one Host header"),
            Foreign::Host => Self::Host,
            Foreign::Origin => Self::Origin,
        }
    }
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal {
            Refusal::Malformed(_) => StatusCode::BAD_REQUEST,
            Refusal::Host | Refusal::Origin | Refusal::Metrics => StatusCode::FORBIDDEN,
            Refusal::Token { status, .. } => status,
            Refusal::UnknownPath | Refusal::UnknownSession => StatusCode::NOT_FOUND,
            Refusal::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Refusal::TooLarge(_) | Refusal::TooManyValues(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Refusal::Overloaded(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        let code = if matches!(refusal, Refusal::UnknownSession) {
            SESSION_NOT_FOUND
        } else if status.is_client_error() {
            ErrorCode::INVALID_REQUEST
        } else {
            ErrorCode::INTERNAL_ERROR
        };
        let body = json!({"jsonrpc": "2.0", "id": null, "error": {"code": code, "message": refusal.to_string()}});
        let mut reply = reply::whole(status, reply::JSON, body.to_string());
        // hyper closes a connection whose request was left unread, so the client must not reuse it.
        reply.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        reply.headers_mut().extend(match refusal {
            Refusal::Token { challenge, .. } => {
                HeaderValue::try_from(challenge).ok().map(|challenge| (WWW_AUTHENTICATE, challenge))
            }
            Refusal::Overloaded(_) => Some((RETRY_AFTER, HeaderValue::from(1))),
            _ => None,
        });
        reply
    }
}
