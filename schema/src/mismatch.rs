//! The wording of a wrong value, the same for both kinds of tool.

use std::fmt::{self, Display};

use belljar_telemetry::redact::clip;
use serde_json::Value;

const MAX_SHOWN_CHARACTERS: usize = 40;
const MAX_CLIPPED_CHARACTERS: usize = 200;
const MAX_LISTED: usize = 40;

/// What is wrong, and where. The place is added from the inside out, as the error is passed up.
#[derive(Debug)]
pub struct Mismatch {
    path: String,
    problem: String,
}

impl Mismatch {
    pub fn new(problem: String) -> Self {
        Self { path: String::new(), problem }
    }

    pub fn wrong(expected: &str, got: &Value) -> Self {
        Self::new(format!("expected {expected}, got {}", shown(got)))
    }

    pub fn missing(expected: &str) -> Self {
        Self::new(format!("missing; expected {expected}"))
    }

    pub fn unknown<'a>(known: impl Iterator<Item = &'a str>) -> Self {
        Self::new(match listed(known.map(|key| format!("`{key}`"))) {
            keys if keys.is_empty() => "unknown key; leave it out".into(),
            keys => format!("unknown key; expected one of {keys}"),
        })
    }

    pub fn at_key(mut self, key: &str) -> Self {
        self.path.insert_str(0, &format!(".{}", clipped(key)));
        self
    }

    pub fn at_index(mut self, index: usize) -> Self {
        self.path.insert_str(0, &format!("[{index}]"));
        self
    }
}

impl Display for Mismatch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(formatter, "`{}`: ", self.path.strip_prefix('.').unwrap_or(&self.path))?;
        }
        formatter.write_str(&self.problem)
    }
}

/// A short value as it is, and a long one by its kind and size.
pub fn shown(value: &Value) -> String {
    match value {
        Value::String(text) if text.chars().nth(MAX_SHOWN_CHARACTERS).is_some() => {
            format!("a string of {} characters", text.chars().count())
        }
        Value::Array(items) => format!("an array of length {}", items.len()),
        Value::Object(members) if members.len() == 1 => "an object with 1 key".into(),
        Value::Object(members) => format!("an object with {} keys", members.len()),
        short => short.to_string(),
    }
}

/// The start of a text that may be huge.
pub fn clipped(text: &str) -> String {
    clip(text, MAX_CLIPPED_CHARACTERS).into()
}

/// The first of some choices, with commas between.
pub fn listed(mut choices: impl Iterator<Item = String>) -> String {
    let first: Vec<String> = choices.by_ref().take(MAX_LISTED).map(|each| clipped(&each)).collect();
    match choices.count() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
