//! What of a tool's text may be exported: its privacy, and one call's budget.

use std::sync::Arc;

use belljar_telemetry::otlp::any_value::Value;
use belljar_telemetry::otlp::{AnyValue, KeyValue};
use belljar_telemetry::redact::Redactor;
use belljar_telemetry::{attribute, names};

const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_VALUE_BYTES: usize = 4096;
/// Of attributes, events and links, per span.
pub(super) const MAX_ITEMS: usize = 128;
/// What a value costs beyond its text.
const OVERHEAD: usize = 8;

const HOST_PREFIXES: [&str; 7] =
    ["service.", "mcp.", "belljar.", "agent.", "jsonrpc.", "gen_ai.tool.", "enduser."];
const ERROR_TEXT_KEYS: [&str; 2] = [names::EXCEPTION_MESSAGE, "exception.stacktrace"];

/// How much of a tool's data is exported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Capture {
    /// The names and times of its spans.
    Nothing,
    /// Also what it prints, logs and sets on purpose.
    Deliberate,
    /// Also its error text.
    Errors,
    /// Also arguments, results and URLs.
    Content,
}

#[derive(Clone)]
pub struct Privacy {
    pub capture: Capture,
    pub redactor: Arc<Redactor>,
}

impl Privacy {
    /// Content, redacted and clipped, if it is captured.
    pub fn content<T: AsRef<str>>(&self, text: impl FnOnce() -> T) -> Option<String> {
        (self.capture >= Capture::Content).then(|| self.redactor.content(text().as_ref()))
    }

    pub fn error_text(&self, text: &str) -> Option<String> {
        (self.capture >= Capture::Errors).then(|| self.redactor.content(text))
    }
}

/// An attribute as a tool gave it.
pub struct Given {
    pub key: String,
    pub value: AnyValue,
    /// Whether it may hold a user's data.
    pub is_content: bool,
}

pub(super) struct Filter {
    pub privacy: Privacy,
    bytes_left: usize,
    pub dropped: u64,
}

impl Filter {
    pub fn new(privacy: Privacy) -> Self {
        Self { privacy, bytes_left: MAX_TEXT_BYTES, dropped: 0 }
    }

    /// Counts a drop unless there is `room`.
    pub fn admit(&mut self, room: bool) -> bool {
        self.dropped += u64::from(!room);
        room
    }

    fn spend(&mut self, bytes: usize) -> Option<()> {
        let left = self.bytes_left.checked_sub(bytes + OVERHEAD);
        self.admit(left.is_some());
        self.bytes_left = left?;
        Some(())
    }

    /// `text` redacted and clipped, if the budget has room for it.
    pub fn text(&mut self, text: &str) -> Option<String> {
        self.spend(text.len().min(MAX_VALUE_BYTES))?;
        // Redaction sees well past the cut, so that the cut leaves no half of a secret.
        let mut text = self.privacy.redactor.redact(head(text, 4 * MAX_VALUE_BYTES));
        text.truncate(head(&text, MAX_VALUE_BYTES).len());
        Some(text)
    }

    /// A span's or event's name, which cannot pass for one of the host's.
    pub fn name(&mut self, name: &str) -> Option<String> {
        let name = self.text(name)?;
        let reserved = HOST_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        Some(if reserved { format!("tool.{name}") } else { name })
    }

    /// Adds `given` to `attributes`, replacing any with the same key.
    pub fn merge(&mut self, attributes: &mut Vec<KeyValue>, given: Vec<Given>) {
        for Given { key, value, is_content } in given {
            let needs = match is_content {
                _ if ERROR_TEXT_KEYS.contains(&key.as_str()) => Capture::Errors,
                true => Capture::Content,
                false => Capture::Deliberate,
            };
            if self.privacy.capture < needs {
                continue;
            }
            let Some(key) = self.name(&key) else { continue };
            let earlier = attributes.iter().position(|it| it.key == key);
            if !self.admit(earlier.is_some() || attributes.len() < MAX_ITEMS) {
                continue;
            }
            let Some(value) = self.value(value, needs > Capture::Deliberate) else { continue };
            match earlier {
                Some(index) => attributes[index].value = Some(value),
                None => attributes.push(attribute(key, value)),
            }
        }
    }

    pub fn attributes(&mut self, given: Vec<Given>) -> Vec<KeyValue> {
        let mut attributes = Vec::new();
        self.merge(&mut attributes, given);
        attributes
    }

    fn value(&mut self, mut any: AnyValue, is_content: bool) -> Option<AnyValue> {
        match &mut any.value {
            Some(Value::StringValue(text)) => {
                *text = self.text(text)?;
                if is_content {
                    *text = self.privacy.redactor.content(text);
                }
            }
            Some(Value::ArrayValue(array)) => {
                self.admit(array.values.len() <= MAX_ITEMS);
                let items = std::mem::take(&mut array.values).into_iter().take(MAX_ITEMS);
                array.values = items.map(|it| self.value(it, is_content)).collect::<Option<_>>()?;
            }
            _ => self.spend(0)?,
        }
        Some(any)
    }
}

fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
