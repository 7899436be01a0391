//! A blocking HTTP client. The manifest's `[[http]]` rules say where it may go.
//!
//! ```no_run
//! # use std::time::Duration;
//! # fn run() -> belljar_sdk::Result<belljar_sdk::Json> {
//! belljar_sdk::http::get("https://api.example.com/v1/forecast")
//!     .query("city", "São Paulo")
//!     .timeout(Duration::from_secs(5))
//!     .send()?
//!     .error_for_status()?
//!     .json()
//! # }
//! ```
//!
//! Up to 20 redirects are followed, and the rules must allow each hop. The host adds the span and
//! the `traceparent`.

use std::time::Duration;

use ::http::Uri;
use serde::Serialize;

use crate::error::{Error, Result};
pub use crate::exchange::{
    BAD_BODY, BAD_STATUS, DENIED, INVALID_REQUEST, Request, Response, TIMEOUT, UNREACHABLE,
};
use crate::{host, redirect};

/// Starts a `GET` request.
pub fn get(url: impl AsRef<str>) -> RequestBuilder {
    request("GET", url)
}

/// Starts a `POST` request.
pub fn post(url: impl AsRef<str>) -> RequestBuilder {
    request("POST", url)
}

/// Starts a request with any method.
pub fn request(method: &str, url: impl AsRef<str>) -> RequestBuilder {
    let url = url.as_ref();
    let url = url.split_once('#').map_or(url, |(url, _fragment)| url);
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    RequestBuilder {
        method: method.to_owned(),
        base: base.to_owned(),
        query: query.to_owned(),
        headers: Vec::new(),
        body: Vec::new(),
        content_type: None,
        timeout: None,
        follows_redirects: true,
        mistake: None,
    }
}

/// A request in the making. Any mistake in it is reported by [`send`](Self::send).
#[must_use = "nothing happens until `send`"]
#[derive(Debug, Clone)]
pub struct RequestBuilder {
    method: String,
    base: String,
    query: String,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    content_type: Option<&'static str>,
    timeout: Option<Duration>,
    follows_redirects: bool,
    mistake: Option<Error>,
}

impl RequestBuilder {
    /// Adds one segment to the path, encoded so that it stays one segment.
    pub fn segment(mut self, text: impl AsRef<str>) -> Self {
        let text = text.as_ref();
        if matches!(text, "" | "." | "..") {
            let message = format!("expected a name for the URL's path, got {text:?}");
            self.mistake = Some(Error::invalid_arguments(message));
        }
        let encoded: String = form_urlencoded::byte_serialize(text.as_bytes()).collect();
        // Only in a query does `+` stand for a space.
        self.base = format!("{}/{}", self.base.trim_end_matches('/'), encoded.replace('+', "%20"));
        self
    }

    /// Adds a query parameter, encoded.
    pub fn query(mut self, key: &str, value: impl ToString) -> Self {
        form_urlencoded::Serializer::new(&mut self.query).append_pair(key, &value.to_string());
        self
    }

    /// Adds a header. Put tokens in the manifest's `headers` instead, where no tool sees them.
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.to_ascii_lowercase(), value.into()));
        self
    }

    /// Sets the body.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        self
    }

    /// Sets a JSON body, and its content type unless a header gives one.
    pub fn json(mut self, value: &(impl Serialize + ?Sized)) -> Self {
        self.content_type = Some("application/json");
        match serde_json::to_vec(value) {
            Ok(body) => self.body = body,
            Err(error) => self.mistake = Some(invalid(format!("the body is not JSON: {error}"))),
        }
        self
    }

    /// Sets a form body from names and values, and its content type unless a header gives one.
    pub fn form<K: AsRef<str>, V: AsRef<str>>(mut self, pairs: &[(K, V)]) -> Self {
        self.content_type = Some("application/x-www-form-urlencoded");
        self.body(form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish())
    }

    /// Limits the whole request, from connecting to the body's last byte, with any redirects.
    /// Without this, only the call's own timeout applies.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// With `false`, a redirect is the response.
    pub fn follow_redirects(mut self, follow: bool) -> Self {
        self.follows_redirects = follow;
        self
    }

    /// Sends the request and reads the whole response. Every status is a response.
    ///
    /// An error's [`kind`](Error::kind) is [`TIMEOUT`], [`UNREACHABLE`], [`DENIED`] or
    /// [`INVALID_REQUEST`], or [`BAD_STATUS`] for redirects that lead nowhere.
    pub fn send(self) -> Result<Response> {
        match self.follows_redirects {
            true => redirect::follow(self.build()?),
            false => host::send(&self.build()?),
        }
    }

    fn build(self) -> Result<Request> {
        let Self { method, base, query, mut headers, body, content_type, timeout, mistake, .. } =
            self;
        if let Some(mistake) = mistake {
            return Err(mistake);
        }
        if let Some(content_type) = content_type
            && !headers.iter().any(|(name, _)| name == "content-type")
        {
            headers.push(("content-type".to_owned(), content_type.to_owned()));
        }
        let url = if query.is_empty() { base } else { format!("{base}?{query}") };
        // The URL stays out of these messages: it may hold a key, and the caller reads them.
        let url = Uri::try_from(url).map_err(|error| invalid(format!("bad URL: {error}")))?;
        if !matches!(url.scheme_str(), Some("http" | "https")) {
            return Err(invalid("bad URL: it must start with http:// or https://"));
        }
        Ok(Request { method, url, headers, body, timeout })
    }
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(INVALID_REQUEST, message)
}
