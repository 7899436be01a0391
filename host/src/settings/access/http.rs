//! `[http]`: the names that the server answers to, and its limits.

use std::num::NonZeroUsize;
use std::time::Duration;

use http::uri::Authority;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::config::{Size, Text, Timeout};

/// The HTTP server of `belljar serve --http`.
#[derive(Clone, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct HttpSettings {
    /// Names that clients may put in the Host header, as `name` (any port) or `name:port`.
    /// `localhost` and literal IP addresses are always allowed.
    pub allowed_hosts: Vec<Text>,
    /// Web pages that may call from a browser, such as `https://app.example.com`. Default: none.
    pub allowed_origins: Vec<Text>,
    /// Whether `/metrics` answers without a token. Default: false.
    pub public_metrics: bool,
    /// Open connections; more are refused with 503. Default: 4096.
    pub max_connections: NonZeroUsize,
    /// Sessions of clients older than 2026-07-28, of which one caller gets half; past that, its
    /// longest-idle one ends. Default: 4096.
    pub max_sessions: NonZeroUsize,
    /// Request bodies held at once, of which one caller gets half; more are refused with 503.
    /// Default: "128MiB".
    pub request_memory: Size,
    /// How long a connection may wait before a request's headers are complete, or leave a reply
    /// unread. Default: "75s".
    pub idle_timeout: Timeout,
    /// How long a request's body may take to arrive. Default: "30s".
    pub body_timeout: Timeout,
    /// How long a session outlives its client's last request or stream. Read at start-up.
    /// Default: "30m".
    pub session_timeout: Timeout,
    /// How long running calls may go on after SIGTERM. Default: "35s".
    pub drain_timeout: Timeout,
}

impl Default for HttpSettings {
    fn default() -> Self {
        let seconds = |count| Timeout(Duration::from_secs(count));
        Self {
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            public_metrics: false,
            max_connections: const { NonZeroUsize::new(4096).unwrap() },
            max_sessions: const { NonZeroUsize::new(4096).unwrap() },
            request_memory: Size(128 << 20),
            // Longer than the 60 s for which proxies commonly keep a connection, so they close first.
            idle_timeout: seconds(75),
            body_timeout: seconds(30),
            session_timeout: seconds(30 * 60),
            drain_timeout: seconds(35),
        }
    }
}

impl HttpSettings {
    pub(super) fn check(&self) -> Result<(), String> {
        let is_host = |text: &str| text.parse::<Authority>().is_ok() && !text.contains(['*', '@']);
        if let Some(index) = self.allowed_hosts.iter().position(|host| !is_host(host.as_str())) {
            return Err(format!(
                "entry {} of `http.allowed_hosts` must be a name or name:port, such as \"mcp.example.com\"",
                index + 1
            ));
        }
        let is_origin = |text: &str| {
            Url::parse(text).is_ok_and(|url| url.origin().ascii_serialization() == text)
        };
        if let Some(index) =
            self.allowed_origins.iter().position(|origin| !is_origin(origin.as_str()))
        {
            return Err(format!(
                "entry {} of `http.allowed_origins` must be an origin as browsers send it, in lower case and \
                 with no path or default port, such as \"https://app.example.com\"",
                index + 1
            ));
        }
        Ok(())
    }
}
