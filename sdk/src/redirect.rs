//! Following redirects as `fetch` does. Each hop is a new request, which the host checks.

use std::time::Instant;

use ::http::Uri;

use crate::error::{Error, Result};
use crate::exchange::{BAD_STATUS, Request, Response, TIMEOUT};
use crate::host;

const MAX_REDIRECTS: usize = 20;
/// These are for the origin that the tool gave them to.
const CREDENTIALS: [&str; 3] = ["authorization", "cookie", "proxy-authorization"];

pub fn follow(mut request: Request) -> Result<Response> {
    let allowed = request.timeout.map(|timeout| (Instant::now(), timeout));
    for _ in 0..=MAX_REDIRECTS {
        let response = host::send(&request)?;
        let (301 | 302 | 303 | 307 | 308, Some(location)) =
            (response.status, response.header("location"))
        else {
            return Ok(response);
        };
        let is_posted = matches!(response.status, 301 | 302) && request.method == "POST";
        if is_posted || response.status == 303 && request.method != "HEAD" {
            (request.method, request.body) = ("GET".into(), Vec::new());
            request.headers.retain(|(name, _)| !name.starts_with("content-"));
        }
        let url = resolve(&request.url, location)
            .ok_or_else(|| Error::new(BAD_STATUS, "the server redirected to no web address"))?;
        if (url.scheme(), url.authority()) != (request.url.scheme(), request.url.authority()) {
            request.headers.retain(|(name, _)| !CREDENTIALS.contains(&name.as_str()));
        }
        request.url = url;
        if let Some((started, timeout)) = allowed {
            let late = || Error::new(TIMEOUT, "the redirects did not end in time");
            request.timeout = Some(timeout.checked_sub(started.elapsed()).ok_or_else(late)?);
        }
    }
    Err(Error::new(BAD_STATUS, format!("there were more than {MAX_REDIRECTS} redirects")))
}

/// RFC 3986, section 5. The `url` crate's Unicode tables would double the size of a tool.
fn resolve(base: &Uri, location: &str) -> Option<Uri> {
    let location = location.split('#').next()?.trim().replace(' ', "%20");
    let (scheme, authority, path) = (base.scheme_str()?, base.authority()?, base.path());
    let first_part = location.split(['/', '?']).next()?;
    let whole = match location.as_bytes() {
        _ if first_part.contains(':') => location,
        [] => base.to_string(),
        [b'/', b'/', ..] => format!("{scheme}:{location}"),
        [b'/', ..] => format!("{scheme}://{authority}{location}"),
        [b'?', ..] => format!("{scheme}://{authority}{path}{location}"),
        _ => format!("{scheme}://{authority}{}/{location}", path.rsplit_once('/')?.0),
    };
    let url = Uri::try_from(whole).ok()?;
    let scheme = url.scheme_str().filter(|scheme| matches!(*scheme, "http" | "https"))?;
    let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
    format!("{scheme}://{}/{}{query}", url.authority()?, without_dots(url.path())).parse().ok()
}

fn without_dots(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split('/').skip(1) {
        match segment {
            "." => {}
            ".." => _ = segments.pop(),
            name => segments.push(name),
        }
    }
    segments.extend((path.ends_with("/.") || path.ends_with("/..")).then_some(""));
    segments.join("/")
}
