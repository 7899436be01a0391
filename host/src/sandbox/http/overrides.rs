//! The ways in which servers let a request stand for one of another method.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, Method};
use regex::bytes::Regex;
use sonic_rs::LazyValue;
use url::{Url, form_urlencoded};

use super::rule::method;

/// These turn an allowed method or path into another, and are never sent.
const HEADERS: [&str; 5] = [
    "x-http-method-override",
    "x-http-method",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
];
pub(super) const PARAMETERS: [&str; 4] =
    ["_method", "_httpmethod", "$httpmethod", "x-http-method-override"];
/// How the names begin of the charsets in which ASCII is itself, and nothing else stands for it.
const PLAIN_CHARSETS: [&str; 10] = [
    "utf-8",
    "utf8",
    "us-ascii",
    "iso-8859-",
    "latin",
    "windows-125",
    "shift_jis",
    "euc-",
    "gb",
    "big5",
];
/// No honest request names so many methods.
const MAX_NAMED: usize = 8;

/// The key `_method`, with any of its characters escaped.
pub(super) static JSON_KEY: LazyLock<Regex> = LazyLock::new(|| {
    let letters = "_method".chars().map(|c| format!(r"(?:{c}|\\u00{:x})", c as u8));
    Regex::new(&format!(r#"(?i-u)"{}""#, letters.collect::<String>())).expect("it is valid")
});
/// A part's name, for which Rack also takes its id.
static PART: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u)\b(?:name(\*[0-9*]*)?\s*=\s*("[^"\r\n]*"|[^;\r\n]*)|content-id:\s*(\S*))"#)
        .expect("it is valid")
});

/// The request might name another method, and the host cannot tell which.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Eq, Ord)]
pub(super) enum Unclear {
    /// The body is compressed, or in an unusual charset, as an honest upload may be.
    Encoding,
    /// It has a `_method`, whose value is not one plain method.
    Value,
}

pub(super) fn is_header(name: &HeaderName) -> bool {
    // CGI and its heirs read `_` and `-` alike.
    name.as_str().starts_with('x') && HEADERS.contains(&&*name.as_str().replace(['_', '.'], "-"))
}

/// Every method that the query or the body names, since servers differ on which of them counts, and
/// any doubt that these are all. Doubt about one place hides nothing that the other says.
pub(super) fn methods(
    url: &Url,
    headers: &HeaderMap,
    body: &[u8],
) -> (Vec<Method>, Option<Unclear>) {
    let in_query = Ok(in_form(url.query().unwrap_or_default().as_bytes()));
    let in_body = if body.is_empty() { Ok(Vec::new()) } else { in_body(headers, body) };
    let (mut named, mut doubt) = (Vec::new(), None);
    for found in [in_query, in_body] {
        match found.and_then(parse) {
            Ok(methods) => named.extend(methods),
            Err(unclear) => doubt = doubt.max(Some(unclear)),
        }
    }
    (named, doubt)
}

fn parse(mut names: Vec<String>) -> Result<Vec<Method>, Unclear> {
    names.retain(|name| !name.is_empty());
    if names.len() > MAX_NAMED {
        return Err(Unclear::Value);
    }
    names.iter().map(|name| method(name).map_err(|_| Unclear::Value)).collect()
}

/// What a request's headers say of its body.
pub(super) struct Shape {
    pub is_form: bool,
    pub is_json: bool,
    pub is_multipart: bool,
    /// Whether it is text in a charset that could disguise a name.
    pub is_foreign: bool,
    pub encoding: String,
}

