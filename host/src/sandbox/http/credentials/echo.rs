//! Taking a credential out of a response that repeats it, as the response streams.

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue};
use memchr::memmem::Finder;

use super::decode_basic;

/// Anything shorter, such as `demo`, may be in a response by chance.
pub(super) const MIN_UNMISTAKABLE: usize = 8;
/// So long a value may be a key under any name, as in `X-Honeycomb-Team`.
pub(super) const MIN_OPAQUE: usize = 16;
const CREDENTIAL_WORDS: [&str; 6] = ["authorization", "cookie", "key", "token", "secret", "pass"];
/// Beside those, in the name of a cookie or of a scheme's parameter.
const SESSION_WORDS: [&str; 4] = ["auth", "sess", "sid", "sig"];
/// What stands for a password where the key is the user, at GitHub and at Toggl.
const FIXED_PASSWORDS: [&str; 2] = ["x-oauth-basic", "api_token"];

/// The credentials of one request.
#[derive(Default)]
pub(in crate::sandbox::http) struct Echoes(Vec<Echo>);

struct Echo {
    secret: Vec<u8>,
    /// With none, stars of the same length, so that the body's framing stays true.
    stand_in: Option<String>,
    /// The end of the last chunk, if it could be the secret's start.
    held: Vec<u8>,
}

enum Match {
    Whole(usize),
    /// The text ends before it can be told.
    Partial,
}

pub(super) fn names_a_credential(name: &HeaderName) -> bool {
    CREDENTIAL_WORDS.iter().any(|word| name.as_str().contains(word))
}

/// Not `region=us-east-1`, whose value is in responses by right.
fn holds_a_credential(name: &str, value: &str) -> bool {
    let name = name.to_lowercase();
    value.len() >= MIN_OPAQUE
        || CREDENTIAL_WORDS.iter().chain(&SESSION_WORDS).any(|word| name.contains(word))
}

/// Some APIs take the key as the user, with a password such as `x`. An address is never a key.
fn secret_half<'a>(user: &'a str, password: &'a str) -> &'a str {
    let is_filler = password.len() < MIN_UNMISTAKABLE || FIXED_PASSWORDS.contains(&password);
    if is_filler && user.len() >= MIN_OPAQUE && !user.contains('@') { user } else { password }
}

impl Echoes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a body comes out as long as it went in.
    pub fn keep_length(&self) -> bool {
        self.0.iter().all(|echo| echo.stand_in.is_none())
    }

    pub(super) fn add(&mut self, secret: &str) {
        if secret.len() >= MIN_UNMISTAKABLE {
            self.insert(secret, None);
        }
    }

    /// A link to the next page repeats the query, and must still work when the tool follows it.
    pub(super) fn add_parameter(&mut self, name: &str, secret: &str, placeholder: &str) {
        match secret.len() {
            0 => {}
            MIN_UNMISTAKABLE.. => self.insert(secret, Some(placeholder.into())),
            _ => self.insert(&format!("{name}={secret}"), Some(format!("{name}={placeholder}"))),
        }
    }

    /// What follows a scheme, the credentials in `a=1; b=2`, and the secret half of `Basic`.
    pub(super) fn add_header(&mut self, name: &HeaderName, value: &HeaderValue) {
        let text = String::from_utf8_lossy(value.as_bytes());
        let has_scheme = name.as_str().ends_with("authorization") || text.starts_with("Bearer ");
        let text = text.split_once(' ').filter(|_| has_scheme).map_or(&*text, |it| it.1).trim();
        self.add(text);
        for (name, value) in text.split([';', ',']).filter_map(|pair| pair.split_once('=')) {
            let value = value.trim_matches(['"', ' ']);
            if holds_a_credential(name, value) {
                self.add(value);
            }
        }
        if let Some((user, password)) =
            decode_basic(value).as_ref().and_then(|it| it.split_once(':'))
        {
            self.add(secret_half(user, password));
        }
    }

    /// Longest first, so that a secret that contains another goes whole.
    fn insert(&mut self, secret: &str, stand_in: Option<String>) {
        if self.0.iter().all(|echo| echo.secret != secret.as_bytes()) {
            let at = self.0.partition_point(|echo| echo.secret.len() >= secret.len());
            self.0.insert(at, Echo { secret: secret.into(), stand_in, held: Vec::new() });
        }
    }

    pub fn mask_headers(&mut self, headers: &mut HeaderMap) {
        for value in headers.values_mut() {
            if self.0.iter().any(|echo| echo.find(value.as_bytes(), true).is_some()) {
                let masked = self.pass(Bytes::copy_from_slice(value.as_bytes()), true);
                *value = HeaderValue::from_maybe_shared(masked).unwrap_or(HeaderValue::from(0));
            }
        }
    }

    /// What of `chunk` may go on now. Only what could begin a secret waits for the next one.
    pub fn pass(&mut self, chunk: Bytes, is_last: bool) -> Bytes {
        self.0.iter_mut().fold(chunk, |chunk, echo| echo.pass(chunk, is_last))
    }
}

