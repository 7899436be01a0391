//! The OAuth resource server: JWT access tokens, what their scopes grant, and RFC 9728 metadata.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, Header, Validation, get_current_timestamp};
use lru::LruCache;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::Rejection::{self, InvalidToken};
use super::keys::{KeySet, Keys};
use super::principal::Principal;
use super::scopes;
use crate::caller::{CallerRights, PresentedToken};
use crate::config::Rate;
use crate::settings::access::{OauthSettings, SUBJECT_PREFIX, ScopeSettings, everything};

pub const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

const DEFAULT_REFRESH: Duration = Duration::from_secs(5 * 60);
/// How many tokens, and how many subjects, are kept.
const REMEMBERED: NonZeroUsize = NonZeroUsize::new(10_000).unwrap();
const EXPIRED: &str = "the token has expired";

#[derive(Deserialize)]
struct Claims {
    exp: f64,
    sub: Option<String>,
    client_id: Option<String>,
    /// Issuers differ: `scope` or `scp`, as a string of words or an array.
    #[serde(default)]
    scope: Value,
    #[serde(default)]
    scp: Value,
    /// Entra ID gives an application roles, and no scopes.
    #[serde(default)]
    roles: Value,
}

impl Claims {
    fn has_scope(&self, name: &str, scope: &ScopeSettings) -> bool {
        holds(&self.scope, name)
            || holds(&self.scp, name)
            || scope.roles.iter().any(|role| holds(&self.roles, role))
    }
}

fn holds(claim: &Value, name: &str) -> bool {
    match claim {
        Value::String(words) => words.split(' ').any(|word| word == name),
        Value::Array(names) => names.iter().any(|held| held == name),
        _ => false,
    }
}

/// A token whose signature need not be checked again while the issuer has the same keys.
#[derive(Clone)]
struct Verified {
    principal: Arc<Principal>,
    expires: u64,
    keys: KeySet,
}

/// A name, and those of its scopes that the settings list.
type Subject = (String, Vec<String>);

pub struct Oauth {
    pub settings: OauthSettings,
    keys: Keys,
    token_urls: Arc<[Url]>,
    /// By the token's digest.
    verified: Mutex<LruCache<[u8; 32], Verified>>,
    /// So that a new token does not bring a new rate.
    subjects: Mutex<LruCache<Subject, Arc<Principal>>>,
}

impl Oauth {
    pub fn new(settings: OauthSettings, previous: Option<&Oauth>) -> Self {
        let refresh = settings.jwks_refresh.as_ref().map_or(DEFAULT_REFRESH, |refresh| refresh.0);
        let known = previous.filter(|previous| previous.settings.jwks_url == settings.jwks_url);
        Self {
            keys: Keys::follow(
                settings.jwks_url.as_str().into(),
                refresh,
                known.map(|known| &known.keys),
            ),
            token_urls: settings.token_urls.iter().flat_map(|it| it.as_str().parse()).collect(),
            verified: Mutex::new(LruCache::new(REMEMBERED)),
            subjects: Mutex::new(LruCache::new(REMEMBERED)),
            settings,
        }
    }

    pub async fn verify(&self, token: &str) -> Result<Arc<Principal>, Rejection> {
        let digest: [u8; 32] =
            digest(&SHA256, token.as_bytes()).as_ref().try_into().expect("it is 32 bytes");
        let known = self.verified.lock().get(&digest).cloned();
        let verified = match known.filter(|known| Arc::ptr_eq(&known.keys, &self.keys.current())) {
            Some(known) => known,
            None => {
                let verified = Box::pin(self.verify_anew(token, digest)).await?;
                self.verified.lock().put(digest, verified.clone());
                verified
            }
        };
        if get_current_timestamp() < verified.expires {
            Ok(verified.principal)
        } else {
            Err(InvalidToken(EXPIRED))
        }
    }

    async fn verify_anew(&self, token: &str, digest: [u8; 32]) -> Result<Verified, Rejection> {
        let header = jsonwebtoken::decode_header(token)
            .map_err(|_| InvalidToken("the token is not a signed JWT"))?;
        if AlgorithmFamily::Hmac.algorithms().contains(&header.alg) {
            return Err(InvalidToken("the token must be signed with a public-key algorithm"));
        }
        let mut keys = self.keys.current();
        if !keys.iter().any(|key| key.fits(&header)) {
            keys = self.keys.refetched().await;
        }
        let claims = self.decode(token, &header, &keys).map_err(InvalidToken)?;
        let presented =
            PresentedToken { jwt: token.into(), digest, token_urls: self.token_urls.clone() };
        let principal = self.principal(&claims)?.presenting(presented);
        Ok(Verified { principal, expires: claims.exp as u64, keys })
    }

