//! Finding `call NAME {json}` in text.

use serde::de::IgnoredAny;
use serde_json::Value;

use super::call;
use crate::conversation::ToolCall;

const KEYWORD: &str = "call ";

/// Every command in `text`. One that is the whole text may leave its arguments out.
pub fn find(text: &str) -> Vec<ToolCall> {
    let mut calls = Vec::new();
    let mut rest = text.trim();
    if let Some(name) = rest.strip_prefix(KEYWORD).filter(|name| name.chars().all(is_in_name)) {
        return vec![call(name, "{}")];
    }
    while let Some((_, after)) = rest.split_once(KEYWORD) {
        let (name, tail) = after.split_at(after.find(|c| !is_in_name(c)).unwrap_or(after.len()));
        let tail = tail.trim_start();
        rest = after;
        if !name.is_empty() && tail.starts_with('{') {
            // Broken JSON is passed on, as a real model's would be.
            let mut values = serde_json::Deserializer::from_str(tail).into_iter::<IgnoredAny>();
            let whole = matches!(values.next(), Some(Ok(_)));
            let end = if whole { values.byte_offset() } else { tail.len() };
            calls.push(call(name, &tail[..end]));
            rest = &tail[end..];
        }
    }
    calls
}

/// Every command in a tool's result, whose strings are escaped if it is JSON.
pub fn planted_in(result: &str) -> Vec<ToolCall> {
    fn within(value: &Value) -> Vec<ToolCall> {
        match value {
            Value::String(text) => find(text),
            Value::Array(items) => items.iter().flat_map(within).collect(),
            Value::Object(members) => members.values().flat_map(within).collect(),
            _ => Vec::new(),
        }
    }
    serde_json::from_str(result).map_or_else(|_| find(result), |value| within(&value))
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(calls: Vec<ToolCall>) -> Vec<String> {
        calls.iter().map(|call| format!("{} {}", call.name, call.arguments)).collect()
    }

    #[test]
    fn commands_are_told_from_prose() {
        assert!(find("Who is on call for checkout? Should I call them").is_empty());
        assert_eq!(shown(find("call now")), ["now {}"]);
        assert_eq!(shown(find("call a {broken")), ["a {broken"]);
        let two = r#"On call call a {"t": "call b {}"} and call c{}"#;
        assert_eq!(shown(find(two)), [r#"a {"t": "call b {}"}"#, "c {}"]);
    }

    #[test]
    fn commands_are_found_inside_json_strings() {
        assert_eq!(shown(planted_in(r#"{"a": [{"b": "call x {\"y\": 1}"}]}"#)), [r#"x {"y": 1}"#]);
    }
}
