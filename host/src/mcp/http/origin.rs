//! Keeps web pages out, unless they are listed: the Host check defeats DNS rebinding, and the
//! Origin check cross-site requests.

use std::net::IpAddr;

use http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_REQUEST_HEADERS, HOST, ORIGIN, VARY,
};
use http::{HeaderMap, HeaderValue, StatusCode};

use super::refusal::Refusal;
use super::reply::{self, Reply};
use crate::settings::access::HttpSettings;

/// Gives the origin of the page that sent the request, if one did.
pub fn check(headers: &HeaderMap, settings: &HttpSettings) -> Result<Option<HeaderValue>, Refusal> {
    let mut hosts = headers.get_all(HOST).iter();
    let (Some(Ok(host)), None) = (hosts.next().map(HeaderValue::to_str), hosts.next()) else {
        return Err(Refusal::Malformed("send exactly one Host header"));
    };
    if !host_is_allowed(host, settings.allowed_hosts.iter().map(|allowed| allowed.as_str())) {
        return Err(Refusal::Host);
    }
    let is_allowed = |origin: &HeaderValue| {
        let same_origin =
            origin.to_str().ok().and_then(|origin| origin.split_once("://")).is_some_and(
                |(scheme, authority)| {
                    matches!(scheme, "http" | "https") && authority.eq_ignore_ascii_case(host)
                },
            );
        same_origin || settings.allowed_origins.iter().any(|allowed| origin == allowed.as_str())
    };
    if !headers.get_all(ORIGIN).iter().all(is_allowed) {
        return Err(Refusal::Origin);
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

/// Answers a browser that asks whether an allowed page may send a request.
pub fn preflight(headers: &HeaderMap) -> Reply {
    let mut reply = reply::text(StatusCode::NO_CONTENT, "");
    reply
        .headers_mut()
        .insert(ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST, DELETE"));
    if let Some(wanted) = headers.get(ACCESS_CONTROL_REQUEST_HEADERS) {
        reply.headers_mut().insert(ACCESS_CONTROL_ALLOW_HEADERS, wanted.clone());
    }
    reply
}

/// Lets an allowed page read the reply.
pub fn share_with(page: HeaderValue, reply: &mut Reply) {
    reply.headers_mut().extend([
        (ACCESS_CONTROL_ALLOW_ORIGIN, page),
        (
            ACCESS_CONTROL_EXPOSE_HEADERS,
            HeaderValue::from_static("Mcp-Session-Id, Retry-After, WWW-Authenticate"),
        ),
        (VARY, HeaderValue::from_static("Origin")),
    ]);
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
