//! The URLs that a rule's `allow`, or a secret's `send_to`, stands for.

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode;
use url::{Host, Url};

/// Stands in for a host's `*` while a pattern is parsed as a URL.
const WILDCARD: &str = "wildcard.invalid";

#[derive(Clone, Debug, PartialEq)]
enum Hosts {
    Any,
    /// With its leading dot.
    Below(String),
    Exact(String),
}

#[derive(Clone, Debug, PartialEq)]
enum Segment {
    Any,
    Exact(Vec<u8>),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct UrlPattern {
    prefix: Url,
    hosts: Hosts,
    segments: Vec<Segment>,
}

impl UrlPattern {
    /// `key` is what errors call it.
    pub fn parse(key: &str, text: &str) -> Result<Self> {
        let prefix = Url::parse(&text.trim().replacen("://*", &format!("://{WILDCARD}"), 1));
        let prefix = prefix.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let prefix = prefix.with_context(|| {
            format!("`{key}` must be a URL such as \"https://api.example.com/v1/\"")
        })?;
        ensure!(
            prefix.username().is_empty() && prefix.password().is_none(),
            "`{key}` takes no user or password; put credentials in `headers`"
        );
        ensure!(prefix.query().is_none() && prefix.fragment().is_none(), "`{key}` takes no query");
        let hosts = match host(&prefix).strip_prefix(WILDCARD) {
            _ if host(&prefix).contains('*') => {
                bail!("in a host, `*` may only come first, as in \"*.example.com\"")
            }
            None => Hosts::Exact(host(&prefix).into()),
            Some("") => Hosts::Any,
            Some(suffix) if suffix.starts_with('.') => Hosts::Below(suffix.into()),
            Some(_) => bail!("`*` must be a whole label, as in \"*.example.com\""),
        };
        let segments = segments(&prefix).map(|segment| match segment {
            "*" => Ok(Segment::Any),
            _ if segment.contains('*') => bail!(
                "in a path, `*` must be a whole segment, as in \"/services/*/restart\"; a path is \
                 a prefix, and a literal star is %2A"
            ),
            _ => Ok(Segment::Exact(decode(segment.as_bytes()))),
        });
        Ok(Self { segments: segments.collect::<Result<_>>()?, prefix, hosts })
    }

    pub fn matches(&self, url: &Url) -> bool {
        let mut path = segments(url);
        let next_fits = |wanted: &Segment| match (wanted, path.next()) {
            (_, None) => false,
            (Segment::Any, Some(segment)) => !loose_segments(segment).is_empty(),
            (Segment::Exact(exact), Some(segment)) => decode(segment.as_bytes()) == *exact,
        };
        self.has_origin_of(url)
            && (self.segments.is_empty() || self.segments.iter().all(next_fits) && !may_climb(url))
    }

    /// Whether it matches as a lenient server might read the path: in any case, with doubled or
    /// encoded slashes, `;parameters` or a `.format`. This never grants; it only adds caution.
    pub fn resembles(&self, url: &Url) -> bool {
        if !self.has_origin_of(url) {
            return false;
        }
        let mut path = loose_segments(url.path()).into_iter();
        let wanted = segments(&self.prefix).flat_map(loose_segments);
        wanted.into_iter().all(|wanted| {
            path.next().is_some_and(|segment| {
                let rest = segment.strip_prefix(&wanted[..]);
                wanted == b"*" || matches!(rest, Some([] | [b'.', ..]))
            })
        })
    }

    pub fn has_origin_of(&self, url: &Url) -> bool {
        let host_matches = match &self.hosts {
            Hosts::Any => true,
            Hosts::Below(suffix) => host(url).ends_with(suffix),
            Hosts::Exact(exact) => host(url) == exact,
        };
        host_matches && url.scheme() == self.prefix.scheme() && url.port() == self.prefix.port()
    }

    /// Greater for a more exact host, then a longer path, then fewer stars.
    pub fn exactness(&self) -> (usize, usize, usize) {
        let host = match &self.hosts {
            Hosts::Any => 0,
            Hosts::Below(suffix) => suffix.len(),
            Hosts::Exact(_) => usize::MAX,
        };
        let exact = self.segments.iter().filter(|it| **it != Segment::Any).count();
        (host, self.segments.len(), exact)
    }

    pub fn is_for_any_host(&self) -> bool {
        self.hosts == Hosts::Any
    }

    pub fn is_for_one_host(&self) -> bool {
        matches!(self.hosts, Hosts::Exact(_))
    }

    /// Whether the pattern itself says where it leads.
    pub fn is_literal(&self) -> bool {
        !matches!(self.prefix.host(), Some(Host::Domain(_))) || host(&self.prefix) == "localhost"
    }

    pub fn path(&self) -> &str {
        self.prefix.path()
    }
}

pub(super) fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}

fn segments(url: &Url) -> impl Iterator<Item = &str> {
    url.path().trim_end_matches('/').split('/').skip(1)
}

fn decode(text: &[u8]) -> Vec<u8> {
    percent_decode(text).collect()
}

fn loose_segments(path: &str) -> Vec<Vec<u8>> {
    let path = decode(&decode(path.as_bytes())).to_ascii_lowercase();
    let names = path.split(|byte| b"/\\".contains(byte)).filter_map(|segment| {
        let name = segment.split(|byte| b";\0?#".contains(byte)).next()?.trim_ascii();
        (!matches!(name, b"" | b".")).then(|| name.to_vec())
    });
    names.collect()
}

/// Whether a server that decodes the path, or drops `;parameters`, could find `..` in it.
pub(super) fn may_climb(url: &Url) -> bool {
    let twice = decode(&decode(url.path().as_bytes()));
    twice.split(|byte| b"/\\;\0?#".contains(byte)).any(|part| part.trim_ascii() == b"..")
}
