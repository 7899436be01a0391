//! What the tools that query a server share: its settings, and what to say when it refuses.

use std::time::Duration;

use belljar_sdk::http::{BAD_STATUS, RequestBuilder, Response, TIMEOUT, UNREACHABLE};
use belljar_sdk::{Error, Result};

/// The error kind when the manifest's `[env]` is wrong.
pub const MISCONFIGURED: &str = "Misconfigured";

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const EXCERPT_CHARS: usize = 200;

/// A server, as the manifest's `[env]` describes it.
pub struct Upstream {
    pub url: String,
    pub timeout: Duration,
}

impl Upstream {
    /// Reads `url_variable` and `UPSTREAM_TIMEOUT`.
    pub fn from_env(url_variable: &str) -> Result<Self> {
        let variable =
            |name: &str| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        let Some(url) = variable(url_variable) else {
            return Err(Error::new(
                MISCONFIGURED,
                format!("set {url_variable} under [env] in this tool's manifest"),
            ));
        };
        let timeout =
            variable("UPSTREAM_TIMEOUT").map_or(Ok(DEFAULT_TIMEOUT), |text| timeout(&text))?;
        Ok(Self { url: url.trim().to_owned(), timeout })
    }

    /// Sends `request` with this server's timeout. If no answer comes, the error has a remedy.
    pub fn send(&self, request: RequestBuilder) -> Result<Response> {
        // A redirect may lead to a login page, whose 200 would pass for an answer.
        request.timeout(self.timeout).follow_redirects(false).send().map_err(|error| {
            let (kind, remedy) = match error.kind() {
                Some(TIMEOUT) => (
                    TIMEOUT,
                    "it may be overloaded or down. Try again or ask for less; if it is always \
                     this slow, raise UPSTREAM_TIMEOUT in the tool's manifest.",
                ),
                Some(UNREACHABLE) => {
                    (UNREACHABLE, "check that it runs, and its URL in the tool's manifest.")
                }
                _ => return error,
            };
            Error::new(kind, format!("{}; {remedy}", error.message()))
        })
    }
}

fn timeout(text: &str) -> Result<Duration> {
    duration(text).ok_or_else(|| {
        Error::new(
            MISCONFIGURED,
            format!("UPSTREAM_TIMEOUT is {text:?}; give a duration such as \"5s\""),
        )
    })
}

/// A duration of at least a millisecond, from `90`, `90s` or `1m30s`.
pub fn duration(text: &str) -> Option<Duration> {
    let text = text.trim();
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration = seconds.or_else(|| humantime::parse_duration(text).ok());
    duration.filter(|duration| duration.as_millis() > 0)
}

/// The error for a response that is not an answer, with a remedy and the server's own words.
pub fn refusal(response: &Response, url_variable: &str) -> Error {
    let remedy = match response.status {
        401 | 403 => "set an Authorization header under [[http]] in the manifest".into(),
        300..=399 => {
            format!("redirects are not followed, so give {url_variable} the final address")
        }
        429 | 500.. => "it is overloaded or down".into(),
        _ => format!("check the arguments, and {url_variable} in the manifest"),
    };
    let mut message = format!("the server answered {}; {remedy}", response.status);
    let said = clip(response.text().trim(), EXCERPT_CHARS);
    if !said.is_empty() {
        message += &format!(". It said: {said}");
    }
    Error::new(BAD_STATUS, message)
}

/// At most `chars` characters of `text`, and `…` if there were more.
pub fn clip(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_is_a_positive_duration() {
        assert_eq!(timeout("1m30s"), Ok(Duration::from_secs(90)));
        assert_eq!(timeout(" 0.5 "), Ok(Duration::from_millis(500)));
        for text in ["soon", "0", "-1", "NaN", "1e99"] {
            assert_eq!(timeout(text).unwrap_err().kind(), Some(MISCONFIGURED), "{text}");
        }
    }

    #[test]
    fn a_missing_url_names_its_variable() {
        let error = Upstream::from_env("NO_SUCH_URL").err().unwrap();
        assert!(error.message().starts_with("set NO_SUCH_URL under [env]"));
    }

    #[test]
    fn clips_by_characters() {
        assert_eq!([clip("ééé", 2), clip("éé", 2)], ["éé…", "éé"]);
    }
}
