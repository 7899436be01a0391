//! A rule's `oauth`: its settings, and the tokens that it holds.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use http::HeaderValue;
use lru::LruCache;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::watch;
use url::Url;

use super::Lack;
use super::token::{self, Token};
use crate::caller::{Caller, PresentedToken};
use crate::config::{self, Secret, Text};

const REMEMBERED: NonZeroUsize = NonZeroUsize::new(10_000).unwrap();

/// Where the host gets a token, which it sends as `Authorization: Bearer`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct OauthSettings {
    /// The token endpoint: https, or http on loopback.
    pub token_url: Text,
    pub client_id: Text,
    pub client_secret: Secret,
    /// How the id and the secret are sent. Default "basic".
    #[serde(default)]
    pub client_auth: ClientAuth,
    /// Scopes, with spaces between them.
    pub scope: Option<Text>,
    /// The service that the token is for. An exchange needs it.
    pub audience: Option<Text>,
    /// Whether the caller's own token is exchanged (RFC 8693), in place of client credentials.
    #[serde(default)]
    pub exchange: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum ClientAuth {
    #[default]
    Basic,
    Body,
}

/// Empty while the token is being fetched.
type Fetch = watch::Receiver<Option<Result<Token, String>>>;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "OauthSettings")]
#[schemars(with = "OauthSettings", inline)]
pub(in crate::sandbox::http) struct OauthClient {
    settings: Arc<OauthSettings>,
    token_url: Url,
    /// By the digest of the token that was exchanged, if one was.
    tokens: Arc<Mutex<LruCache<Option<[u8; 32]>, Fetch>>>,
}

impl TryFrom<OauthSettings> for OauthClient {
    type Error = anyhow::Error;

    fn try_from(settings: OauthSettings) -> Result<Self> {
        let token_url = Url::parse(settings.token_url.as_str().trim()).ok();
        let token_url = token_url
            .filter(|url| config::is_trustworthy(url) && url.authority().find('@').is_none())
            .context(
                "`oauth.token_url` must be an https URL with no user or password; http is \
                 accepted on loopback only",
            )?;
        ensure!(
            !settings.exchange || settings.audience.as_ref().is_some_and(|it| it.as_str() != ""),
            "`exchange` needs an `audience`: the service that the new token is for"
        );
        let tokens = Arc::new(Mutex::new(LruCache::sparse(REMEMBERED)));
        Ok(Self { settings: settings.into(), token_url, tokens })
    }
}

impl OauthClient {
    pub fn exchanges(&self) -> bool {
        self.settings.exchange
    }

    /// As it was written.
    pub fn server(&self) -> &Text {
        &self.settings.token_url
    }

    /// The token to exchange, if one is to be.
    pub(super) fn subject<'a>(
        &self,
        caller: &'a Caller,
    ) -> Result<Option<&'a PresentedToken>, Lack> {
        match &caller.token {
            _ if !self.exchanges() => Ok(None),
            Some(token) if token.may_be_exchanged_at(&self.token_url) => Ok(Some(token)),
            Some(_) => Err(Lack {
                why: "for which the caller's token may not be exchanged".into(),
                remedy: format!("Add {} to `token_urls` in belljar.toml's [oauth].", self.server()),
            }),
            None => Err(Lack {
                why: "which needs the caller's own OAuth token, and this caller has none".into(),
                remedy: "Call it over HTTP, with a token that belljar.toml's [oauth] accepts."
                    .into(),
            }),
        }
    }

    /// `Bearer TOKEN`, or what the token server did instead. Requests that need one token at the
    /// same time share one fetch, and a failure is not remembered.
    pub(super) async fn token(
        &self,
        subject: Option<&PresentedToken>,
    ) -> Result<HeaderValue, String> {
        let mut fetch = self.current_fetch(subject);
        let fetched = fetch.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        fetched.unwrap_or_else(|| Err("was not asked".into())).map(|token| token.bearer)
    }

    fn current_fetch(&self, subject: Option<&PresentedToken>) -> Fetch {
        let (key, mut tokens) = (subject.map(|it| it.digest), self.tokens.lock());
        let is_good = |fetch: &&Fetch| {
            fetch.borrow().as_ref().is_none_or(|it| it.as_ref().is_ok_and(Token::is_fresh))
        };
        if let Some(fetch) = tokens.get(&key).filter(is_good) {
            return fetch.clone();
        }
        let (done, fetch) = watch::channel(None);
        let (settings, url) = (self.settings.clone(), self.token_url.clone());
        let subject = subject.map(|it| it.jwt.clone());
        // On its own, since the call that began it may end while others wait.
        tokio::spawn(async move {
            done.send_replace(Some(token::fetch(&settings, url, subject.as_deref()).await));
        });
        tokens.put(key, fetch.clone());
        fetch
    }

    pub(super) fn forget(&self, subject: Option<&PresentedToken>, bearer: &HeaderValue) {
        let (key, mut tokens) = (subject.map(|it| it.digest), self.tokens.lock());
        let is_it = |it: &Fetch| matches!(&*it.borrow(), Some(Ok(token)) if token.bearer == bearer);
        if tokens.peek(&key).is_some_and(is_it) {
            tokens.pop(&key);
        }
    }
}

impl PartialEq for OauthClient {
    fn eq(&self, other: &Self) -> bool {
        self.settings == other.settings
    }
}

impl fmt::Debug for OauthClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.settings.fmt(f)
    }
}
