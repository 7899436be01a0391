//! Whether a request is a write, and what the person who must approve it is shown.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{Method, Uri};
use url::Url;
use wasmtime_wasi_http::Error;

use super::body::{MAX_HELD_BY_CALL, MAX_HELD_BYTES};
use super::overrides::{self, Unclear};
use super::rule::{Effect, reads_by_default};
use super::{Admitted, HttpRule, refusal};
use crate::config::Size;
use crate::sandbox::{Approve, Environment, HeldWrite};

impl Environment {
    /// Whether such a request would count as a write, whatever its body. In doubt, it would.
    pub fn is_write(&self, method: &Method, uri: &Uri) -> bool {
        let (rules, url) = (&self.sandbox.grants.http, Url::parse(&uri.to_string()));
        let effect =
            |url| Some(HttpRule::find(rules, method, &url)?.effect_among(rules, method, &url));
        url.ok().and_then(effect) != Some(Effect::Read)
    }
}

impl Admitted {
    /// Whether nothing may be sent until the host has all of the body, whose end could make a
    /// write of a read, or a held write of a free one.
    pub(super) fn must_be_seen_whole(&self) -> bool {
        let holds = |rule: &HttpRule| rule.holds_writes() && rule.might_cover(&self.url);
        !self.known_to_read && (self.effect == Effect::Read || self.rules().iter().any(holds))
    }

    /// Whether every usual method is granted here, so that a `_method` would gain nothing.
    pub(super) fn may_use_any_method(&self) -> bool {
        let usual = [Method::POST, Method::PUT, Method::PATCH, Method::DELETE];
        usual.iter().all(|method| HttpRule::find(self.rules(), method, &self.url).is_some())
    }

    /// Passes a request that may go out, and says what it counts as.
    pub(super) async fn clear(&self, body: &[u8], is_whole: bool) -> Result<Effect, Error> {
        if self.known_to_read {
            return Ok(Effect::Read);
        }
        if !is_whole && self.must_be_seen_whole() {
            let [one, all] = [MAX_HELD_BYTES, MAX_HELD_BY_CALL].map(|it| Size(it as u64));
            return Err(self.refuse(&format!(
                "whose body is too large to check before it is sent (the limit is {one}, and \
                 {all} for a call's open requests together)"
            )));
        }
        self.refuse_placeholders(body)?;
        let Effect::Write(approve) = self.effect_with_overrides(body)? else {
            return Ok(Effect::Read);
        };
        let summary = refusal::describe(&self.method, &self.url);
        if !self.environment.may_write(&summary) {
            return Err(Error::HttpRequestDenied);
        }
        if approve != Approve::No {
            let write = HeldWrite { summary, details: self.details(body) };
            if !self.environment.approve(approve, write).await {
                return Err(Error::HttpRequestDenied);
            }
        }
        Ok(Effect::Write(approve))
    }

    /// A method that the request names must be granted too, and the strictest rule applies.
    fn effect_with_overrides(&self, body: &[u8]) -> Result<Effect, Error> {
        let (rules, url) = (self.rules(), &self.url);
        let (named, doubt) = overrides::methods(url, &self.outgoing.headers, body);
        let effect = doubt.map_or(Ok(self.effect), |doubt| self.effect_in_doubt(doubt))?;
        named.iter().try_fold(effect, |effect, method: &Method| {
            match HttpRule::find(rules, method, url) {
                Some(rule) => Ok(effect.max(rule.effect_among(rules, method, url))),
                None if reads_by_default(method) => Ok(effect),
                None => {
                    self.environment.with(|call| {
                        refusal::ungranted(call, &self.environment.sandbox.grants, method, url)
                    });
                    Err(Error::HttpRequestDenied)
                }
            }
        })
    }

    /// For a request that may name a method which the host cannot make out.
    fn effect_in_doubt(&self, doubt: Unclear) -> Result<Effect, Error> {
        let near = self.rules().iter().filter(|it| it.holds_writes() && it.might_cover(&self.url));
        let held = near.map(|it| Effect::Write(it.approve)).max();
        match (self.effect, held, doubt) {
            (Effect::Write(_), Some(held), _) => Ok(self.effect.max(held)),
            // The body's lookout sees to these.
            (Effect::Write(_), None, Unclear::Encoding) => Ok(self.effect),
            (_, _, Unclear::Encoding) => {
                Err(self.refuse("which may hide another method: its body is not plain UTF-8"))
            }
            (_, _, Unclear::Value) => {
                Err(self.refuse("which may hide another method: its `_method` is unclear"))
            }
        }
    }

    /// All that the tool chose, and none of the host's credentials.
    fn details(&self, body: &[u8]) -> String {
        let mut details = format!("{} {}", self.method, self.url);
        for (name, value) in &self.headers {
            let text = str::from_utf8(value.as_bytes());
            let text =
                text.map_or_else(|_| value.as_bytes().escape_ascii().to_string(), Into::into);
            write!(details, "\n{name}: {text}").ok();
        }
        let size = body.len();
        match str::from_utf8(body) {
            Ok("") => write!(details, "\n\nNo body."),
            Ok(text) if !text.contains('\0') => write!(details, "\n\nBody, {size} bytes:\n{text}"),
            _ => write!(details, "\n\nBody, {size} bytes, as base64:\n{}", STANDARD.encode(body)),
        }
        .ok();
        details
    }
}
