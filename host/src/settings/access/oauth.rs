//! `[oauth]`: whose access tokens are accepted, and what each scope grants.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::everything;
use crate::config::{Rate, Text, Timeout, is_trustworthy};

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

impl OauthSettings {
    /// The URL by which clients know this server.
    pub fn resource(&self) -> &str {
        self.resource.as_ref().unwrap_or(&self.audience).as_str()
    }

    pub(super) fn check(&self) -> Result<(), String> {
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
