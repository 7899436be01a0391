//! A JSON Schema as an indented list. Nothing is left out, since a model reads all of it.

use belljar_telemetry::terminal::inert;
use console::style;
use rmcp::model::JsonObject;
use serde_json::{Value, json};

/// A line for the schema, then its description, its properties and its items.
pub fn outline(label: &str, schema: &JsonObject, depth: usize) -> String {
    let margin = "  ".repeat(depth);
    let (mut kind, mut description, mut members) = (String::new(), String::new(), String::new());
    let mut rest = JsonObject::new();
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("type", _) => kind = format!(": {}", inert(&plain(value))),
            ("description", Value::String(text)) => {
                description = format!("{margin}  | {}\n", inert(text));
            }
            ("items", Value::Object(item)) => members += &outline("[]", item, depth + 1),
            ("properties", Value::Object(all)) if all.values().all(Value::is_object) => {
                for (name, member) in all {
                    members.extend(member.as_object().map(|it| outline(name, it, depth + 1)));
                }
            }
            _ => {
                rest.insert(keyword.clone(), value.clone());
            }
        }
    }
    let rest = match rest.is_empty() {
        true => String::new(),
        false => format!("  {}", style(inert(&json!(rest).to_string())).dim()),
    };
    format!("{margin}{}{kind}{rest}\n{description}{members}", inert(label))
}

fn plain(kind: &Value) -> String {
    match kind {
        Value::String(name) => name.clone(),
        Value::Array(names) => names.iter().map(plain).collect::<Vec<_>>().join(" or "),
        other => other.to_string(),
    }
}
