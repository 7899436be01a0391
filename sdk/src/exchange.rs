//! One HTTP request and its response, as plain data.

use std::borrow::Cow;
use std::time::Duration;

use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

/// The error kind when the whole answer did not come in time.
pub const TIMEOUT: &str = "UpstreamTimeout";
/// The error kind when the connection could not be made, or broke.
pub const UNREACHABLE: &str = "UpstreamUnreachable";
/// The error kind when the manifest does not allow the request.
pub const DENIED: &str = "Denied";
/// The error kind when the URL or a header is malformed.
pub const INVALID_REQUEST: &str = "InvalidRequest";
/// The error kind of [`Response::error_for_status`].
pub const BAD_STATUS: &str = "UpstreamError";
/// The error kind when [`Response::json`] cannot read the body.
pub const BAD_BODY: &str = "UpstreamBadBody";

/// A request, ready to send.
#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    /// Such as `GET`.
    pub method: String,
    /// The whole address, with its query.
    pub url: ::http::Uri,
    /// Names, in lower case, and values.
    pub headers: Vec<(String, String)>,
    /// Empty if there is none.
    pub body: Vec<u8>,
    /// The time allowed, from connecting to the body's last byte.
    pub timeout: Option<Duration>,
}

impl Request {
    /// The first value of a header.
    pub fn header(&self, name: &str) -> Option<&str> {
        find(&self.headers, name)
    }

    /// The first value of a query parameter, decoded.
    pub fn query(&self, name: &str) -> Option<String> {
        form_urlencoded::parse(self.url.query()?.as_bytes())
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.into_owned())
    }
}

/// A whole response, of any status.
#[derive(Debug, Clone, PartialEq)]
pub struct Response {
    /// Such as 200.
    pub status: u16,
    /// Names and values.
    pub headers: Vec<(String, String)>,
    /// The bytes as they were sent.
    pub body: Vec<u8>,
}

impl Response {
    /// A response with no headers, for tests.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Fails unless the status is 2xx.
    pub fn error_for_status(self) -> Result<Self> {
        if self.is_success() {
            return Ok(self);
        }
        Err(Error::new(BAD_STATUS, format!("the server answered with status {}", self.status)))
    }

    /// The first value of a header.
    pub fn header(&self, name: &str) -> Option<&str> {
        find(&self.headers, name)
    }

    /// The body as UTF-8, with U+FFFD for any invalid bytes.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    /// The body as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| {
            let status = self.status;
            let message = format!("the answer (status {status}) is not the JSON expected: {error}");
            Error::new(BAD_BODY, message)
        })
    }
}

fn find<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}
