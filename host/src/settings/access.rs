//! Who may reach the host over HTTP, and within what limits: `[http]`, `[callers]` and `[oauth]`.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use http::uri::Authority;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use std::sync::Arc;
use url::Url;

use crate::caller::CallerRights;
use crate::config::{Rate, Secret, Size, Text, Timeout, is_trustworthy};

/// Shorter tokens can be guessed.
const MIN_TOKEN_LENGTH: usize = 16;

/// Sets a token's subject apart from a named caller, in telemetry and as the owner of state.
pub const SUBJECT_PREFIX: &str = "oauth:";

/// The settings that `serve --http` reads.
#[derive(Clone, Default, PartialEq)]
pub struct Access {
    pub http: HttpSettings,
    pub callers: BTreeMap<String, CallerSettings>,
    pub oauth: Option<OauthSettings>,
    /// For each caller whose token's file cannot be used, why. Those are not among `callers`.
    pub shut_out: Vec<String>,
}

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

/// A named caller that sends `Authorization: Bearer TOKEN`.
#[derive(Clone, Deserialize, JsonSchema, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct CallerSettings {
    /// At least 16 characters; usually `${VARIABLE}` or `${file:PATH}`.
    #[schemars(with = "Secret")]
    pub token: Token,
    /// What it may see and call, as names with `*` and `?`. Default: everything.
    #[serde(default = "everything")]
    pub tools: Vec<String>,
    /// Its calls per second, minute or hour, such as "100/s". Default: no limit.
    pub rate: Option<Rate>,
    /// Whether every write of its calls is refused. Default: false.
    #[serde(default)]
    pub read_only: bool,
    /// Whether it may decide the writes that are held for others. Default: false.
    #[serde(default)]
    pub approver: bool,
    /// What `${caller.secrets.NAME}` stands for in its calls.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Secret>")]
    secrets: BTreeMap<String, LateSecret>,
}

/// A caller's file may be missing for a while, which must hold up no other setting.
#[derive(Clone, PartialEq)]
struct LateSecret(Result<Secret, String>);

impl<'de> Deserialize<'de> for LateSecret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = String::deserialize(deserializer)?;
        match Secret::parse(&written).map_err(|error| format!("{error:#}")) {
            Err(error) if !written.contains("${file:") => Err(de::Error::custom(error)),
            secret => Ok(Self(secret)),
        }
    }
}

#[derive(Clone, Deserialize, PartialEq)]
#[serde(from = "LateSecret")]
pub struct Token(Result<Secret, String>);

impl From<LateSecret> for Token {
    fn from(token: LateSecret) -> Self {
        Self(token.0.and_then(check_token))
    }
}

fn check_token(token: Secret) -> Result<Secret, String> {
    let text = token.expose();
    match text.len() >= MIN_TOKEN_LENGTH && text.bytes().all(|byte| byte.is_ascii_graphic()) {
        true => Ok(token),
        false => Err(format!(
            "it must be at least {MIN_TOKEN_LENGTH} ASCII characters, without spaces; make one with \
             `openssl rand -hex 24`"
        )),
    }
}

impl Token {
    pub fn expose(&self) -> Option<Arc<str>> {
        self.0.as_ref().ok().map(Secret::expose)
    }
}

impl CallerSettings {
    pub fn rights(&self) -> CallerRights {
        let Self { rate, read_only, approver, .. } = *self;
        let secrets = self.secrets.iter().map(|(name, it)| (name.clone(), it.0.clone())).collect();
        CallerRights { tools: self.tools.clone(), rate, read_only, approver, secrets }
    }

    fn gives_no_more_than(&self, before: &Self) -> bool {
        let had = |pattern| before.tools.contains(pattern) || before.tools == everything();
        let CallerRights { tools, read_only, approver, .. } = before.rights();
        self.tools.iter().all(had)
            && self.read_only >= read_only
            && self.approver <= approver
            && Self { tools, read_only, approver, ..self.clone() } == *before
    }
}

/// Accepts JWT access tokens from an OAuth authorization server.
#[derive(Clone, Deserialize, JsonSchema, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct OauthSettings {
    /// The authorization server, exactly as in its tokens' `iss` claim.
    pub issuer: Text,
    /// What the tokens' `aud` claim must hold; usually this server's public URL, ending in `/mcp`.
    pub audience: Text,
    /// This server's public URL, if `audience` is something else.
    pub resource: Option<Text>,
    /// Where the issuer publishes its signing keys.
    pub jwks_url: Text,
    /// How old the keys may grow before they are fetched again. Default: "5m".
    pub jwks_refresh: Option<Timeout>,
    /// The only token servers at which a rule's `oauth` may exchange a caller's token.
    #[serde(default)]
    pub token_urls: Vec<Text>,
    /// What each scope grants. With none listed, every valid token may use every tool.
    #[serde(default)]
    pub scopes: BTreeMap<String, ScopeSettings>,
    /// The scopes that a client without a token is told to ask for. Default: each one that does
    /// not grant all that another does, and more.
    pub default_scopes: Option<Vec<String>>,
}

