//! `[[http]]`: which requests a tool may make.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use percent_encoding::percent_decode;
use schemars::JsonSchema;
use serde::Deserialize;
use url::{Host, Url};

use crate::config::{self, Secret, Text};

/// Stands in for `*` while a pattern is parsed as a URL.
const WILDCARD: &str = "wildcard.invalid";

/// Requests that the tool may make.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Written {
    /// A scheme; a host, `*.host` or `*` (any public host); a port; a path prefix.
    allow: Text,
    /// Default GET and HEAD. Never TRACE or CONNECT.
    methods: Option<Vec<String>>,
    /// Whether a name may resolve to a non-public address. Default false.
    #[serde(default)]
    private: bool,
    /// Added by the host, replacing the tool's own. The tool never holds them.
    #[serde(default, deserialize_with = "config::headers")]
    headers: BTreeMap<String, Secret>,
}

#[derive(Clone, Debug, PartialEq)]
enum Hosts {
    Any,
    /// With its leading dot.
    Below(String),
    Exact(String),
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "Written")]
#[schemars(with = "Written")]
pub struct HttpRule {
    allow: Text,
    prefix: Url,
    hosts: Hosts,
    methods: Vec<Method>,
    /// Whether the destination may be a non-public address.
    pub(super) private: bool,
    pub(super) headers: HeaderMap,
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
    fn new(Written { allow, methods, private, headers }: Written) -> Result<Self> {
        let prefix =
            Url::parse(&allow.as_str().trim().replacen("://*", &format!("://{WILDCARD}"), 1));
        let prefix = prefix.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let prefix =
            prefix.context("`allow` must be a URL such as \"https://api.example.com/v1/\"")?;
        ensure!(
            prefix.username().is_empty() && prefix.password().is_none(),
            "`allow` takes no user or password; put credentials in `headers`"
        );
        ensure!(prefix.query().is_none() && prefix.fragment().is_none(), "`allow` takes no query");
        let hosts = match host(&prefix).strip_prefix(WILDCARD) {
            _ if prefix.as_str().contains('*') => {
                bail!("`*` may only begin the host; a path is a prefix, and needs none")
            }
            None => Hosts::Exact(host(&prefix).into()),
            Some("") => Hosts::Any,
            Some(suffix) if suffix.starts_with('.') => Hosts::Below(suffix.into()),
            Some(_) => bail!("`*` must be a whole label, as in \"*.example.com\""),
        };
        ensure!(
            hosts != Hosts::Any || headers.is_empty(),
            "a rule for any host takes no `headers`, which the tool could send to anyone"
        );
        let methods = match methods {
            Some(methods) => methods.iter().map(|it| method(it)).collect::<Result<_>>()?,
            None => vec![Method::GET, Method::HEAD],
        };
        let private = private || matches!(hosts, Hosts::Exact(_)) && is_literal(&prefix);
        let headers = headers.iter().map(header).collect::<Result<_>>()?;
        Ok(Self { allow, prefix, hosts, methods, private, headers })
    }

    fn matches(&self, method: &Method, url: &Url) -> bool {
        let host_matches = match &self.hosts {
            Hosts::Any => true,
            Hosts::Below(suffix) => host(url).ends_with(suffix),
            Hosts::Exact(exact) => host(url) == exact,
        };
        let (prefix, path) = (segments(&self.prefix), segments(url));
        host_matches
            && url.scheme() == self.prefix.scheme()
            && url.port() == self.prefix.port()
            && self.methods.contains(method)
            && (prefix.is_empty() || path.starts_with(&prefix) && !may_climb(url))
    }

    /// The most exact rule that allows the request.
    pub(super) fn find<'a>(rules: &'a [Self], method: &Method, url: &Url) -> Option<&'a Self> {
        let matching = rules.iter().filter(|rule| rule.matches(method, url));
        matching.rev().max_by_key(|rule| {
            let exactness = match &rule.hosts {
                Hosts::Any => 0,
                Hosts::Below(suffix) => suffix.len(),
                Hosts::Exact(_) => usize::MAX,
            };
            (exactness, rule.prefix.path().len())
        })
    }

    pub fn permits_writes(&self) -> bool {
        self.methods.iter().any(|method| !method.is_safe())
    }

    pub fn holds_writes(&self) -> bool {
        false
    }

    pub(super) fn path_prefix(&self) -> &str {
        self.prefix.path()
    }
}

impl fmt::Display for HttpRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let methods: Vec<_> = self.methods.iter().map(Method::as_str).collect();
        write!(f, "http {} {}", methods.join(","), self.allow)?;
        if self.private {
            f.write_str(", private addresses")?;
        }
        self.headers.keys().try_for_each(|name| write!(f, ", adds {name}"))
    }
}

fn method(name: &str) -> Result<Method> {
    let method = Method::try_from(name.trim().to_uppercase().as_str()).ok();
    let method = method.filter(|_| name.trim().chars().all(char::is_alphabetic));
    let method = method.with_context(|| format!("`{name}` in `methods` is not an HTTP method"))?;
    ensure!(![Method::TRACE, Method::CONNECT].contains(&method), "{method} is never allowed");
    Ok(method)
}

fn header((name, secret): (&String, &Secret)) -> Result<(HeaderName, HeaderValue)> {
    let parsed =
        HeaderName::try_from(name).with_context(|| format!("`{name}` is no header name"))?;
    let mut value = HeaderValue::try_from(&*secret.expose()).with_context(|| {
        format!("the header `{name}` holds a line break or a control character")
    })?;
    value.set_sensitive(true);
    Ok((parsed, value))
}

pub(super) fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}

/// Whether the URL itself says where it leads.
fn is_literal(url: &Url) -> bool {
    !matches!(url.host(), Some(Host::Domain(_))) || host(url) == "localhost"
}

fn segments(url: &Url) -> Vec<Vec<u8>> {
    let path = url.path().trim_end_matches('/').split('/').skip(1);
    path.map(|segment| percent_decode(segment.as_bytes()).collect()).collect()
}

/// Whether a server that decodes the path, or drops `;parameters`, could find `..` in it.
fn may_climb(url: &Url) -> bool {
    let once: Vec<u8> = percent_decode(url.path().as_bytes()).collect();
    let twice: Vec<u8> = percent_decode(&once).collect();
    twice.split(|byte| b"/\\;\0?#".contains(byte)).any(|part| part.trim_ascii() == b"..")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(allow: &str, url: &str) -> bool {
        let rule: HttpRule = toml::from_str(&format!("allow = '{allow}'")).unwrap();
        rule.matches(&Method::GET, &url.parse().unwrap())
    }

    #[test]
    fn paths_match_by_whole_segments_after_normalising() {
        for path in ["/v1", "/v1/", "/v1/a?b=..", "/%761/a", "/x/../v1/a", "/v1/group%2Fproject"] {
            assert!(allows("https://a.test/v1/", &format!("https://A.test.:443{path}")), "{path}");
        }
        for path in ["/", "/v10", "/v1/../x", "/v1/%2e%2e/x", "/v1/..%2fx", "/v1/..;/x", "/v1%2Fa"]
        {
            assert!(!allows("https://a.test/v1", &format!("https://a.test{path}")), "{path}");
        }
    }

    #[test]
    fn scheme_host_and_port_must_all_match() {
        assert!(allows("https://*.a.test", "https://x.y.a.test/"));
        assert!(allows("https://*", "https://b.test/any"));
        for url in ["https://a.test", "https://xa.test", "http://x.a.test", "https://x.a.test:8443"]
        {
            assert!(!allows("https://*.a.test", url), "{url}");
        }
    }
}
