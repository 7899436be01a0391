//! Why there is no reply. No message holds the server's address, which may hold a secret.

use http::{HeaderMap, StatusCode, header};
use rmcp::model::ErrorData;
use wasmtime_wasi_http::Error;

use crate::config::Size;
use crate::source::Fault;

const QUOTED_BYTES: usize = 300;

#[derive(Debug, thiserror::Error)]
pub enum Trouble {
    #[error("{}", unreachable(.0))]
    Unreachable(Error),
    #[error(
        "it needs a browser login (OAuth), which Belljar cannot do; if it also takes a token, give \
         that as an Authorization header"
    )]
    Login,
    #[error("it refused the credentials, or got none (HTTP {0}); give a valid token as a header")]
    Credentials(StatusCode),
    #[error("it redirects to {0}, and Belljar follows no redirect; use that address")]
    Moved(String),
    #[error("it answered HTTP {status}: {start}")]
    Status { status: StatusCode, start: String },
    #[error("it has lost the session; the call was not sent again, and the next opens a new one")]
    SessionLost,
    #[error("its answer is not MCP: {0}")]
    Nonsense(String),
    #[error("{0}")]
    Error(String),
    #[error("it ended its answer without a reply; the request was not sent again")]
    Ended,
    #[error("its answer is over the limit of {0}")]
    TooLarge(Size),
    #[error("its answer does not fit in its share of the host's total_memory; retry later")]
    NoMemory,
}

impl Trouble {
    pub(super) fn nonsense(text: &str) -> Self {
        Self::Nonsense(quote(text))
    }

    pub(super) fn error(error: ErrorData) -> Self {
        Self::Error(quote(&error.message))
    }

    /// For a response that is no success.
    pub(super) fn of_status(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let header = |name| headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or_default();
        let names_its_login = header(header::WWW_AUTHENTICATE).contains("resource_metadata");
        match status {
            StatusCode::UNAUTHORIZED if names_its_login => Self::Login,
            StatusCode::UNAUTHORIZED => Self::Credentials(status),
            _ if status.is_redirection() => Self::Moved(quote(header(header::LOCATION))),
            _ => Self::Status { status, start: quote(body) },
        }
    }

    /// Servers should say 404 of a session that they do not know, and many say 400.
    pub(super) fn may_be_lost_session(&self) -> bool {
        matches!(
            self,
            Self::SessionLost
                | Self::Error(_)
                | Self::Status { status: StatusCode::BAD_REQUEST, .. }
        )
    }

    /// Whether nothing at this address speaks Streamable HTTP.
    pub fn is_wrong_address(&self) -> bool {
        let wrong = [StatusCode::NOT_FOUND, StatusCode::METHOD_NOT_ALLOWED];
        matches!(self, Self::Status { status, .. } if wrong.contains(status))
    }
}

impl From<Trouble> for Fault {
    fn from(trouble: Trouble) -> Self {
        let kind = match trouble {
            Trouble::TooLarge(_) => return Self::TooLarge,
            Trouble::Unreachable(_) => "unreachable",
            Trouble::Login | Trouble::Credentials(_) => "unauthorized",
            Trouble::SessionLost => "session_lost",
            _ => "bad_reply",
        };
        Self::Failed { kind: Some(kind.into()), message: format!("The server failed: {trouble}.") }
    }
}

/// A server may quote the token that it was sent. Half of one would escape redaction, so the cut
/// falls between words.
fn quote(text: &str) -> String {
    let text = text.trim();
    let start = &text[..text.floor_char_boundary(QUOTED_BYTES)];
    match start {
        "" => "(nothing)".into(),
        _ if start == text => text.into(),
        _ => format!("{}…", start.trim_end_matches(|c| !" \n\"<>[]{}".contains(c))),
    }
}

fn unreachable(error: &Error) -> String {
    match error {
        Error::HttpRequestDenied => "its manifest does not allow the request".into(),
        Error::DestinationIpProhibited => "its address is not public".into(),
        other => format!("the connection to it failed ({other})"),
    }
}
