//! What to tell the operator of a refused request. The tool chose its URL, so the advice must be
//! safe to follow, and must work.

use belljar_telemetry::redact::Redactor;
use http::Method;
use url::{Host, Position, Url};

use super::address::{self, is_link_local};
use super::pattern::{UrlPattern, host};
use super::rule::{self, HttpRule, reads_by_default};
use crate::sandbox::Grants;
use crate::sandbox::call::Advice;

pub(super) const LINK_LOCAL: &str =
    "No grant is offered: clouds keep their credentials at such addresses.";
const MAX_URL_BYTES: usize = 200;

impl HttpRule {
    /// The rule that allows the request, or else the most exact one that would but for the method.
    /// A new rule for it takes over this one's terms.
    pub fn nearest<'a>(rules: &'a [Self], method: &Method, url: &Url) -> Option<&'a Self> {
        let covering = rules.iter().rev().filter(|rule| rule.pattern.matches(url));
        Self::find(rules, method, url).or(covering.max_by_key(|rule| rule.pattern.exactness()))
    }

    pub fn allows(&self, method: &Method, url: &Url) -> bool {
        self.methods.contains(method) && self.pattern.matches(url)
    }

    pub fn is_private(&self) -> bool {
        self.private
    }
}

/// `needs_private` is set once a rule has allowed the request, and its address was not public.
pub(super) fn for_request(
    grants: &Grants,
    redactor: &Redactor,
    (method, url): (&Method, &Url),
    needs_private: bool,
) -> Advice {
    if leads_to_link_local(url) {
        return Advice::none(LINK_LOCAL);
    }
    if !rule::method(method.as_str()).is_ok_and(|parsed| parsed == method) {
        return Advice::none("Nothing grants this method.");
    }
    let prefix = showable_prefix(url, redactor);
    let pattern = prefix.as_ref().and_then(|it| UrlPattern::parse("allow", it.as_str()).ok());
    let Some((prefix, pattern)) = prefix.zip(pattern).filter(|(_, it)| it.matches(url)) else {
        return Advice::none("Nothing grants this: a rule for it could be read as a wider one.");
    };
    let is_private = needs_private || address::is_plainly_private(url);
    let mut options =
        vec!["--http".into(), prefix.to_string(), "--method".into(), method.to_string()];
    options
        .extend((needs_private || is_private && !pattern.is_literal()).then(|| "--private".into()));

    let mut notes = Vec::new();
    let nearest = HttpRule::nearest(&grants.http, method, &prefix);
    let headers: Vec<_> =
        nearest.iter().flat_map(|it| it.header_names()).map(|it| it.as_str()).collect();
    if !headers.is_empty() {
        notes.push(format!("The host would add these headers: {}.", headers.join(", ")));
    }
    for (name, variable) in &grants.env {
        if variable.send_to().is_some_and(|secret| secret.is_for_origin_of(url)) {
            notes.push(format!("The tool could have the secret {name} sent to this host."));
        }
    }
    notes.extend(is_private.then(|| "The address is not public.".into()));
    let is_write = !nearest
        .filter(|it| it.allows(method, url))
        .and_then(|it| it.reads)
        .unwrap_or(reads_by_default(method));
    Advice { options, note: notes.join(" "), is_write }
}

/// The URL up to its query, or to the first segment that holds a star or a secret, or is too long.
fn showable_prefix(url: &Url, redactor: &Redactor) -> Option<Url> {
    let is_showable = |text: &str| {
        let has_star = text.contains('*') || text.to_ascii_lowercase().contains("%2a");
        !has_star && !text.contains("${") && text.len() <= MAX_URL_BYTES
    };
    // A secret may hold slashes, so it is looked for in the whole.
    let whole = &url[..Position::AfterPath];
    let redacted = redactor.redact(whole);
    let clean = whole.bytes().zip(redacted.bytes()).take_while(|(a, b)| a == b).count();
    let start = url[..Position::BeforePath].len();
    let ends =
        (start..=clean).rev().filter(|end| matches!(whole.as_bytes().get(*end), None | Some(b'/')));
    ends.map(|end| &whole[..end]).find(|text| is_showable(text))?.parse().ok()
}

fn leads_to_link_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => is_link_local(address.into()),
        Some(Host::Ipv6(address)) => is_link_local(address.into()),
        _ => host(url) == "metadata.google.internal",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only text is looked at: nothing is resolved or sent.
    fn advised(url: &str) -> String {
        let redactor = Redactor::new(["T0/B0/hush".to_owned(), "secret-name".to_owned()]);
        for_request(&Grants::default(), &redactor, (&Method::GET, &url.parse().unwrap()), false)
            .options
            .join(" ")
    }

    #[test]
    fn a_link_local_address_gets_no_advice_in_any_spelling() {
        for host in
            ["169.254.1.1", "0xa9fe0101", "[fe80::1]", "[::ffff:a9fe:101]", "[64:ff9b::a9fe:101]"]
        {
            assert_eq!(advised(&format!("http://{host}/")), "", "{host}");
        }
    }

    #[test]
    fn advice_stops_short_of_a_star_or_a_secret() {
        for path in ["", "/T0/B0/hush", "/*/x", "/a%2Ab", "?key=k"] {
            let advice = advised(&format!("https://a.test/hooks{path}"));
            assert_eq!(advice, "--http https://a.test/hooks --method GET");
        }
        for host in ["*", "*.a.test", "${a}.test", "secret-name.a.test"] {
            assert_eq!(advised(&format!("https://{host}/")), "", "{host}");
        }
    }
}
