//! Rewrites what clients would refuse into something with the same meaning. One bad schema makes
//! some of them drop a server's whole list.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::MAX_NAME_LENGTH;
use super::mismatch::{clipped, shown};
use super::subschemas::{draft, for_each_mut, types};

type Object = Map<String, Value>;

/// Serialisers write `null` for these when they mean to leave them out.
const NEVER_NULL: [&str; 7] =
    ["title", "description", "format", "properties", "required", "items", "enum"];
const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// The schema to publish, or why no client would take it.
pub fn for_clients(given: Value) -> Result<Object, String> {
    let mut root = match given {
        Value::Object(root) => root,
        Value::Bool(true) => Object::new(),
        other => return Err(format!("it must be a JSON object, not {}", shown(&other))),
    };
    let names_its_draft = root.contains_key("$schema");
    let (mut added_items, mut counts_unevaluated) = (false, false);
    for_each_mut(&mut root, &mut |schema| {
        schema.retain(|keyword, value| !(value.is_null() && NEVER_NULL.contains(&&**keyword)));
        if !names_its_draft {
            update_exclusive_bounds(schema);
            update_tuple(schema);
        }
        gather_required(schema);
        spell_out_boolean_properties(schema);
        added_items |= add_items(schema);
        counts_unevaluated |= schema.contains_key("unevaluatedItems");
    });
    if added_items && counts_unevaluated {
        return Err("an array has no `items`, which clients refuse, and adding it would switch \
            off `unevaluatedItems`; use `items` instead"
            .into());
    }
    make_object(&mut root)?;
    check_names(&root)?;
    lower_combinators(&mut root, names_its_draft);
    Ok(root)
}

/// Arguments and structured results are always objects, so saying so changes nothing.
fn make_object(root: &mut Object) -> Result<(), String> {
    if let Some(given) = root.get("type")
        && !types(root).contains(&"object")
    {
        return Err(format!("its root must have the type \"object\", not {}", shown(given)));
    }
    root.insert("type".into(), "object".into());
    root.entry("properties").or_insert(json!({}));
    Ok(())
}

/// Renaming would hand the tool a key that it does not know, so this cannot be mended.
fn check_names(root: &Object) -> Result<(), String> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
    let fits =
        |name: &str| (1..=MAX_NAME_LENGTH).contains(&name.len()) && name.bytes().all(allowed);
    let mut names = root["properties"].as_object().into_iter().flat_map(Map::keys);
    match names.find(|name| !fits(name)) {
        Some(name) => Err(format!(
            "clients refuse the property name {:?}; use 1 to {MAX_NAME_LENGTH} ASCII letters, \
             digits, `_`, `.` and `-`",
            clipped(name)
        )),
        None => Ok(()),
    }
}

/// Model providers refuse a combinator at the root, but not under an `if` that always holds.
/// MCP's conformance suite requires that a schema which names its draft keeps a root `allOf`.
fn lower_combinators(root: &mut Object, names_its_draft: bool) {
    let refused = &COMBINATORS[usize::from(names_its_draft)..];
    let knows_if = root.get("$schema").and_then(draft).is_none_or(|number| number >= 7);
    if !knows_if || !refused.iter().any(|keyword| root.contains_key(*keyword)) {
        return;
    }
    let keywords = COMBINATORS.into_iter().chain(["if", "then", "else"]);
    let moved: Object = keywords.filter_map(|keyword| root.shift_remove_entry(keyword)).collect();
    root.insert("if".into(), json!({}));
    root.insert("then".into(), moved.into());
}

fn add_items(schema: &mut Object) -> bool {
    let lacks_items = types(schema).contains(&"array") && !schema.contains_key("items");
    if lacks_items {
        schema.insert("items".into(), json!({}));
    }
    lacks_items
}

/// The TypeScript client takes only objects under `properties`.
fn spell_out_boolean_properties(schema: &mut Object) {
    let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
    for property in properties.values_mut() {
        match property {
            Value::Bool(true) => *property = json!({}),
            Value::Bool(false) => *property = json!({"not": {}}),
            _ => {}
        }
    }
}

/// Moves draft 3's `"required": true` from each property to the list, and drops repeats there.
fn gather_required(schema: &mut Object) {
    let mut marked = Vec::new();
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for (name, property) in properties.into_iter().flatten() {
        if let Some(property) = property.as_object_mut()
            && let Some(&Value::Bool(required)) = property.get("required")
        {
            property.shift_remove("required");
            marked.extend(required.then(|| Value::from(name.as_str())));
        }
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.append(&mut marked);
        let mut seen = HashSet::new();
        required.retain(|name| seen.insert(name.to_string()));
    } else if !marked.is_empty() {
        schema.entry("required").or_insert(marked.into());
    }
}

/// In draft 4 and OpenAPI 3.0, `exclusiveMinimum` is a switch on `minimum`.
fn update_exclusive_bounds(schema: &mut Object) {
    for (switch, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if let Some(&Value::Bool(exclusive)) = schema.get(switch) {
            schema.shift_remove(switch);
            if exclusive && let Some(limit) = schema.shift_remove(bound) {
                schema.insert(switch.into(), limit);
            }
        }
    }
}

/// Before 2020-12, a list under `items` described a tuple.
fn update_tuple(schema: &mut Object) {
    if schema.get("items").is_some_and(Value::is_array) && !schema.contains_key("prefixItems") {
        let rest = schema.shift_remove("additionalItems").unwrap_or(json!({}));
        let positions = std::mem::replace(&mut schema["items"], rest);
        schema.insert("prefixItems".into(), positions);
    }
}
