//! HTTP errors as text, and back.

use wasmtime_wasi_http::Error;

use crate::sandbox::http::MAX_RESPONSE_BYTES;

pub(super) fn written(error: &Error) -> String {
    format!("{error:?}")
}

/// Covers what the host's client gives. Anything else comes back as an internal error.
pub(super) fn revived(text: &str) -> Error {
    let known = [
        Error::DnsTimeout,
        Error::DnsError { rcode: None, info_code: None },
        Error::DestinationNotFound,
        Error::DestinationUnavailable,
        Error::DestinationIpProhibited,
        Error::DestinationIpUnroutable,
        Error::ConnectionRefused,
        Error::ConnectionTerminated,
        Error::ConnectionTimeout,
        Error::ConnectionReadTimeout,
        Error::ConnectionWriteTimeout,
        Error::ConnectionLimitReached,
        Error::TlsProtocolError,
        Error::TlsCertificateError,
        Error::HttpRequestDenied,
        Error::HttpRequestUriInvalid,
        Error::HttpResponseIncomplete,
        Error::HttpResponseBodySize(Some(MAX_RESPONSE_BYTES)),
        Error::HttpResponseContentCoding(None),
        Error::HttpResponseTimeout,
        Error::HttpProtocolError,
        Error::ConfigurationError,
        Error::InternalError(None),
    ];
    known.into_iter().find(|error| written(error) == text).unwrap_or_else(|| {
        let quoted = text.strip_prefix("InternalError(Some(").and_then(|it| it.strip_suffix("))"));
        let message = quoted.and_then(|quoted| serde_json::from_str(quoted).ok());
        Error::InternalError(Some(message.unwrap_or_else(|| text.into())))
    })
}
