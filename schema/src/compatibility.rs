//! Whether a client that kept a tool's old input schema can still call it.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::mismatch::{Mismatch, shown};
use super::subschemas::types;

type Object = Map<String, Value>;

const LOWER_BOUNDS: [&str; 5] =
    ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 5] =
    ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
/// Rules that are not compared by meaning: any change but removal counts.
const OPAQUE_RULES: &str = "$ref allOf const contains contentEncoding dependencies \
    dependentRequired dependentSchemas else if multipleOf not oneOf pattern patternProperties \
    propertyNames then unevaluatedItems unevaluatedProperties uniqueItems";

/// Why arguments that fit `old` may not fit `new`, if they may not. In doubt, it gives a reason.
pub fn incompatibility(old: &Object, new: &Object) -> Option<String> {
    narrowing(old, new).map(|mismatch| mismatch.to_string())
}

fn narrowing(old: &Object, new: &Object) -> Option<Mismatch> {
    if old == new {
        return None;
    }
    if let Some(choices) = only_choices(old) {
        return choices.into_iter().find_map(|choice| narrowing(choice, new));
    }
    if let Some(choices) = only_choices(new) {
        let reasons: Option<Vec<_>> = choices.into_iter().map(|new| narrowing(old, new)).collect();
        return reasons?.into_iter().next();
    }
    let own = lost_type(old, new).or_else(|| lost_value(old, new)).or_else(|| new_rule(old, new));
    own.map(Mismatch::new).or_else(|| in_properties(old, new)).or_else(|| in_others(old, new))
}

fn between(old: &Value, new: &Value) -> Option<Mismatch> {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => narrowing(old, new),
        (Value::Bool(true), Value::Object(new)) => narrowing(&Object::new(), new),
        (Value::Bool(false), _) | (_, Value::Bool(true)) => None,
        (old, new) => (old != new).then(|| Mismatch::new("it takes less than before".into())),
    }
}

/// The choices of a schema that is an `anyOf` with no type of its own, as an option is.
fn only_choices(schema: &Object) -> Option<Vec<&Object>> {
    let choices = schema.get("anyOf").filter(|_| !schema.contains_key("type"))?;
    choices.as_array()?.iter().map(Value::as_object).collect()
}

fn lost_type(old: &Object, new: &Object) -> Option<String> {
    let (before, now) = (types(old), types(new));
    let kept = |name: &&str| now.contains(name) || (*name == "integer" && now.contains(&"number"));
    let fits = now.is_empty() || (!before.is_empty() && before.iter().all(kept));
    let before = if before.is_empty() { "any".into() } else { before.join(" or ") };
    (!fits).then(|| format!("the type changed from {before} to {}", now.join(" or ")))
}

fn lost_value(old: &Object, new: &Object) -> Option<String> {
    let now: HashSet<&Value> = new.get("enum")?.as_array()?.iter().collect();
    let Some(Value::Array(before)) = old.get("enum") else {
        return Some("only listed values are allowed now".into());
    };
    let lost = before.iter().find(|value| !now.contains(value))?;
    Some(format!("{} is no longer allowed", shown(lost)))
}

fn new_rule(old: &Object, new: &Object) -> Option<String> {
    new.iter().find_map(|(keyword, now)| {
        let before = old.get(keyword).and_then(Value::as_f64);
        let tighter = if LOWER_BOUNDS.contains(&&**keyword) {
            before.is_none() || before < now.as_f64()
        } else if UPPER_BOUNDS.contains(&&**keyword) {
            before.is_none() || before > now.as_f64()
        } else {
            let opaque = keyword == "anyOf" || OPAQUE_RULES.split(' ').any(|rule| rule == keyword);
            let changed = opaque && old.get(keyword) != Some(now);
            return changed.then(|| format!("the rule `{keyword}` changed"));
        };
        tighter.then(|| format!("the {keyword} is now {now}"))
    })
}

fn in_properties(old: &Object, new: &Object) -> Option<Mismatch> {
    let was_required: HashSet<&str> = required(old).collect();
    if let Some(key) = required(new).find(|key| !was_required.contains(key)) {
        return Some(Mismatch::new("it is now required".into()).at_key(key));
    }
    old.get("properties")?.as_object()?.iter().find_map(|(key, before)| {
        let declared = new.get("properties").and_then(|properties| properties.get(key));
        let mismatch = match declared.or(new.get("additionalProperties"))? {
            Value::Bool(false) => Mismatch::new("it was removed".into()),
            now => between(before, now)?,
        };
        Some(mismatch.at_key(key))
    })
}

fn required(schema: &Object) -> impl Iterator<Item = &str> {
    schema.get("required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

/// Compares the subschemas for items, for undeclared keys, and of definitions.
fn in_others(old: &Object, new: &Object) -> Option<Mismatch> {
    let anything = Value::Bool(true);
    new.iter().find_map(|(keyword, now)| {
        let before = old.get(keyword).unwrap_or(&anything);
        match &**keyword {
            "items" | "additionalProperties" => Some(between(before, now)?.at_key("*")),
            "prefixItems" => now.as_array()?.iter().enumerate().find_map(|(index, now)| {
                let before = before.get(index).or(old.get("items")).unwrap_or(&anything);
                Some(between(before, now)?.at_index(index))
            }),
            "$defs" | "definitions" => now.as_object()?.iter().find_map(|(name, now)| {
                Some(between(before.get(name)?, now)?.at_key(name).at_key(keyword))
            }),
            _ => None,
        }
    })
}
