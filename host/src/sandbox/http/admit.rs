//! The checks that a request's method, URL and headers must pass, before its body is read.

use std::sync::atomic::Ordering::Relaxed;

use belljar_telemetry::{Propagators, SpanContext};
use http::request::Parts;
use http::{HeaderMap, Method};
use url::Url;
use wasmtime_wasi_http::Error;

use super::credentials::Outgoing;
use super::rule::Effect;
use super::{HttpRule, MAX_REQUESTS, address, overrides, refusal};
use crate::recorder::Limit;
use crate::sandbox::{Call, Environment};

/// In a request's extensions, the host's own word that it changes nothing. A guest cannot give it.
#[derive(Clone, Copy)]
pub struct Reads;

/// A request that a rule allows.
pub(super) struct Admitted {
    /// Of the call that made it.
    pub environment: Environment,
    pub method: Method,
    /// What is checked is what is sent: this normalised URL.
    pub url: Url,
    /// Those of the tool's own that are sent.
    pub headers: HeaderMap,
    pub outgoing: Outgoing,
    /// As far as the method and the URL tell.
    pub effect: Effect,
    pub known_to_read: bool,
    /// The span that was current when it was made.
    pub parent: SpanContext,
    /// Its place among the rules.
    pub rule: usize,
}

impl Admitted {
    pub fn new(environment: &Environment, request: Parts) -> Result<Self, Error> {
        let checked = environment.with(|call| Self::under_rule(environment, call, request));
        let mut admitted = checked.unwrap_or(Err(Error::HttpRequestDenied))?;
        let Self { method, url, effect, .. } = &admitted;
        if *effect != Effect::Read && !environment.may_write(&refusal::describe(method, url)) {
            return Err(Error::HttpRequestDenied);
        }
        admitted.add_credentials()?;
        Ok(admitted)
    }

    fn under_rule(environment: &Environment, call: &mut Call, parts: Parts) -> Result<Self, Error> {
        let Parts { method, uri, mut headers, extensions, .. } = parts;
        let url = Url::parse(&uri.to_string()).ok();
        let url = url.filter(|url| url.username().is_empty() && url.password().is_none());
        let url = url.ok_or(Error::HttpRequestUriInvalid)?;
        let rules = &environment.sandbox.grants.http;
        let Some(rule) = HttpRule::find(rules, &method, &url) else {
            refusal::ungranted(call, &environment.sandbox.grants, &method, &url);
            return Err(Error::HttpRequestDenied);
        };
        if !rule.private && address::is_plainly_private(&url) {
            refusal::not_public(call, &environment.sandbox.grants, &method, &url);
            return Err(Error::DestinationIpProhibited);
        }
        if environment.http.requests.fetch_add(1, Relaxed) >= MAX_REQUESTS {
            call.incidents.hit(Limit::Http);
            return Err(Error::ConnectionLimitReached);
        }
        let is_the_hosts = |name: &&http::HeaderName| {
            overrides::is_header(name)
                || Propagators::KEYS.contains(&name.as_str())
                || rule.header_names().any(|own| own == *name)
        };
        for name in headers.keys().filter(is_the_hosts).cloned().collect::<Vec<_>>() {
            headers.remove(name);
        }
        let outgoing = Outgoing::new(url.clone(), headers.clone());
        let known_to_read = extensions.get::<Reads>().is_some();
        Ok(Self {
            environment: environment.clone(),
            effect: match known_to_read {
                true => Effect::Read,
                false => rule.effect_among(rules, &method, &url),
            },
            parent: call.recorder.current(),
            rule: rules.element_offset(rule).expect("it was found among them"),
            method,
            url,
            headers,
            outgoing,
            known_to_read,
        })
    }

    pub fn rules(&self) -> &[HttpRule] {
        &self.environment.sandbox.grants.http
    }

    pub fn rule(&self) -> &HttpRule {
        &self.rules()[self.rule]
    }

    /// Notes a denial that no rule could lift. `why` is a clause that follows the URL.
    pub fn refuse(&self, why: &str) -> Error {
        self.environment.with(|call| refusal::ungrantable(call, &self.method, &self.url, why));
        Error::HttpRequestDenied
    }
}
