//! Where one schema holds others, in any draft. Elsewhere, as in `default`, an object is data.

use serde_json::{Map, Value};

/// What a keyword's subschemas are applied to.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    /// The same value as their parent.
    Same,
    /// Parts of the value, with at most one subschema for each part.
    OnePart,
    /// Parts of the value, each of which may meet them all.
    AnyPart,
    /// Nothing, until a `$ref` names them.
    Nothing,
}

/// A keyword's target, and whether its value is an object of named subschemas.
fn classify(keyword: &str) -> Option<(Target, bool)> {
    Some(match keyword {
        "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" => (Target::Same, false),
        "dependentSchemas" | "dependencies" => (Target::Same, true),
        "properties" => (Target::OnePart, true),
        "items" | "prefixItems" | "additionalItems" | "additionalProperties" => {
            (Target::OnePart, false)
        }
        "patternProperties" => (Target::AnyPart, true),
        "contains" | "propertyNames" | "unevaluatedItems" | "unevaluatedProperties" => {
            (Target::AnyPart, false)
        }
        "$defs" | "definitions" => (Target::Nothing, true),
        _ => return None,
    })
}

/// The schemas directly inside this one.
pub fn children(schema: &Map<String, Value>) -> Vec<(Target, &Value)> {
    let mut found = Vec::new();
    for (keyword, value) in schema {
        let Some((target, named)) = classify(keyword) else { continue };
        match value {
            Value::Object(map) if named => found.extend(map.values().map(|each| (target, each))),
            Value::Array(list) => found.extend(list.iter().map(|each| (target, each))),
            single => found.push((target, single)),
        }
    }
    found
}

/// The subschema that a JSON pointer names.
pub fn pointer<'a>(root: &'a Map<String, Value>, pointer: &str) -> Option<&'a Map<String, Value>> {
    let Some(pointer) = pointer.strip_prefix('/') else {
        return pointer.is_empty().then_some(root);
    };
    let (first, rest) = pointer.split_at(pointer.find('/').unwrap_or(pointer.len()));
    root.get(first)?.pointer(rest)?.as_object()
}

/// Calls `each` on this schema and on every schema inside it, outermost first.
pub fn for_each_mut(
    schema: &mut Map<String, Value>,
    each: &mut dyn FnMut(&mut Map<String, Value>),
) {
    each(schema);
    for (keyword, value) in schema {
        let Some((_, named)) = classify(keyword) else { continue };
        let children: Vec<&mut Value> = match (value, named) {
            (Value::Object(map), true) => map.values_mut().collect(),
            (Value::Array(list), _) => list.iter_mut().collect(),
            (single, _) => vec![single],
        };
        for child in children.into_iter().filter_map(Value::as_object_mut) {
            for_each_mut(child, each);
        }
    }
}

/// This schema and every schema inside it.
pub fn all(root: &Value) -> Vec<&Value> {
    let mut found = vec![root];
    let mut next = 0;
    while let Some(&schema) = found.get(next) {
        found.extend(schema.as_object().into_iter().flat_map(children).map(|(.., child)| child));
        next += 1;
    }
    found
}

/// The names under `type`; none if the schema takes any type.
pub fn types(schema: &Map<String, Value>) -> Vec<&str> {
    match schema.get("type") {
        Some(Value::String(name)) => vec![name],
        Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    }
}

/// The number of the draft that a `$schema` names. Those after 7 go by date, and have none.
pub fn draft(uri: &Value) -> Option<u32> {
    uri.as_str()?.split_once("/draft-0")?.1.chars().next()?.to_digit(10)
}
