//! Taking secrets, cookies and tokens out of what is about to be stored.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use belljar_telemetry::redact::{REDACTED, Redactor};
use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};
use serde_json::Value;

use super::effects::{Effects, Exchange, Message, StoreUse};

/// A header whose name holds one of these is masked whole.
const CREDENTIAL_HEADERS: [&str; 6] =
    ["authorization", "cookie", "api-key", "apikey", "-token", "secret"];
const CREDENTIAL_KEYS: &str =
    "access_?token|refresh_?token|id_?token|client_?secret|api_?key|password";

/// A masked value of this length is masked wherever else it turns up, up to so many of them.
const MIN_LEARNED: usize = 8;
const MAX_LEARNED: usize = 64;

/// Such a key and then its value: in JSON, in JSON inside JSON, or in a query.
static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    let json = format!(r#"("(?:{CREDENTIAL_KEYS})"\s*:\s*")((?:[^"\\]|\\.)+)"#);
    let nested = format!(r#"("(?:{CREDENTIAL_KEYS})\\+"\s*:\s*\\+")([^"\\]+)"#);
    let query = format!(r#"(\b(?:{CREDENTIAL_KEYS})=)([^&\s"\\]+)"#);
    Regex::new(&format!("(?i){json}|{nested}|{query}")).expect("the pattern is valid")
});
static KEY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("(?i)^(?:{CREDENTIAL_KEYS})$")).expect("it is valid"));
static STORED_CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!("(?i)(?:token|secret|{CREDENTIAL_KEYS})$")).expect("it is valid")
});

/// JSON's escapes for ASCII, which some servers use for `/`, `+` or `&`. JSON inside JSON has
/// more backslashes.
const ESCAPE: &str = r"\\+(?:/|u00([2-7][[:xdigit:]]))";
static ESCAPES: LazyLock<Regex> = LazyLock::new(|| Regex::new(ESCAPE).expect("it is valid"));
/// A stretch between quotes that has any.
static ESCAPED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r#"[^"\\]*(?:{ESCAPE}[^"\\]*)+"#)).expect("it is valid"));

fn unescaped(text: &str) -> Cow<'_, str> {
    ESCAPES.replace_all(text, |found: &Captures| {
        let byte = found.get(1).and_then(|hex| u8::from_str_radix(hex.as_str(), 16).ok());
        match byte.unwrap_or(b'/') {
            b'"' | b'\\' => found[0].to_owned(),
            byte => char::from(byte).into(),
        }
    })
}

/// The default knows no secret, and masks only by shape and by name.
pub struct Mask {
    redactors: Vec<Arc<Redactor>>,
    /// Values that were masked for their names.
    learned: Vec<String>,
    /// Whether it has changed anything.
    pub was_used: bool,
    /// Whether it left out a body that it could not look into.
    pub left_out: bool,
}

impl Default for Mask {
    fn default() -> Self {
        Self::new(vec![Arc::default()])
    }
}

impl Mask {
    pub fn new(redactors: Vec<Arc<Redactor>>) -> Self {
        Self { redactors, learned: Vec::new(), was_used: false, left_out: false }
    }

    /// Masks again if it learned anything, since a token arrives before it is used as one.
    pub fn thoroughly(&mut self, mut mask_all: impl FnMut(&mut Self)) {
        mask_all(self);
        if !self.learned.is_empty() {
            mask_all(self);
        }
    }

    fn learn(&mut self, value: &str) {
        let is_new = !value.contains(REDACTED) && self.learned.iter().all(|it| it != value);
        if is_new && value.len() >= MIN_LEARNED && self.learned.len() < MAX_LEARNED {
            self.learned.push(value.into());
        }
    }

    fn redact(&mut self, text: &str) -> String {
        let text = self.redactors.iter().fold(text.to_owned(), |text, it| it.redact(&text));
        let text = NAMED.replace_all(&text, |found: &Captures| {
            let (_, [name, value]) = found.extract();
            self.learn(value);
            format!("{name}{REDACTED}")
        });
        self.learned.iter().fold(text.into(), |text, value| text.replace(value, REDACTED))
    }

