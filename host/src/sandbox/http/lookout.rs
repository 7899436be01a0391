//! Looking for a `_method` in what could not be read ahead as plain text: a body that is compressed,
//! very large or still being written. It is too late to judge one there, so any is refused.

use std::sync::LazyLock;

use bytes::Bytes;
use http::HeaderMap;
use regex::bytes::Regex;

use super::decode::Decoder;
use super::overrides::{JSON_KEY, PARAMETERS, Shape};

/// How much of one chunk is looked at again with the next. Nothing sought is longer.
const OVERLAP: usize = 1 << 10;

/// Any of the parameters, with each character in any spelling that a server undoes.
fn any_name() -> String {
    let letter = |c: char| {
        let alike = if c == '_' { "_. +".into() } else { format!("{c}{}", c.to_uppercase()) };
        let forms = alike.bytes().map(|byte| format!(r"\\?\x{byte:02x}|%{byte:02x}"));
        format!("(?:{})", forms.collect::<Vec<_>>().join("|"))
    };
    format!("(?:{})", PARAMETERS.map(|name| name.chars().map(letter).collect::<String>()).join("|"))
}

/// What may stand around a name, and be dropped.
const PADDING: &str = r"[\s+\[\]]|%20|%0[9a-d]|%5[bd]";

static IN_FORM: LazyLock<Regex> = LazyLock::new(|| {
    // A value may hold the word after a space, so more than a little padding is suspect anywhere.
    let before = format!("[&;](?:{PADDING})*|(?:{PADDING}){{64}}");
    let after = r"[=\[\]\x00]|%5[bd]|%00";
    Regex::new(&format!("(?i-u)(?:{before}){}(?:{after})", any_name())).expect("it is valid")
});
static IN_PARTS: LazyLock<Regex> = LazyLock::new(|| {
    let padding = format!(r#"(?:{PADDING}|["'\\=])"#);
    let before = format!(r"(?:\bname\s*=|content-id:|{padding}{{128}}){padding}*");
    let encoded = r"\bname\*[0-9*]*(?:\s*=|\s{128})";
    let pattern = format!(r"(?i-u){before}{}[^\w-]|{encoded}", any_name());
    Regex::new(&pattern).expect("it is valid")
});

pub(super) struct Lookout {
    shape: Shape,
    decoder: Option<Decoder>,
    /// The end of what has passed.
    window: Vec<u8>,
    /// Its first byte that is not blank.
    opening: Option<u8>,
}

impl Lookout {
    /// None if the host cannot read such a body.
    pub fn new(headers: &HeaderMap) -> Option<Self> {
        let shape = Shape::of(headers);
        let decoder = match shape.is_packed() {
            true => Some(Decoder::named(&shape.encoding)?),
            false => None,
        };
        (!shape.is_foreign).then(|| Self { shape, decoder, window: b"&".into(), opening: None })
    }

    /// Takes up after `start`, which is plain and has been judged.
    pub fn skip(&mut self, start: &[u8]) {
        self.note_opening(start);
        let mut from = start.len().saturating_sub(OVERLAP);
        if self.shape.is_form {
            // The last field is unfinished, however long it is.
            from = from.min(memchr::memrchr(b'&', start).unwrap_or(0));
        }
        if from > 0 {
            self.window.clear();
        }
        self.window.extend_from_slice(&start[from..]);
    }

    /// Whether `chunk` is safe to send. A server has no whole name, and so no value, without it.
    pub async fn passes(&mut self, mut chunk: Bytes, goes_on: impl Fn() -> bool) -> bool {
        while !chunk.is_empty() {
            let text = match &mut self.decoder {
                Some(decoder) => decoder.step(&mut chunk),
                None => Ok(std::mem::take(&mut chunk)),
            };
            if !goes_on() || !text.is_ok_and(|text| self.is_clear(&text)) {
                return false;
            }
            tokio::task::coop::consume_budget().await;
        }
        true
    }

    fn is_clear(&mut self, text: &[u8]) -> bool {
        self.note_opening(text);
        self.window.extend_from_slice(text);
        let (shape, window) = (&self.shape, &self.window);
        // JSON has no zero byte, unless it is in UTF-16 or UTF-32. Parts, which open with `--`, may
        // have, and may name JSON as their `type`.
        let is_wide = shape.is_json && self.opening != Some(b'-') && text.contains(&0);
        // The first byte is only context, or the end of `filename` could pass for `name`.
        let is_suspect = is_wide
            || self.opening == Some(b'{') && JSON_KEY.is_match(window)
            || shape.is_form && IN_FORM.is_match(window)
            || shape.is_multipart && IN_PARTS.is_match_at(window, 1);
        self.window.drain(..self.window.len().saturating_sub(OVERLAP));
        !is_suspect
    }

    fn note_opening(&mut self, text: &[u8]) {
        let mut marks = text.iter().filter(|it| !"\u{feff} \t\r\n".as_bytes().contains(it));
        self.opening = self.opening.or_else(|| marks.next().copied());
    }
}

#[cfg(test)]
mod tests {
    use http::header::CONTENT_TYPE;

    use super::*;

    /// Checks that it is the same wherever the part that was read ahead ends.
    async fn passes(kind: &'static str, body: &str) -> bool {
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, kind.try_into().unwrap())]);
        let mut outcomes = Vec::new();
        for border in [0, 1, body.len() / 2, body.len() - 2] {
            let (mut lookout, mut passed) = (Lookout::new(&headers).unwrap(), true);
            lookout.skip(&body.as_bytes()[..border]);
            for byte in body.bytes().skip(border) {
                passed &= lookout.passes(vec![byte].into(), || true).await;
            }
            outcomes.push(passed);
        }
        outcomes.dedup();
        assert_eq!(outcomes.len(), 1, "{body}");
        outcomes[0]
    }

    #[tokio::test]
    async fn a_name_is_found_a_byte_at_a_time_and_words_like_it_are_not() {
        let (form, parts) = ("application/x-www-form-urlencoded", "multipart/form-data");
        let padding = " ".repeat(2 * OVERLAP);
        for (kind, body) in [
            (form, "_method=DELETE"),
            (form, "a=1;%5F%4Dethod%5B%5D=DELETE"),
            (form, &format!("a=1&{padding}.method=DELETE")),
            (form, &format!("a=1&_method%00{padding}=DELETE")),
            (parts, "form-data; name=\"_method\"\r\n\r\nDELETE"),
            (parts, &format!("form-data; name={padding}_method\r\n\r\nDELETE")),
            (parts, "form-data; name*=utf-8''x\r\n\r\nDELETE"),
            ("text/plain", "\u{feff} {\"\\u005fmethod\": \"DELETE\"}"),
            ("application/json", "{\0\"\0_\0m\0"),
        ] {
            assert!(!passes(kind, body).await, "{body}");
        }
        for (kind, body) in [
            (form, "payment_method=card&method=a&text=the+_method%3D+field"),
            (parts, "name=\"file\"; filename=\"_method\"\r\n\r\n  def _method(self):"),
            ("multipart/related; type=\"application/json\"", "--b\r\n\r\n\0\0\0\0"),
            ("text/plain", "a&_method=DELETE \"_method\""),
        ] {
            assert!(passes(kind, body).await, "{body}");
        }
    }
}
