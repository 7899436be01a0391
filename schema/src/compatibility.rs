//! Whether a client that kept a tool's old input schema can still call it.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::difference::{differences, holds_containers, leaves};
use super::mismatch::{Mismatch, shown};
use super::subschemas::{for_each_mut, types};

type Object = Map<String, Value>;

/// Rules that are not compared by meaning: any change but removal counts.
const OPAQUE_RULES: &str = "$ref allOf anyOf const contains contentEncoding dependencies \
    dependentRequired dependentSchemas else if multipleOf not oneOf pattern patternProperties \
    propertyNames then unevaluatedItems unevaluatedProperties uniqueItems";

/// Why arguments that fit `old` may not fit `new`, if they may not. In doubt, it gives a reason.
pub fn incompatibility(old: &Object, new: &Object) -> Option<String> {
    let [old, new] = [old, new].map(|schema| {
        let mut schema = schema.clone();
        for_each_mut(&mut schema, &mut unwrap_option);
        Value::Object(schema)
    });
    let [before, after] = [&old, &new].map(|schema| leaves(schema.clone()));
    // Backwards, a changed `type` or `properties` comes before a vaguer `additionalProperties`.
    let found = differences(&before, &after).rev().find_map(|it| narrowing(&old, &new, it.path));
    found.map(|mismatch| mismatch.to_string())
}

/// Writes "this, or null" as a list of types, so that it compares with "this".
fn unwrap_option(schema: &mut Object) {
    if let Some(Value::Array(choices)) = schema.get("anyOf")
        && let [Value::Object(some), none] = &choices[..]
        && *none == json!({"type": "null"})
        && let Some(name @ Value::String(_)) = some.get("type")
    {
        let (some, both) = (some.clone(), json!([name, "null"]));
        schema.shift_remove("anyOf");
        schema.extend(some);
        schema.insert("type".into(), both);
    }
}

/// Whether the difference at `path` makes `new` take less than `old`.
fn narrowing(old: &Value, new: &Value, path: &[String]) -> Option<Mismatch> {
    if *old == false {
        return None;
    }
    if *new == false {
        return Some(Mismatch::new("it takes less than before".into()));
    }
    let (keyword, rest) = path.split_first()?;
    let (before, now) = (&old[keyword], &new[keyword]);
    match (keyword.as_str(), rest) {
        ("properties", [key, rest @ ..]) => {
            let mismatch = match (before.get(key)?, now.get(key)) {
                (before, Some(now)) => narrowing(before, now, rest)?,
                _ if new["additionalProperties"] == false => Mismatch::new("it was removed".into()),
                _ => return None,
            };
            Some(mismatch.at_key(key))
        }
        ("items" | "additionalProperties", _) => Some(narrowing(before, now, rest)?.at_key("*")),
        ("$defs" | "definitions", [name, rest @ ..]) => {
            Some(narrowing(before.get(name)?, now.get(name)?, rest)?.at_key(name).at_key(keyword))
        }
        ("prefixItems", [index, rest @ ..]) => {
            let index: usize = index.parse().ok()?;
            Some(narrowing(&before[index], &now[index], rest)?.at_index(index))
        }
        ("anyOf", [index, rest @ ..]) if before.is_array() && now.is_array() => {
            let index: usize = index.parse().ok()?;
            narrowing(before.get(index)?, now.get(index).unwrap_or(&Value::Bool(false)), rest)
        }
        ("required", _) => {
            let key = not_among(now, before)?.as_str()?;
            Some(Mismatch::new("it is now required".into()).at_key(key))
        }
        _ => new.get(keyword).and_then(|_| tighter_rule(keyword, old, new)).map(Mismatch::new),
    }
}

fn tighter_rule(keyword: &str, old: &Value, new: &Value) -> Option<String> {
    let (before, now) = (&old[keyword], &new[keyword]);
    let bound = |tighter: bool| {
        (tighter || !before.is_number()).then(|| format!("the {keyword} is now {now}"))
    };
    match keyword {
        "type" => {
            lost_type(old.as_object().map(types).unwrap_or_default(), types(new.as_object()?))
        }
        "enum" if before.is_null() => Some("only listed values are allowed now".into()),
        // Each leaf of a list of objects is a difference, and would have it all read again.
        "enum" if [before, now].iter().any(|list| holds_containers(list)) => {
            Some("the rule `enum` changed".into())
        }
        "enum" => Some(format!("{} is no longer allowed", shown(not_among(before, now)?))),
        "minimum" | "exclusiveMinimum" | "minLength" | "minItems" | "minProperties" => {
            bound(before.as_f64() < now.as_f64())
        }
        "maximum" | "exclusiveMaximum" | "maxLength" | "maxItems" | "maxProperties" => {
            bound(before.as_f64() > now.as_f64())
        }
        _ => (OPAQUE_RULES.split(' ').any(|rule| rule == keyword))
            .then(|| format!("the rule `{keyword}` changed")),
    }
}

fn lost_type(before: Vec<&str>, now: Vec<&str>) -> Option<String> {
    let kept = |name: &&str| now.contains(name) || (*name == "integer" && now.contains(&"number"));
    let lost = if before.is_empty() { "any" } else { before.into_iter().find(|it| !kept(it))? };
    Some(format!("the type changed from {lost} to {}", now.join(" or ")))
}

/// The first of one list's values that another lacks.
fn not_among<'a>(values: &'a Value, others: &Value) -> Option<&'a Value> {
    let others: HashSet<&Value> = others.as_array().into_iter().flatten().collect();
    values.as_array()?.iter().find(|value| !others.contains(value))
}