impl Shape {
    pub fn of(headers: &HeaderMap) -> Self {
        let all = |name| {
            let values =
                headers.get_all(name).iter().map(|it| String::from_utf8_lossy(it.as_bytes()));
            values.collect::<Vec<_>>().join(",").to_lowercase()
        };
        let (kind, encoding) = (all(CONTENT_TYPE), all(CONTENT_ENCODING));
        // Some servers read a body of no type as a form.
        let is_form = kind.contains("urlencoded") || !kind.contains('/');
        let (is_json, is_multipart) = (kind.contains("json"), kind.contains("multipart"));
        let is_text = is_form || is_json || is_multipart;
        let is_foreign = is_text
            && kind.split("charset").skip(1).any(|rest| {
                let name = rest.trim_start_matches(['=', '"', ' ']);
                !PLAIN_CHARSETS.iter().any(|it| name.starts_with(it))
            });
        // No server looks for a `_method` in another type, however it is packed.
        let encoding = if is_text { encoding } else { String::new() };
        Self { is_form, is_json, is_multipart, is_foreign, encoding }
    }

    pub fn is_packed(&self) -> bool {
        !matches!(self.encoding.trim(), "" | "identity")
    }

    /// Whether a name could be in `body` and not be seen.
    pub fn obscures(&self, body: &[u8]) -> bool {
        // UTF-16 and UTF-32 begin with a mark, or with a zero byte among the first two.
        let is_wide = self.is_json && matches!(body, [0 | 0xfe | 0xff, ..] | [_, 0, ..]);
        self.is_packed() || self.is_foreign || is_wide
    }
}

fn in_body(headers: &HeaderMap, body: &[u8]) -> Result<Vec<String>, Unclear> {
    let shape = Shape::of(headers);
    if shape.obscures(body) {
        return Err(Unclear::Encoding);
    }
    let mut named = in_json(body)?;
    if shape.is_form {
        named.extend(in_form(body));
    }
    if shape.is_multipart {
        named.extend(in_parts(body)?);
    }
    Ok(named)
}

fn is_parameter(name: &str) -> bool {
    // PHP reads ` .method` and `_method[]` as `_method`, and Rack reads `[_method]` so.
    let name = name.trim_start().to_lowercase();
    let bare = name.trim_start_matches(['[', ']']).split(['[', ']', '\0']).next();
    PARAMETERS.contains(&&*bare.unwrap_or_default().replace(['.', ' '], "_"))
}

fn in_form(form: &[u8]) -> Vec<String> {
    let pairs = form.split(|byte| *byte == b';').flat_map(form_urlencoded::parse);
    pairs.filter(|(name, _)| is_parameter(name)).map(|(_, value)| value.into()).collect()
}

fn in_json(body: &[u8]) -> Result<Vec<String>, Unclear> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    if !body.trim_ascii_start().starts_with(b"{") || !JSON_KEY.is_match(body) {
        return Ok(Vec::new());
    }
    let object: BTreeMap<String, LazyValue> =
        sonic_rs::from_slice(body).map_err(|_| Unclear::Value)?;
    match object.get("_method") {
        None => Ok(Vec::new()),
        // Parsers differ on a repeated key.
        Some(_) if JSON_KEY.find_iter(body).count() > 1 => Err(Unclear::Value),
        Some(value) => {
            Ok(vec![serde_json::from_str(value.as_raw_str()).map_err(|_| Unclear::Value)?])
        }
    }
}

/// Searches the whole body, since parsers differ on where a part begins.
fn in_parts(body: &[u8]) -> Result<Vec<String>, Unclear> {
    let mut named = Vec::new();
    for found in PART.captures_iter(body) {
        let Some(name) = found.get(2).or(found.get(3)) else { continue };
        let plain = percent_encoding::percent_decode(name.as_bytes()).decode_utf8_lossy();
        if found.get(1).is_some() || named.len() > MAX_NAMED {
            return Err(Unclear::Value);
        }
        if is_parameter(plain.replace(['"', '\'', '\\'], "").trim()) {
            let value = body[name.end()..].strip_prefix(b"\r\n\r\n").ok_or(Unclear::Value)?;
            let line = value.split(|byte| *byte == b'\r').next().filter(|it| !it.is_empty());
            named.push(String::from_utf8_lossy(line.ok_or(Unclear::Value)?).into());
        }
    }
    Ok(named)
}
