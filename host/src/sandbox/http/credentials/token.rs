//! One request to a token server: client credentials (RFC 6749) or an exchange (RFC 8693).

use std::time::{Duration, Instant};

use http::HeaderValue;
use http::header::{ACCEPT, CONTENT_TYPE};
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::oauth::{ClientAuth, OauthSettings};
use crate::sandbox::http::transport::{self, Connection};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 64 << 10;
/// In seconds, for a token that does not say.
const DEFAULT_LIFETIME: f64 = 300.0;
const MAX_LIFETIME: f64 = 24.0 * 3600.0;
/// A token is renewed this long before it expires, or with a quarter of its life left.
const MARGIN: Duration = Duration::from_secs(60);
const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";
/// The rest of an error may quote a token, so only these are passed on.
const ERROR_CODES: [&str; 10] = [
    "invalid_request",
    "invalid_client",
    "invalid_grant",
    "invalid_scope",
    "invalid_target",
    "unauthorized_client",
    "unsupported_grant_type",
    "access_denied",
    "server_error",
    "temporarily_unavailable",
];

#[derive(Clone)]
pub(super) struct Token {
    pub bearer: HeaderValue,
    renew_at: Instant,
}

impl Token {
    pub fn is_fresh(&self) -> bool {
        Instant::now() < self.renew_at
    }
}

/// The error is a clause that follows "the token server".
pub(super) async fn fetch(
    settings: &OauthSettings,
    url: Url,
    subject: Option<&str>,
) -> Result<Token, String> {
    let asked = Instant::now();
    let answer = tokio::time::timeout(TIMEOUT, ask(settings, url, subject)).await;
    let answer = answer.map_err(|_| format!("did not answer in {} s", TIMEOUT.as_secs()))??;
    let token = answer["access_token"].as_str();
    let token = token.filter(|it| !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_graphic()));
    let token = token.ok_or("answered with no usable `access_token`")?;
    if answer["token_type"].as_str().is_some_and(|it| !it.eq_ignore_ascii_case("bearer")) {
        return Err("answered with a token that is not a bearer token".into());
    }
    let mut bearer = HeaderValue::try_from(format!("Bearer {token}")).expect("it is plain ASCII");
    bearer.set_sensitive(true);
    // Some servers put the number in quotes.
    let seconds = &answer["expires_in"];
    let seconds = seconds.as_f64().or_else(|| seconds.as_str()?.parse().ok());
    let seconds = seconds.filter(|it| it.is_finite()).unwrap_or(DEFAULT_LIFETIME);
    let lifetime = Duration::from_secs_f64(seconds.clamp(0.0, MAX_LIFETIME));
    Ok(Token { bearer, renew_at: asked + lifetime - MARGIN.min(lifetime / 4) })
}

async fn ask(settings: &OauthSettings, url: Url, subject: Option<&str>) -> Result<Value, String> {
    // Tokens are fetched too seldom for a pooled connection to be worth its going stale.
    let client = transport::client(&url, true, Connection::New).await;
    let mut request = client
        .map_err(|_| "could not be reached: no certificate is trusted")?
        .post(url)
        .header(ACCEPT, "application/json")
        .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
        .body(form(settings, subject));
    if settings.client_auth == ClientAuth::Basic {
        let encode = |it: &str| form_urlencoded::byte_serialize(it.as_bytes()).collect::<String>();
        let (id, secret) = (settings.client_id.as_str(), settings.client_secret.as_str());
        request = request.basic_auth(encode(id), Some(encode(secret)));
    }
    let unreachable = |error| format!("could not be reached: {}", transport::root_cause(&error));
    let mut response = request.send().await.map_err(unreachable)?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_ANSWER_BYTES {
            return Err(format!("answered with over {} KiB", MAX_ANSWER_BYTES >> 10));
        }
    }
    let answer: Option<Value> = serde_json::from_slice(&body).ok();
    let code =
        ERROR_CODES.iter().find(|code| answer.as_ref().is_some_and(|it| it["error"] == **code));
    match (response.status(), code) {
        (status, Some(code)) => Err(format!("answered {status} ({code})")),
        (status, None) if !status.is_success() => Err(format!("answered {status}")),
        _ => answer.ok_or("answered with something that is not JSON".into()),
    }
}

fn form(settings: &OauthSettings, subject: Option<&str>) -> String {
    let mut form = form_urlencoded::Serializer::new(String::new());
    match subject {
        None => form.append_pair("grant_type", "client_credentials"),
        Some(token) => form
            .append_pair("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange")
            .append_pair("subject_token", token)
            .append_pair("subject_token_type", ACCESS_TOKEN)
            .append_pair("requested_token_type", ACCESS_TOKEN),
    };
    form.extend_pairs(settings.scope.iter().map(|it| ("scope", it.as_str())));
    form.extend_pairs(settings.audience.iter().map(|it| ("audience", it.as_str())));
    if settings.client_auth == ClientAuth::Body {
        form.append_pair("client_id", settings.client_id.as_str());
        form.append_pair("client_secret", settings.client_secret.as_str());
    }
    form.finish()
}