impl Echo {
    fn pass(&mut self, chunk: Bytes, is_last: bool) -> Bytes {
        let mut rest = match std::mem::take(&mut self.held) {
            held if held.is_empty() => chunk,
            held => [&held, &chunk[..]].concat().into(),
        };
        let mut masked = Vec::new();
        while let Some((start, found)) = self.find(&rest, is_last) {
            let Match::Whole(length) = found else {
                self.held = rest.split_off(start).into();
                break;
            };
            masked.extend_from_slice(&rest.split_to(start + length)[..start]);
            match &self.stand_in {
                Some(text) => masked.extend_from_slice(text.as_bytes()),
                None => masked.resize(masked.len() + length, b'*'),
            }
        }
        if masked.is_empty() { rest } else { [&masked, &rest[..]].concat().into() }
    }

    fn find(&self, text: &[u8], is_last: bool) -> Option<(usize, Match)> {
        // No encoding changes letters and digits, so those at its start can be searched for.
        let plain = self.secret.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        let finder = Finder::new(&self.secret[..plain.min(MIN_OPAQUE)]);
        let tail = text.len().saturating_sub(finder.needle().len());
        let mut at = 0;
        while at < text.len() {
            at = finder.find(&text[at..]).map_or(at.max(tail), |offset| at + offset);
            match spelled(&self.secret, &text[at..]) {
                Some(Match::Partial) if is_last => at += 1,
                Some(found) => return Some((at, found)),
                None => at += 1,
            }
        }
        None
    }
}

/// Whether `text` starts with `secret`, whose punctuation may be escaped as in a URL, JSON or HTML.
fn spelled(secret: &[u8], text: &[u8]) -> Option<Match> {
    if text.starts_with(secret) {
        return Some(Match::Whole(secret.len()));
    }
    let mut at = 0;
    for &byte in secret {
        let escape = match text.get(at) {
            None => return Some(Match::Partial),
            Some(b'%' | b'\\' | b'&' | b'+') if !byte.is_ascii_alphanumeric() => {
                escaped(byte, &text[at..])
            }
            Some(_) => None,
        };
        at += match escape {
            Some(Match::Whole(length)) => length,
            Some(Match::Partial) => return escape,
            None if text[at] == byte => 1,
            None => return secret.starts_with(text).then_some(Match::Partial),
        };
    }
    Some(Match::Whole(at))
}

fn escaped(byte: u8, text: &[u8]) -> Option<Match> {
    let named = match byte {
        b' ' => &["+"][..],
        b'/' => &[r"\/", r"\\/", r"\\\/"],
        b'"' => &["\\\"", "&quot;"],
        b'\\' => &[r"\\"],
        b'&' => &["&amp;"],
        b'<' => &["&lt;"],
        b'>' => &["&gt;"],
        _ => &[],
    };
    let numbered = [
        format!("%{byte:02x}"),
        format!("%25{byte:02x}"),
        format!(r"\u{byte:04x}"),
        format!(r"\\u{byte:04x}"),
        format!("&#x{byte:x};"),
        format!("&#{byte};"),
    ];
    let forms = numbered.iter().map(String::as_bytes).chain(named.iter().map(|it| it.as_bytes()));
    let mut fitting =
        forms.filter(|form| form.iter().zip(text).all(|(a, b)| a.eq_ignore_ascii_case(b)));
    let form = fitting.next()?;
    Some(if form.len() <= text.len() { Match::Whole(form.len()) } else { Match::Partial })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks that the outcome is the same in chunks of every length.
    fn masked(secret: &str, text: &str) -> String {
        let mut outcomes = (1..=text.len()).map(|length| {
            let mut echoes = Echoes::default();
            echoes.add(secret);
            let chunks = text.as_bytes().chunks(length).map(Bytes::copy_from_slice);
            let passed: Vec<_> = chunks.map(|chunk| echoes.pass(chunk, false)).collect();
            String::from_utf8([passed.concat(), echoes.pass(Bytes::new(), true).into()].concat())
        });
        let first = outcomes.next().unwrap().unwrap();
        outcomes.for_each(|other| assert_eq!(other.unwrap(), first));
        first
    }

    #[test]
    fn each_spelling_goes_wherever_the_chunks_end() {
        for (secret, spelling) in [
            ("aab/c+d=", "aab/c+d="),
            ("aab/c+d=", "aab%2fc%2Bd%253D"),
            ("aab/c+d=", r"aab\/c\u002Bd\\u003d"),
            ("+ab c&dé", "&#43;ab+c&amp;d%C3%A9"),
            ("a%25b\\\\cd&", "a%25b\\\\cd&"),
            ("abcdefg%", "abcdefg%"),
        ] {
            let stars = "*".repeat(spelling.len());
            let text = format!("aa{spelling}{spelling}, aab {spelling}");
            assert_eq!(masked(secret, &text), format!("aa{stars}{stars}, aab {stars}"));
        }
        assert_eq!(masked("aab/c+d=", "aab/c+d aab%2"), "aab/c+d aab%2");
    }

    #[test]
    fn only_what_could_begin_a_secret_is_held_back() {
        let mut echoes = Echoes::default();
        echoes.add("secret-value");
        assert_eq!(echoes.pass("data: secret\n\n".into(), false), "data: secret\n\n");
        assert_eq!(echoes.pass("data: sec".into(), false), "data: ");
        assert_eq!(echoes.pass("ond".into(), false), "second");
    }
}
