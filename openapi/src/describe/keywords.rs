//! The keywords of one schema that hold no other schema. Those written wrongly are left out.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::site::short;
use crate::document::Node;

type Object = serde_json::Map<String, Value>;

const TYPES: [&str; 7] = ["string", "integer", "number", "boolean", "array", "object", "null"];
const COUNTS: [&str; 4] = ["minLength", "maxLength", "minItems", "maxItems"];
const BOUNDS: [(&str, &str); 2] =
    [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")];
const BYTES_PER_RULE: usize = 16;

/// What is kept even of a schema that is too deep to write out.
pub fn of_any_value(node: &Node) -> Object {
    let mut schema = Object::new();
    let stated = [&node["type"]].into_iter().chain(node["type"].items().iter().take(TYPES.len()));
    let stated: Vec<_> = stated.filter_map(Node::text).collect();
    let is_file = stated == ["file"];
    let implied: &[&str] = match node["format"].text() {
        _ if is_file => &["string"],
        // Kubernetes calls its ports strings, and takes `8080` too.
        Some("int-or-string") => &["string", "integer"],
        _ => &[],
    };
    let known = TYPES.into_iter().filter(|it| stated.contains(it) || implied.contains(it));
    match known.collect::<Vec<_>>()[..] {
        [] => None,
        [only] => schema.insert("type".into(), only.into()),
        ref several => schema.insert("type".into(), several.into()),
    };
    let is_bytes = node["contentMediaType"].text() == Some("application/octet-stream")
        && !node["contentEncoding"].is_given();
    let format = if is_file || is_bytes { Some("binary") } else { short(&node["format"]) };
    if let Some(format) = format.filter(|it| it.len() < 32) {
        schema.insert("format".into(), format.into());
    }
    if node["nullable"].is_true() || node["x-nullable"].is_true() {
        schema.insert("nullable".into(), true.into());
    }
    schema
}

/// Returns about how many bytes were added. Values past `room` are not even copied.
pub fn add_rules(node: &Node, schema: &mut Object, room: usize) -> usize {
    let before = schema.len();
    for (bound, exclusive) in BOUNDS {
        if let Node::Number(limit) = &node[exclusive] {
            schema.insert(exclusive.into(), limit.clone().into());
        }
        if let Node::Number(limit) = &node[bound] {
            // Before OpenAPI 3.1, the exclusive keyword is a switch on the other.
            let keyword = if node[exclusive].is_true() { exclusive } else { bound };
            schema.insert(keyword.into(), limit.clone().into());
        }
    }
    for keyword in COUNTS {
        if let Node::Number(count) = &node[keyword]
            && count.is_u64()
        {
            schema.insert(keyword.into(), count.clone().into());
        }
    }
    let size = |value: &Node| 4 + value.text().map_or(0, str::len);
    let mut bytes = 0;
    let default = Some(&node["default"]).filter(|it| it.is_given() && size(it) < 200);
    if let Some(value) = default.and_then(Node::scalar) {
        bytes += size(&node["default"]);
        schema.insert("default".into(), value);
    }
    let constant = &node["const"];
    let values =
        if constant.is_given() { std::slice::from_ref(constant) } else { node["enum"].items() };
    let listed: usize = values.iter().take(room).map(size).sum();
    // A list of every time zone would crowd out the rest.
    let fitting = Some(values).filter(|it| !it.is_empty() && listed < room / 4);
    if let Some(mut values) =
        fitting.and_then(|it| it.iter().map(Node::scalar).collect::<Option<Vec<_>>>())
    {
        let mut seen = HashSet::new();
        values.retain(|value| seen.insert(value.clone()));
        schema.insert("enum".into(), values.into());
    }
    bytes + listed.min(room / 4) + (schema.len() - before) * BYTES_PER_RULE
}

/// Ends the work on a schema that nothing more will be merged into.
pub fn settle(schema: &mut Object) {
    drop_read_only(schema);
    if has_type(schema, "array") {
        schema.entry("items").or_insert(json!({}));
    }
    // Values that contradict the type would leave nothing to send.
    let values = schema.get("enum").and_then(Value::as_array);
    if values.is_some_and(|all| !all.iter().all(|it| it.is_null() || takes(schema, it))) {
        let is_list = has_type(schema, "array");
        schema.shift_remove(if is_list { "enum" } else { "type" });
    }
    if schema.get("default").is_some_and(|value| !takes(schema, value)) {
        schema.shift_remove("default");
    }
    if schema.shift_remove("nullable").is_some() {
        allow_null(schema);
    }
}

/// The server sets these, so a request neither needs nor is offered them.
fn drop_read_only(schema: &mut Object) {
    let mut unwanted = HashSet::new();
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties
            .retain(|name, it| it.get("readOnly").is_none() || !unwanted.insert(name.clone()));
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| unwanted.insert(name.as_str().unwrap_or_default().into()));
        if required.is_empty() {
            schema.shift_remove("required");
        }
    }
}

pub fn allow_null(schema: &mut Object) {
    let additions =
        [("type", json!("null")), ("enum", Value::Null), ("anyOf", json!({"type": "null"}))];
    for (keyword, addition) in additions {
        match schema.get_mut(keyword) {
            Some(Value::Array(list)) if !list.contains(&addition) => list.push(addition),
            Some(only @ Value::String(_)) if *only != addition => *only = json!([only, addition]),
            _ => {}
        }
    }
}

pub fn has_type(schema: &Object, name: &str) -> bool {
    match schema.get("type") {
        Some(Value::Array(names)) => names.iter().any(|it| it == name),
        other => other.is_some_and(|it| it == name),
    }
}

fn takes(schema: &Object, scalar: &Value) -> bool {
    let is = |name| has_type(schema, name);
    !schema.contains_key("type")
        || match scalar {
            Value::Number(number) => is("number") || is("integer") && !number.is_f64(),
            Value::Bool(_) => is("boolean"),
            _ => is("string"),
        }
}
