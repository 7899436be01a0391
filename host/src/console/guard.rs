//! Who may reach the console, and what a browser may do with its answers.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use subtle::ConstantTimeEq;
use tokio::sync::Semaphore;

use crate::origin_guard::{self, Foreign};

const EXPORTS_AT_ONCE: usize = 4;
const EXPORT_DEADLINE: Duration = Duration::from_secs(10);

/// Trusted Types with no policy make every way of parsing a string as markup throw.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    connect-src 'self'; img-src 'self' data:; media-src data:; base-uri 'none'; \
    form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; \
    trusted-types 'none'";

const RESPONSE_HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", CONTENT_POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
];

/// Never a cookie, which a browser would also send to every other port on this machine.
#[derive(Clone)]
pub struct Token(Arc<str>);

impl Token {
    pub fn random() -> Self {
        Self(hex::encode(rand::random::<[u8; 16]>()).into())
    }

    pub fn query(&self) -> String {
        format!("token={}", self.0)
    }

    fn is_in(&self, request: &Request) -> bool {
        let in_header = text(request.headers(), header::AUTHORIZATION)
            .and_then(|value| value.strip_prefix("Bearer "));
        let in_url = request.uri().query().and_then(|query| query.strip_prefix("token="));
        in_header.or(in_url).is_some_and(|given| given.as_bytes().ct_eq(self.0.as_bytes()).into())
    }
}

pub async fn require_token(State(token): State<Token>, request: Request, next: Next) -> Response {
    if token.is_in(&request) {
        return next.run(request).await;
    }
    let advice =
        "The token is missing or out of date. Open the URL that `belljar console` printed.";
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], advice).into_response()
}

/// Refuses other sites' pages, even under a name that they have pointed at this machine.
pub async fn keep_local(request: Request, next: Next) -> Response {
    let mut response = match origin_guard::check(request.headers(), &[], &[]) {
        Ok(_) => next.run(request).await,
        Err(Foreign::Origin) => {
            (StatusCode::FORBIDDEN, "The console answers only its own page.").into_response()
        }
        Err(_) => (StatusCode::FORBIDDEN, "The console answers only as 127.0.0.1 or localhost.")
            .into_response(),
    };
    for (name, value) in RESPONSE_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// Bounds how many OTLP bodies are in memory at once.
#[derive(Clone)]
pub struct Turnstile(Arc<Semaphore>);

impl Default for Turnstile {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(EXPORTS_AT_ONCE)))
    }
}

pub async fn take_turns(State(turns): State<Turnstile>, request: Request, next: Next) -> Response {
    let export = async {
        let _turn = turns.0.acquire().await;
        next.run(request).await
    };
    let late = (StatusCode::SERVICE_UNAVAILABLE, "The export took too long. Send it again.");
    tokio::time::timeout(EXPORT_DEADLINE, export).await.unwrap_or_else(|_| late.into_response())
}