/// What one OAuth scope grants. A token gets the tools of all its scopes, at their highest rate.
#[derive(Clone, Deserialize, JsonSchema, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct ScopeSettings {
    /// What clients must ask the issuer for, if that is not the name that tokens carry.
    pub advertise: Option<Text>,
    /// Entries of a token's `roles` claim that count as this scope.
    #[serde(default)]
    pub roles: Vec<String>,
    /// What it may see and call, as names with `*` and `?`. Default: everything.
    #[serde(default = "everything")]
    pub tools: Vec<String>,
    /// Calls per second, minute or hour for each subject, such as "100/s". Default: no limit.
    pub rate: Option<Rate>,
    /// Whether every write of its calls is refused. Default: false.
    #[serde(default)]
    pub read_only: bool,
    /// Whether it may decide the writes that are held for others. Default: false.
    #[serde(default)]
    pub approver: bool,
}

/// The patterns that match every tool.
pub fn everything() -> Vec<String> {
    vec!["*".into()]
}

impl Access {
    pub fn new(
        http: HttpSettings,
        mut callers: BTreeMap<String, CallerSettings>,
        oauth: Option<OauthSettings>,
    ) -> Result<Self, String> {
        let mut shut_out = Vec::new();
        callers.retain(|name, caller| {
            shut_out.extend(
                caller.token.0.as_ref().err().map(|why| format!("`callers.{name}.token`: {why}")),
            );
            caller.token.0.is_ok()
        });
        let access = Self { http, callers, oauth, shut_out };
        access.check().map(|()| access)
    }

    pub(super) fn gives_no_more_than(&self, before: &Self) -> bool {
        let narrows = |(name, caller): (_, &CallerSettings)| {
            before.callers.get(name).is_some_and(|before| caller.gives_no_more_than(before))
        };
        self.http == before.http && self.oauth == before.oauth && self.callers.iter().all(narrows)
    }

    /// Whether a request needs a token.
    pub fn authenticates(&self) -> bool {
        !self.callers.is_empty() || !self.shut_out.is_empty() || self.oauth.is_some()
    }

    /// Finds the mistakes that parsing cannot. No message quotes a value, which may be a secret.
    fn check(&self) -> Result<(), String> {
        self.http.check()?;
        let mut owners = BTreeMap::new();
        for (name, caller) in &self.callers {
            if name.starts_with(SUBJECT_PREFIX) {
                return Err(format!(
                    "rename the caller `{name}`: `{SUBJECT_PREFIX}` marks OAuth subjects"
                ));
            }
            if let Some(other) = owners.insert(caller.token.expose(), name) {
                return Err(format!(
                    "callers `{other}` and `{name}` have the same token; give each its own"
                ));
            }
        }
        self.oauth.as_ref().map_or(Ok(()), OauthSettings::check)
    }
}

impl HttpSettings {
    fn check(&self) -> Result<(), String> {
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

impl OauthSettings {
    /// The URL by which clients know this server.
    pub fn resource(&self) -> &str {
        self.resource.as_ref().unwrap_or(&self.audience).as_str()
    }

    fn check(&self) -> Result<(), String> {
        let urls = [("issuer", &self.issuer), ("jwks_url", &self.jwks_url)].into_iter();
        for (key, url) in urls.chain(self.token_urls.iter().map(|url| ("token_urls", url))) {
            if !Url::parse(url.as_str()).is_ok_and(|url| is_trustworthy(&url)) {
                return Err(format!(
                    "`oauth.{key}` must be an https URL; http is accepted on loopback only"
                ));
            }
        }
        if !Url::parse(self.resource()).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
            return Err("set `oauth.resource` to this server's public URL, such as \
                        \"https://mcp.example.com/mcp\"; it defaults to `audience` only if that is a URL"
                .into());
        }
        let is_scope = |name: &str| {
            !name.is_empty()
                && name.bytes().all(|byte| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\'))
        };
        let mut defaults = self.default_scopes.iter().flatten();
        if let Some(name) = defaults.find(|name| !self.scopes.contains_key(*name)) {
            return Err(format!("{name:?} in `oauth.default_scopes` is not in `oauth.scopes`"));
        }
        let advertised =
            self.scopes.values().filter_map(|it| Some(it.advertise.as_ref()?.as_str()));
        match self.scopes.keys().map(String::as_str).chain(advertised).find(|name| !is_scope(name))
        {
            Some(name) => Err(format!(
                "{name:?} in `oauth.scopes` must be one scope, without spaces or quotes"
            )),
            None => Ok(()),
        }
    }
}
