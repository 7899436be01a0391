//! Posting JSON to a provider, and naming what went wrong.

use std::time::Duration;

use belljar_telemetry::redact::{Redactor, clip};
use http::{HeaderMap, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::failure::{Failure, retry_after};

const MAX_BODY: usize = 16 << 20;
const EXCERPT_CHARS: usize = 400;

#[derive(Clone)]
pub struct Endpoint {
    pub client: reqwest::Client,
    pub url: Url,
    pub timeout: Duration,
    pub key_variable: &'static str,
    /// For a provider that quotes the key in an error.
    pub redactor: Redactor,
}

/// Whether a 429 with this body and `retry-after` means that the money has run out.
pub type IsSpendLimit = fn(&Value, Option<Duration>) -> bool;

impl Endpoint {
    pub async fn post<T: DeserializeOwned>(
        &self,
        body: &Value,
        is_spend_limit: IsSpendLimit,
    ) -> Result<T, Failure> {
        let request = self.client.post(self.url.clone()).timeout(self.timeout).json(body);
        let mut response = request.send().await.map_err(|error| self.unreachable(error))?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.unreachable(error))? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_BODY {
                return Err(self.misunderstood("it is over 16 MiB"));
            }
        }
        if !response.status().is_success() {
            return Err(self.refusal(response.status(), response.headers(), &body, is_spend_limit));
        }
        serde_json::from_slice(&body).map_err(|error| self.misunderstood(&error.to_string()))
    }

    pub fn misunderstood(&self, why: &str) -> Failure {
        let (origin, why) = (self.origin(), self.excerpt(why));
        let message =
            format!("{origin} sent no model reply ({why}); check LLM_MODE and LLM_BASE_URL");
        Failure::new("invalid_response", message)
    }

    fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    fn excerpt(&self, text: &str) -> String {
        clip(&self.redactor.redact(text.trim()), EXCERPT_CHARS).into()
    }

    fn unreachable(&self, error: reqwest::Error) -> Failure {
        let origin = self.origin();
        let failure = if error.is_timeout() {
            let limit = humantime::format_duration(self.timeout);
            Failure::new(
                "timeout",
                format!("{origin} did not answer in {limit}; raise LLM_TIMEOUT"),
            )
        } else {
            let error = anyhow::Error::from(error.without_url());
            let message =
                format!("cannot reach {origin} ({}); check LLM_BASE_URL", error.root_cause());
            Failure::new("connection_error", message)
        };
        Failure { transient: true, ..failure }
    }

    fn refusal(
        &self,
        status: StatusCode,
        headers: &HeaderMap,
        body: &[u8],
        is_spend_limit: IsSpendLimit,
    ) -> Failure {
        let document: Value = serde_json::from_slice(body).unwrap_or_default();
        let body = String::from_utf8_lossy(body);
        let said = self.excerpt(document["error"]["message"].as_str().unwrap_or(&body));
        let retry_after = retry_after(headers);
        let code = status.as_u16();
        let out_of_credit = code == 402 || (code == 429 && is_spend_limit(&document, retry_after));
        let remedy = match (code, retry_after) {
            _ if out_of_credit => "check the account's credit and spend limit".into(),
            (401 | 403, _) => format!("check {}", self.key_variable),
            (300..=399 | 404, _) => "check LLM_MODEL and LLM_BASE_URL".into(),
            (413, _) => "lower --max-result-chars".into(),
            (_, Some(wait)) => format!("try again in {:.0} s", wait.as_secs_f64().ceil()),
            (408 | 409 | 429 | 500.., _) => "try again later".into(),
            _ => "check the model's settings".into(),
        };
        let transient = match headers.get("x-should-retry").map(|value| value.as_bytes()) {
            Some(b"true") => true,
            Some(b"false") => false,
            _ => matches!(code, 408 | 409 | 429 | 500..) && !out_of_credit,
        };
        let message = format!("{} answered {code} ({said}); {remedy}", self.origin());
        Failure { error_type: code.to_string(), message, transient, retry_after }
    }
}
