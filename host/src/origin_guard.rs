//! Keeps web pages out, unless they are listed: the Host check defeats DNS rebinding, and the
//! Origin check cross-site requests.

use std::net::IpAddr;

use http::header::{HOST, ORIGIN};
use http::{HeaderMap, HeaderValue};

use crate::config::Text;

pub enum Foreign {
    /// There is not exactly one Host header.
    Malformed,
    Host,
    Origin,
}

/// Gives the origin of the page that sent the request, if one did. `localhost`, literal addresses
/// and the server's own pages need not be listed.
pub fn check(
    headers: &HeaderMap,
    allowed_hosts: &[Text],
    allowed_origins: &[Text],
) -> Result<Option<HeaderValue>, Foreign> {
    let mut hosts = headers.get_all(HOST).iter();
    let (Some(Ok(host)), None) = (hosts.next().map(HeaderValue::to_str), hosts.next()) else {
        return Err(Foreign::Malformed);
    };
    if !host_is_allowed(host, allowed_hosts.iter().map(Text::as_str)) {
        return Err(Foreign::Host);
    }
    let is_allowed = |origin: &HeaderValue| {
        let parts = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
        let same_origin = parts.is_some_and(|(scheme, authority)| {
            matches!(scheme, "http" | "https") && authority.eq_ignore_ascii_case(host)
        });
        same_origin || allowed_origins.iter().any(|allowed| origin == allowed.as_str())
    };
    if !headers.get_all(ORIGIN).iter().all(is_allowed) {
        return Err(Foreign::Origin);
    }
    Ok(headers.get(ORIGIN).cloned())
}

/// Rebinding needs a name that the attacker controls, so a literal address is always safe.
fn host_is_allowed<'a>(host: &str, mut allowed: impl Iterator<Item = &'a str>) -> bool {
    let name = host
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(host, |(name, _)| name);
    name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || name.eq_ignore_ascii_case("localhost")
        || allowed
            .any(|allowed| allowed.eq_ignore_ascii_case(name) || allowed.eq_ignore_ascii_case(host))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listed_name_matches_whole_and_a_listed_port_exactly() {
        let allows = |host| host_is_allowed(host, ["mcp.example.com", "belljar:8080"].into_iter());
        for host in [
            "localhost",
            "LOCALHOST:1",
            "10.0.0.7:80",
            "[::1]",
            "[::1]:80",
            "mcp.example.com:9",
            "belljar:8080",
        ] {
            assert!(allows(host), "{host}");
        }
        for host in [
            "",
            "belljar",
            "belljar:80",
            "localhost.example.com",
            "127.0.0.1.example.com",
            "localhost:1@a.example",
        ] {
            assert!(!allows(host), "{host}");
        }
    }
}
