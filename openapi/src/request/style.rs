//! Values as text, in OpenAPI's styles. Only a style's own delimiters are left unescaped.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::operation::Style;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

type Escape = fn(&str) -> String;

pub fn escaped(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// A string as it is, and anything else as JSON.
pub fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// A list's items, or an object's keys and values, which are `key=value` when exploded.
fn parts(value: &Value, explode: bool, escape: Escape) -> Vec<String> {
    let text = |value| escape(&plain(value));
    match value {
        Value::Array(items) => items.iter().map(text).collect(),
        Value::Object(members) if explode => {
            members.iter().map(|(key, it)| format!("{}={}", escape(key), text(it))).collect()
        }
        Value::Object(members) => {
            members.iter().flat_map(|(key, it)| [escape(key), text(it)]).collect()
        }
        scalar => vec![text(scalar)],
    }
}

/// A value with no name beside it.
pub fn joined(style: Style, value: &Value, escape: Escape) -> String {
    match style {
        Style::Joined { by: ',', explode } => parts(value, explode, escape).join(","),
        Style::Joined { by, explode } => {
            parts(value, explode, escape).join(&escape(&by.to_string()))
        }
        _ => escape(&value.to_string()),
    }
}

/// What stands for `{name}` in a path.
pub fn segment(name: &str, style: Style, value: &Value) -> String {
    match style {
        Style::Label { explode } => {
            format!(".{}", parts(value, explode, escaped).join(if explode { "." } else { "," }))
        }
        Style::Matrix { explode } => {
            let pairs = pairs(name, Style::Joined { by: ',', explode }, value);
            pairs.iter().map(|pair| format!(";{}", pair.trim_end_matches('='))).collect()
        }
        _ => joined(style, value, escaped),
    }
}

/// Each `name=value` of a query, a form or a cookie.
pub fn pairs(name: &str, style: Style, value: &Value) -> Vec<String> {
    let pair = |text: String| format!("{}={text}", escaped(name));
    let nested = |key: &str, value| pairs(&format!("{name}[{key}]"), style, value);
    match (style, value) {
        (Style::DeepObject, Value::Object(members)) => {
            members.iter().flat_map(|(key, value)| nested(key, value)).collect()
        }
        (Style::DeepObject, Value::Array(items)) => {
            items.iter().enumerate().flat_map(|(n, item)| nested(&n.to_string(), item)).collect()
        }
        (Style::DeepObject, scalar) => vec![pair(escaped(&plain(scalar)))],
        (Style::Joined { explode: true, .. }, Value::Object(_)) => parts(value, true, escaped),
        (Style::Joined { explode: true, .. }, _) => {
            parts(value, true, escaped).into_iter().map(pair).collect()
        }
        _ => vec![pair(joined(style, value, escaped))],
    }
}
