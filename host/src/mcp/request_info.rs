//! What a request says of where it came from.

use std::sync::Arc;

use belljar_telemetry::redact::clip;
use http::request::Parts;
use rmcp::model::{ProtocolVersion, RequestId, RequestMetaObject};
use tokio_util::sync::CancellationToken;

use crate::caller::Caller;
use crate::invoke::{Host, RequestInfo, Transport};

const REQUEST_ID_CHARS: usize = 128;

/// An HTTP request that the endpoint did not vouch for may use nothing.
pub(super) fn caller(http: Option<&Parts>) -> Arc<Caller> {
    http.map_or_else(Caller::anonymous, |head| head.extensions.get().cloned().unwrap_or_default())
}

/// `http` is the head of the HTTP request that carried it, if one did.
pub(super) fn read(
    host: &Host,
    id: &RequestId,
    meta: &RequestMetaObject,
    protocol: Option<ProtocolVersion>,
    http: Option<&Parts>,
    cancel: CancellationToken,
) -> RequestInfo {
    let propagators = host.telemetry().config().propagators;
    let header = |name: &str| http?.headers.get(name)?.to_str().ok();
    let in_meta = propagators.extract(|key| meta.0.0.get(key)?.as_str());
    let (remote, link) = match http.map(|_| propagators.extract(header)) {
        Some(in_headers) if in_meta.parent.is_none() && in_headers.parent.is_some() => {
            (in_headers, None)
        }
        in_headers => (in_meta, in_headers.and_then(|it| it.parent)),
    };
    // A stateless request's session header is whatever its sender likes.
    let has_session = protocol.as_ref().is_none_or(ProtocolVersion::has_initialize);
    RequestInfo {
        transport: if http.is_some() { Transport::Http } else { Transport::Stdio },
        request_id: Some(match id {
            RequestId::Number(id) => id.to_string(),
            RequestId::String(id) => clip(id, REQUEST_ID_CHARS).into(),
        }),
        session: header("mcp-session-id").filter(|_| has_session).map(Into::into),
        protocol,
        caller: caller(http),
        remote,
        link,
        cancel,
    }
}
