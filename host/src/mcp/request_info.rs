//! What a request says of where it came from.

use std::sync::Arc;

use belljar_telemetry::redact::clip;
use http::request::Parts;
use http::{HeaderMap, HeaderName};
use rmcp::model::{ProtocolVersion, RequestId, RequestMetaObject};
use tokio_util::sync::CancellationToken;

use crate::caller::Caller;
use crate::invoke::{Host, RequestInfo, Transport};

const REQUEST_ID_CHARS: usize = 128;

pub(super) static SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

/// Who sent a request, and with which headers if it came over HTTP.
pub(super) struct Origin<'a> {
    pub caller: Arc<Caller>,
    pub headers: Option<&'a HeaderMap>,
}

impl<'a> Origin<'a> {
    /// `http` is the head of the HTTP request, if there was one. One that the endpoint did not
    /// vouch for may use nothing.
    pub fn of(http: Option<&'a Parts>) -> Self {
        let vouched = |head: &Parts| head.extensions.get().cloned().unwrap_or_default();
        Self {
            caller: http.map_or_else(Caller::anonymous, vouched),
            headers: http.map(|it| &it.headers),
        }
    }
}

pub(super) fn read(
    host: &Host,
    id: &RequestId,
    meta: &RequestMetaObject,
    protocol: Option<ProtocolVersion>,
    Origin { caller, headers }: Origin,
    cancel: CancellationToken,
) -> RequestInfo {
    let propagators = host.telemetry().config().propagators;
    let in_meta = propagators.extract(|key| meta.0.0.get(key)?.as_str());
    let in_headers = headers.map(|it| propagators.extract(|name| it.get(name)?.to_str().ok()));
    let (remote, link) = match in_headers {
        Some(in_headers) if in_meta.parent.is_none() && in_headers.parent.is_some() => {
            (in_headers, None)
        }
        in_headers => (in_meta, in_headers.and_then(|it| it.parent)),
    };
    // A stateless request's session header is whatever its sender likes.
    let in_session =
        headers.filter(|_| protocol.as_ref().is_none_or(ProtocolVersion::has_initialize));
    RequestInfo {
        transport: if headers.is_some() { Transport::Http } else { Transport::Stdio },
        request_id: Some(match id {
            RequestId::Number(id) => id.to_string(),
            RequestId::String(id) => clip(id, REQUEST_ID_CHARS).into(),
        }),
        session: in_session.and_then(|it| it.get(&SESSION_ID)?.to_str().ok()).map(Into::into),
        protocol,
        caller,
        remote,
        link,
        cancel,
    }
}
