//! `[[http]]`: which requests a tool may make.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result, ensure};
use http::header::AUTHORIZATION;
use http::{HeaderName, Method};
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::credentials::OauthClient;
use super::pattern::{UrlPattern, may_climb};
use crate::config::{self, Template, Text};
use crate::sandbox::Approve;

/// Requests that the tool may make.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Written {
    /// A scheme; a host, `*.host` or `*` (any public host); a port; a path prefix, in which `*` is
    /// one whole segment.
    allow: Text,
    /// Default GET and HEAD. Never TRACE or CONNECT.
    methods: Option<Vec<String>>,
    /// Whether a name may resolve to a non-public address. Default false.
    #[serde(default)]
    private: bool,
    /// Whether these requests change nothing. Default: true of GET, HEAD and OPTIONS alone.
    reads: Option<bool>,
    /// Whether each write is held until a person approves it. Default false.
    #[serde(default)]
    approve: Approve,
    /// Added by the host, replacing the tool's own. The tool never holds them.
    #[serde(default, deserialize_with = "config::headers")]
    headers: BTreeMap<String, Template>,
    oauth: Option<OauthClient>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "Written")]
#[schemars(with = "Written")]
pub struct HttpRule {
    pub(super) allow: Text,
    pub(super) pattern: UrlPattern,
    pub(super) methods: Vec<Method>,
    /// Whether the destination may be a non-public address.
    pub(super) private: bool,
    pub(super) reads: Option<bool>,
    pub(super) approve: Approve,
    pub(super) headers: Vec<(HeaderName, Template)>,
    pub(super) oauth: Option<OauthClient>,
}

/// What a request is to the host. The stricter is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effect {
    Read,
    Write(Approve),
}

impl TryFrom<Written> for HttpRule {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let allow = written.allow.to_string();
        // What comes before an `@` may be a password.
        let allow = allow.rsplit_once('@').map_or(allow.clone(), |(_, rest)| format!("…@{rest}"));
        Self::new(written).map_err(|error| format!("the rule for `{allow}`: {error:#}"))
    }
}

impl HttpRule {
    fn new(written: Written) -> Result<Self> {
        let Written { allow, methods, private, reads, approve, headers, oauth } = written;
        let pattern = UrlPattern::parse("allow", allow.as_str())?;
        ensure!(
            !pattern.is_for_any_host() || headers.is_empty() && oauth.is_none(),
            "a rule for any host takes no `headers` or `oauth`, which the tool could send to anyone"
        );
        let methods = match methods {
            Some(methods) => methods.iter().map(|it| method(it)).collect::<Result<_>>()?,
            None => vec![Method::GET, Method::HEAD],
        };
        let private = private || pattern.is_literal();
        let headers: Vec<_> = headers.into_iter().map(header).collect::<Result<_>>()?;
        ensure!(
            oauth.is_none() || headers.iter().all(|(name, _)| name != AUTHORIZATION),
            "`oauth` sets Authorization, so take that out of `headers`"
        );
        Ok(Self { allow, pattern, methods, private, reads, approve, headers, oauth })
    }