    /// `text` stays as it is written, unless its decoded form has something to mask.
    fn redact_decoded(&mut self, text: &str, decoded: &str) -> String {
        let masked = self.redact(decoded);
        if masked == decoded { text.into() } else { masked }
    }

    /// The credentials in a header: each cookie's value, or what follows the scheme.
    fn learn_header(&mut self, name: &str, value: &str) {
        let pairs = value.split(';').take(if name == "set-cookie" { 1 } else { MAX_LEARNED });
        let separator = if name.contains("cookie") { '=' } else { ' ' };
        for pair in pairs {
            self.learn(pair.split_once(separator).map_or(pair, |(_, value)| value).trim());
        }
    }

    pub fn text(&mut self, text: &str) -> String {
        // A replay's tool may encode the mask where the first run encoded a secret.
        let mut masked = self.redact(&text.replace("%5Bredacted%5D", REDACTED));
        if masked.contains('\\') {
            let mask = |found: &Captures| self.redact_decoded(&found[0], &unescaped(&found[0]));
            masked = ESCAPED.replace_all(&masked, mask).into_owned();
        }
        if masked.contains('%') {
            masked = self.redact_decoded(&masked, &percent_decode_str(&masked).decode_utf8_lossy());
        }
        self.was_used |= masked != text;
        masked
    }

    /// Masks each stretch that is text.
    pub(super) fn bytes(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut masked = Vec::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            match chunk.valid() {
                short if short.len() < 4 => masked.extend(short.as_bytes()),
                text => masked.extend(self.text(text).as_bytes()),
            }
            masked.extend(chunk.invalid());
        }
        masked
    }

    pub fn whole(&mut self) -> String {
        self.was_used = true;
        REDACTED.into()
    }

    pub fn value(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(members) => {
                for (key, mut member) in std::mem::take(members) {
                    match member.as_str().filter(|_| KEY.is_match(&key)) {
                        Some(credential) => {
                            self.learn(credential);
                            member = self.whole().into();
                        }
                        None => self.value(&mut member),
                    }
                    members.insert(self.text(&key), member);
                }
            }
            _ => {}
        }
    }

    pub fn effects(&mut self, effects: &mut Effects) {
        effects.exchanges.iter_mut().for_each(|exchange| self.exchange(exchange));
        effects.answers.iter_mut().flatten().for_each(|answer| self.value(answer));
        effects.store.iter_mut().for_each(|used| self.store_use(used));
    }

    pub(super) fn store_use(&mut self, used: &mut StoreUse) {
        let holds_credential = used.keys.iter().any(|key| STORED_CREDENTIAL.is_match(key));
        for value in used.values() {
            if holds_credential {
                self.learn(String::from_utf8_lossy(&value.0).trim_matches('"'));
            }
            value.0 = self.bytes(&value.0);
        }
        used.what = self.text(&used.what);
    }

    pub(super) fn exchange(&mut self, exchange: &mut Exchange) {
        exchange.url = self.text(&exchange.url);
        self.message(&mut exchange.request);
        self.message(&mut exchange.response);
        if let Some((Some(error), _)) = &mut exchange.end {
            *error = self.text(error);
        }
    }

    fn message(&mut self, message: &mut Message) {
        let Message { headers, body } = message;
        let is_credential = |name: &str| CREDENTIAL_HEADERS.iter().any(|it| name.contains(it));
        let credentials = headers.iter().filter(|(name, _)| is_credential(name));
        credentials.for_each(|(name, value)| self.learn_header(name, value));
        let is_packed =
            headers.iter().any(|(name, it)| name == "content-encoding" && it != "identity");
        self.left_out |= is_packed && !body.0.is_empty();
        let masked = if is_packed { Vec::new() } else { self.bytes(&body.0) };
        for (name, value) in headers {
            *value = match name.as_str() {
                "content-length" if masked.len() != body.0.len() => masked.len().to_string(),
                name if is_credential(name) => self.whole(),
                _ => self.text(value),
            };
        }
        body.0 = masked;
    }
}
