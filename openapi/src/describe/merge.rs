//! `allOf` as one schema, which is how its authors mean it and how a model reads it best.

use serde_json::map::Entry;
use serde_json::{Map, Value};

/// Adds `other` to `schema`. Where both state a rule, the first stands.
pub fn merge(schema: &mut Map<String, Value>, mut other: Map<String, Value>) {
    // Each part closes only its own list of properties, and together they would refuse everything.
    if schema.contains_key("properties") && other.contains_key("properties") {
        schema.shift_remove("additionalProperties");
        other.shift_remove("additionalProperties");
    }
    for (keyword, value) in other {
        match (keyword.as_str(), schema.get_mut(&keyword), value) {
            ("required", Some(Value::Array(own)), Value::Array(more)) => own.extend(more),
            ("items", Some(Value::Object(own)), Value::Object(more)) => merge(own, more),
            ("properties", Some(Value::Object(own)), Value::Object(more)) => {
                more.into_iter()
                    .for_each(|(name, property)| add_property(own.entry(name), property));
            }
            (_, None, value) => {
                schema.insert(keyword, value);
            }
            _ => {}
        }
    }
}

fn add_property(entry: Entry, property: Value) {
    match (entry, property) {
        (Entry::Vacant(entry), property) => {
            entry.insert(property);
        }
        (Entry::Occupied(entry), Value::Object(more)) => {
            if let Value::Object(own) = entry.into_mut() {
                merge(own, more);
            }
        }
        (Entry::Occupied(_), _) => {}
    }
}
