//! Who sent a request: a named caller, the subject of an OAuth token, or anyone.

mod credentials;
mod keys;
mod oauth;
mod principal;
mod scopes;

use std::sync::Arc;

use http::header::AUTHORIZATION;
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use subtle::ConstantTimeEq;

use super::refusal::Refusal;
use crate::invoke::Host;
use crate::settings::Settings;
use crate::settings::access::HttpSettings;
pub use credentials::Credentials;
pub use oauth::METADATA_PATH;
use oauth::Oauth;
pub use principal::Principal;

/// Why a request's credentials do not admit it.
enum Rejection {
    NoToken,
    InvalidToken(&'static str),
    NoScope,
}

/// Keeps a [`KnownCallers`] in step with the settings.
pub struct Authenticator {
    host: Arc<Host>,
    current: Mutex<Arc<KnownCallers>>,
}

impl Authenticator {
    pub fn new(host: Arc<Host>) -> Self {
        Self { current: Mutex::new(Arc::new(KnownCallers::new(host.settings(), None))), host }
    }

    pub fn callers(&self) -> Arc<KnownCallers> {
        let mut current = self.current.lock();
        if !self.host.catalog().has_settings(&current.settings) {
            *current = Arc::new(KnownCallers::new(self.host.settings(), Some(&current)));
        }
        current.clone()
    }
}

/// Everyone whom one version of the settings admits.
pub struct KnownCallers {
    settings: Arc<Settings>,
    /// In the order of `access.callers`.
    named: Vec<Arc<Principal>>,
    oauth: Option<Arc<Oauth>>,
    anyone: Option<Arc<Principal>>,
}

impl KnownCallers {
    /// What has not changed is carried over, so a reload refills no rate and forgets no key.
    fn new(settings: Arc<Settings>, previous: Option<&KnownCallers>) -> Self {
        let access = &settings.access;
        let named = access.callers.iter().map(|(name, caller)| {
            let unchanged = previous.and_then(|previous| {
                let mut known = previous.settings.access.callers.iter().zip(&previous.named);
                known.find(|((known, old), _)| *known == name && old.rights() == caller.rights())
            });
            unchanged
                .map_or_else(|| Principal::named(name, caller.rights()), |(_, known)| known.clone())
        });
        let oauth = access.oauth.as_ref().map(|oauth| {
            let previous = previous.and_then(|previous| previous.oauth.as_ref());
            let unchanged = previous.filter(|previous| previous.settings == *oauth).cloned();
            unchanged
                .unwrap_or_else(|| Arc::new(Oauth::new(oauth.clone(), previous.map(Arc::as_ref))))
        });
        let anyone = (!access.authenticates()).then(Principal::anyone);
        Self { named: named.collect(), oauth, anyone, settings }
    }

    pub fn http(&self) -> &HttpSettings {
        &self.settings.access.http
    }

    /// The RFC 9728 document, if `path` is where it belongs.
    pub fn metadata(&self, path: &str) -> Option<String> {
        self.oauth.as_ref()?.metadata(path)
    }

    pub async fn authenticate(&self, headers: &HeaderMap) -> Result<Arc<Principal>, Refusal> {
        self.identify(headers).await.map_err(|rejection| self.challenge(rejection))
    }

    async fn identify(&self, headers: &HeaderMap) -> Result<Arc<Principal>, Rejection> {
        if let Some(anyone) = &self.anyone {
            return Ok(anyone.clone());
        }
        let token = bearer_token(headers)?;
        match (self.named_caller(token), &self.oauth) {
            (Some(caller), _) => Ok(caller.clone()),
            (None, Some(oauth)) => oauth.verify(token).await,
            (None, None) => Err(Rejection::InvalidToken("the token belongs to no caller")),
        }
    }

    /// Compares with every token, in constant time.
    fn named_caller(&self, token: &str) -> Option<&Arc<Principal>> {
        let mut found = None;
        for (caller, principal) in self.settings.access.callers.values().zip(&self.named) {
            if caller
                .token
                .expose()
                .is_some_and(|own| own.as_bytes().ct_eq(token.as_bytes()).into())
            {
                found = Some(principal);
            }
        }
        found
    }

    /// As RFC 6750 has it: a request with no token gets no error code.
    fn challenge(&self, rejection: Rejection) -> Refusal {
        let (status, code, reason) = match rejection {
            Rejection::NoToken => {
                (StatusCode::UNAUTHORIZED, None, "send the header `Authorization: Bearer TOKEN`")
            }
            Rejection::InvalidToken(reason) => {
                (StatusCode::UNAUTHORIZED, Some("invalid_token"), reason)
            }
            Rejection::NoScope => (
                StatusCode::FORBIDDEN,
                Some("insufficient_scope"),
                "the token has none of this server's scopes",
            ),
        };
        let error = code
            .map(|code| format!(r#", error="{code}", error_description="{reason}""#))
            .unwrap_or_default();
        let directions = self.oauth.as_ref().map(|oauth| oauth.directions()).unwrap_or_default();
        Refusal::Token {
            status,
            reason,
            challenge: format!(r#"Bearer realm="belljar"{error}{directions}"#),
        }
    }
}

fn bearer_token(headers: &HeaderMap) -> Result<&str, Rejection> {
    let mut values = headers.get_all(AUTHORIZATION).iter();
    let value = values.next().ok_or(Rejection::NoToken)?;
    if values.next().is_some() {
        return Err(Rejection::InvalidToken("send one Authorization header, not several"));
    }
    let (scheme, token) =
        value.to_str().ok().and_then(|value| value.split_once(' ')).ok_or(Rejection::NoToken)?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim_start()).ok_or(Rejection::NoToken)
}