    /// The most exact rule that allows the request. Of equals, the stricter, then the earlier.
    pub(super) fn find<'a>(rules: &'a [Self], method: &Method, url: &Url) -> Option<&'a Self> {
        let matching =
            rules.iter().filter(|it| it.methods.contains(method) && it.pattern.matches(url));
        matching.rev().max_by_key(|rule| (rule.pattern.exactness(), rule.effect(method)))
    }

    /// What a request under this rule counts as. An odd spelling of a path must not take it from
    /// a stricter rule to this one.
    pub(super) fn effect_among(&self, rules: &[Self], method: &Method, url: &Url) -> Effect {
        let own = self.effect(method).max(self.effect_if_decoded(rules, method, url));
        let stricter = rules.iter().filter(|other| {
            other.effect(method) > own
                && other.methods.contains(method)
                && other.pattern.exactness() >= self.pattern.exactness()
                && other.might_cover(url)
        });
        stricter.map(|other| other.effect(method)).max().unwrap_or(own)
    }

    /// A `*` takes `a%2Fb` for one segment. To a server that decodes first it is two, and the
    /// request is another rule's, or no rule's.
    fn effect_if_decoded(&self, rules: &[Self], method: &Method, url: &Url) -> Effect {
        if self.pattern.resembles(url) {
            return Effect::Read;
        }
        let others = rules.iter().filter(|it| it.methods.contains(method) && it.might_cover(url));
        match others.map(|it| (it.pattern.exactness(), it.effect(method))).max() {
            Some((_, effect)) => effect,
            None if reads_by_default(method) => Effect::Read,
            None => Effect::Write(self.approve),
        }
    }

    /// Whether a server might take `url` for one of this rule's.
    pub(super) fn might_cover(&self, url: &Url) -> bool {
        self.pattern.resembles(url) || self.pattern.has_origin_of(url) && may_climb(url)
    }

    fn effect(&self, method: &Method) -> Effect {
        match self.reads.unwrap_or(reads_by_default(method)) {
            true => Effect::Read,
            false => Effect::Write(self.approve),
        }
    }

    /// What its `reads` says, if it has one.
    pub fn reads(&self) -> Option<bool> {
        self.reads
    }

    /// Whether any request that it allows is a write.
    pub fn permits_writes(&self) -> bool {
        self.methods.iter().any(|method| self.effect(method) != Effect::Read)
    }

    /// Whether any request that it allows waits for approval.
    pub fn holds_writes(&self) -> bool {
        self.permits_writes() && self.approve != Approve::No
    }

    /// The headers that the host adds.
    pub(super) fn header_names(&self) -> impl Iterator<Item = &HeaderName> {
        static BEARER: HeaderName = AUTHORIZATION;
        self.headers.iter().map(|(name, _)| name).chain(self.oauth.as_ref().map(|_| &BEARER))
    }

    /// Whether what the host adds depends on who is calling.
    pub fn is_per_caller(&self) -> bool {
        self.headers.iter().any(|(_, value)| value.constant().is_none())
            || self.oauth.as_ref().is_some_and(OauthClient::exchanges)
    }
}

impl fmt::Display for HttpRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let methods: Vec<_> = self.methods.iter().map(Method::as_str).collect();
        write!(f, "http {} {}", methods.join(","), self.allow)?;
        let notes = [
            (self.private, ", private addresses"),
            (self.reads == Some(true), ", as reads"),
            (self.reads == Some(false), ", as writes"),
            (self.holds_writes(), ", writes need approval"),
            (self.is_per_caller(), ", as the caller"),
        ];
        notes.iter().filter(|(applies, _)| *applies).try_for_each(|(_, it)| f.write_str(it))?;
        self.header_names().try_for_each(|name| write!(f, ", adds {name}"))
    }
}

pub(super) fn reads_by_default(method: &Method) -> bool {
    matches!(*method, Method::GET | Method::HEAD | Method::OPTIONS)
}

pub(super) fn method(name: &str) -> Result<Method> {
    let method = Method::try_from(name.trim().to_uppercase().as_str()).ok();
    let method = method.filter(|_| name.trim().chars().all(char::is_alphabetic));
    let method = method.with_context(|| format!("`{name}` in `methods` is not an HTTP method"))?;
    ensure!(![Method::TRACE, Method::CONNECT].contains(&method), "{method} is never allowed");
    Ok(method)
}

fn header((name, value): (String, Template)) -> Result<(HeaderName, Template)> {
    let parsed = name.parse().with_context(|| format!("`{name}` is no header name"))?;
    ensure!(
        value.fits_in_a_header(),
        "the header `{name}` holds a line break or a control character"
    );
    Ok((parsed, value))
}
