//! JSON Schemas for WIT types, of the plain kind that every client takes.

use serde_json::{Map, Value, json};

use super::WRAPPER_KEY;
use super::shape::{Case, Field, Integer, Shape};
use belljar_schema::MAX_EXACT_INTEGER;

/// The schema of an object with these fields.
pub fn of_fields(fields: &[Field]) -> Map<String, Value> {
    let property = |field: &Field| (field.key.clone(), commented(of(&field.shape), &field.comment));
    let required = fields.iter().filter(|field| !matches!(field.shape, Shape::Option(_)));
    object(fields.iter().map(property).collect(), required.map(|field| &*field.key).collect())
}

/// The schema of the structured content for a returned value. A string has none.
pub fn of_output(shape: &Shape) -> Option<Map<String, Value>> {
    match shape {
        Shape::String => None,
        Shape::Record(fields) => Some(of_fields(fields)),
        other => Some(object(Map::from_iter([(WRAPPER_KEY.into(), of(other))]), vec![WRAPPER_KEY])),
    }
}

fn of(shape: &Shape) -> Value {
    match shape {
        Shape::Bool => json!({"type": "boolean"}),
        Shape::Integer(integer) => of_integer(integer),
        Shape::Float32 | Shape::Float64 => json!({"anyOf": [
            {"type": "number"},
            {"type": "string", "enum": ["NaN", "Infinity", "-Infinity"]},
        ]}),
        Shape::Char => json!({"type": "string", "minLength": 1, "maxLength": 1}),
        Shape::String => json!({"type": "string"}),
        Shape::Bytes => {
            json!({"type": "string", "contentEncoding": "base64", "description": "In base64."})
        }
        Shape::List(item) => json!({"type": "array", "items": of(item)}),
        Shape::Tuple(items) => of_tuple(items),
        Shape::Record(fields) => of_fields(fields).into(),
        Shape::Enum(cases) => of_names(cases),
        Shape::Flags(flags) => json!({"type": "array", "items": of_names(flags)}),
        Shape::Variant(cases) => of_cases(cases),
        Shape::Result(cases) => of_cases(&cases[..]),
        Shape::Option(inner) => or_null(of(inner)),
        Shape::Wrapped(field) => of_fields(std::slice::from_ref(&**field)).into(),
    }
}

/// The bounds of 64-bit types go unstated: a client in JavaScript would round them.
fn of_integer(Integer { range, .. }: &Integer) -> Value {
    let mut schema = json!({"type": "integer"});
    for (keyword, bound) in [("minimum", *range.start()), ("maximum", *range.end())] {
        if bound.abs() <= MAX_EXACT_INTEGER.into() {
            schema[keyword] = (bound as i64).into();
        }
    }
    schema
}

fn of_tuple(items: &[Shape]) -> Value {
    let mut schemas: Vec<Value> = items.iter().map(of).collect();
    let mut schema = json!({"type": "array", "minItems": items.len(), "maxItems": items.len()});
    if schemas.iter().all(|each| *each == schemas[0]) {
        schema["items"] = schemas.pop().unwrap_or(json!({}));
    } else {
        schema["prefixItems"] = schemas.into();
        // Validators older than `prefixItems` apply `items` to every position.
        schema["items"] = json!({});
    }
    schema
}

fn of_names(cases: &[Case]) -> Value {
    let names: Vec<&str> = cases.iter().map(|case| &*case.name).collect();
    let meaning = |case: &Case| Some(format!("{}: {}", case.name, case.comment.as_ref()?));
    let meanings: Vec<String> = cases.iter().filter_map(meaning).collect();
    let comment = (!meanings.is_empty()).then(|| meanings.join("\n"));
    commented(json!({"type": "string", "enum": names}), &comment)
}

fn of_cases(cases: &[Case]) -> Value {
    let property = |case: &Case| {
        let payload = case.payload.as_ref().map_or_else(|| json!({"type": "null"}), of);
        (case.name.clone(), commented(payload, &case.comment))
    };
    let mut schema = Value::from(object(cases.iter().map(property).collect(), Vec::new()));
    schema["minProperties"] = 1.into();
    schema["maxProperties"] = 1.into();
    schema
}

fn or_null(mut schema: Value) -> Value {
    let none = json!({"type": "null"});
    match schema.get_mut("anyOf") {
        Some(Value::Array(choices)) => {
            choices.push(none);
            schema
        }
        _ => json!({"anyOf": [schema, none]}),
    }
}

fn object(properties: Map<String, Value>, required: Vec<&str>) -> Map<String, Value> {
    let mut schema = Map::new();
    schema.insert("type".into(), "object".into());
    schema.insert("properties".into(), properties.into());
    if !required.is_empty() {
        schema.insert("required".into(), required.into());
    }
    schema.insert("additionalProperties".into(), false.into());
    schema
}

/// Puts a comment before whatever description the type has of its own.
fn commented(mut schema: Value, comment: &Option<String>) -> Value {
    if let Some(comment) = comment {
        schema["description"] = match schema["description"].as_str() {
            Some(own) => format!("{comment}\n{own}").into(),
            None => comment.as_str().into(),
        };
    }
    schema
}