    fn decode(&self, token: &str, header: &Header, keys: &KeySet) -> Result<Claims, &'static str> {
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        validation.set_issuer(&[self.settings.issuer.as_str()]);
        validation.set_audience(&[self.settings.audience.as_str()]);
        validation.validate_nbf = true;
        let mut reason = "the token's key is not among the issuer's known keys";
        for key in keys.iter().filter(|key| key.fits(header)) {
            let error = match jsonwebtoken::decode(token, &key.decoding, &validation) {
                Ok(decoded) => return Ok(decoded.claims),
                Err(error) => error,
            };
            match error.kind() {
                ErrorKind::InvalidSignature => reason = "the token's signature is wrong",
                ErrorKind::ExpiredSignature => return Err(EXPIRED),
                ErrorKind::ImmatureSignature => return Err("the token is not valid yet"),
                ErrorKind::InvalidIssuer => return Err("the token is from another issuer"),
                ErrorKind::InvalidAudience => return Err("the token is for another audience"),
                _ => return Err("the token is malformed, or lacks exp, iss or aud"),
            }
        }
        Err(reason)
    }

    fn principal(&self, claims: &Claims) -> Result<Arc<Principal>, Rejection> {
        let subject =
            [&claims.sub, &claims.client_id].into_iter().flatten().find(|name| !name.is_empty());
        let subject = subject.ok_or(InvalidToken("the token has neither sub nor client_id"))?;
        let name = format!("{SUBJECT_PREFIX}{subject}");
        let held =
            || self.settings.scopes.iter().filter(|(name, scope)| claims.has_scope(name, scope));
        let (tools, rate) = if self.settings.scopes.is_empty() {
            (everything(), None)
        } else {
            let rate = held()
                .map(|(_, scope)| scope.rate)
                .max_by(|a, b| per_second(*a).total_cmp(&per_second(*b)));
            (
                held().flat_map(|(_, scope)| scope.tools.clone()).collect(),
                rate.ok_or(Rejection::NoScope)?,
            )
        };
        let read_only = held().next().is_some() && held().all(|(_, scope)| scope.read_only);
        let approver = held().any(|(_, scope)| scope.approver);
        let rights = CallerRights { tools, rate, read_only, approver, ..CallerRights::default() };
        let key = (name.clone(), held().map(|(scope, _)| scope.clone()).collect());
        Ok(self.subjects.lock().get_or_insert(key, || Principal::named(&name, rights)).clone())
    }

    /// The parameters of `WWW-Authenticate` that tell a client where to get a token, and for what.
    pub fn directions(&self) -> String {
        let mut directions = String::new();
        if let Some(url) = self.metadata_url() {
            directions += &format!(r#", resource_metadata="{url}""#);
        }
        let least = scopes::least(&self.settings);
        if !least.is_empty() {
            directions += &format!(r#", scope="{}""#, least.join(" "));
        }
        directions
    }

    /// Clients look under the resource's own path, under the endpoint's, and at the root.
    pub fn metadata(&self, path: &str) -> Option<String> {
        let belongs = matches!(path.strip_prefix(METADATA_PATH)?, "" | "/mcp" | "/mcp/")
            || self.metadata_url()?.path() == path;
        let mut document = json!({
            "resource": self.settings.resource(),
            "authorization_servers": [self.settings.issuer.as_str()],
            "bearer_methods_supported": ["header"],
        });
        if !self.settings.scopes.is_empty() {
            document["scopes_supported"] = scopes::supported(&self.settings).into();
        }
        belongs.then(|| document.to_string())
    }

    fn metadata_url(&self) -> Option<Url> {
        let mut url = Url::parse(self.settings.resource()).ok()?;
        url.set_path(&format!("{METADATA_PATH}{}", url.path().trim_end_matches('/')));
        Some(url)
    }
}

fn per_second(rate: Option<Rate>) -> f64 {
    rate.map_or(f64::INFINITY, |rate| f64::from(rate.calls) / rate.per.as_secs_f64())
}
