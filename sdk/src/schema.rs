//! JSON Schemas of the plain kind that every client takes.

use schemars::generate::SchemaSettings;
use schemars::transform::transform_subschemas;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value, json};

/// The formats that JSON Schema 2020-12 defines. Strict validators refuse any other.
const FORMATS: &str = "date date-time duration email hostname idn-email idn-hostname ipv4 ipv6 \
    iri iri-reference json-pointer regex relative-json-pointer time uri uri-reference \
    uri-template uuid";

/// The schema of a tool's arguments.
pub fn input_schema<T: JsonSchema>() -> String {
    let mut schema = plain::<T>(SchemaSettings::draft2020_12().for_deserialize());
    schema.ensure_object().entry("properties").or_insert(json!({}));
    schema.to_value().to_string()
}

/// The schema of a result that goes as it is when an object, and wrapped when not.
pub fn output_schema<T: JsonSchema>() -> String {
    let schema = of_result::<T>();
    if schema["type"] == "object" {
        schema.to_string()
    } else if admits_objects(&schema) {
        // Saying more would take a `oneOf` at the root.
        json!({"type": "object"}).to_string()
    } else {
        wrapped_schema::<T>()
    }
}

/// The schema of a result that always goes as `{"result": …}`.
pub fn wrapped_schema<T: JsonSchema>() -> String {
    json!({"type": "object", "properties": {"result": of_result::<T>()}, "required": ["result"]})
        .to_string()
}

fn of_result<T: JsonSchema>() -> Value {
    plain::<T>(SchemaSettings::draft2020_12().for_serialize()).to_value()
}

fn admits_objects(schema: &Value) -> bool {
    match schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
        Some(choices) => choices.iter().any(admits_objects),
        None => schema["type"].is_null() || has_type(&schema["type"], "object"),
    }
}

fn has_type(types: &Value, name: &str) -> bool {
    types == name || types.as_array().is_some_and(|types| types.iter().any(|each| each == name))
}

fn plain<T: JsonSchema>(mut settings: SchemaSettings) -> Schema {
    settings.inline_subschemas = true;
    let mut schema = settings.into_generator().subschema_for::<T>();
    simplify(&mut schema);
    schema
}

fn simplify(schema: &mut Schema) {
    if schema.as_bool() == Some(false) {
        return;
    }
    transform_subschemas(&mut simplify, schema);
    let schema = schema.ensure_object();

    // Only a recursive type has a reference left. Below that point, the schema admits anything.
    schema.remove("$ref");
    if let Some(value) = schema.remove("const") {
        schema.insert("enum".into(), json!([value]));
    }
    if schema.get("type").is_some_and(|types| has_type(types, "array")) {
        schema.entry("items").or_insert(json!({}));
    }
    // A choice that lost its reference may now overlap another.
    if let Some(choices) = schema.remove("oneOf") {
        schema.insert("anyOf".into(), choices);
    }
    replace_format(schema);
    merge_string_choices(schema);
}

/// Turns a format such as `uint32` into the range that it means.
fn replace_format(schema: &mut Map<String, Value>) {
    let Some(Value::String(format)) = schema.remove("format") else { return };
    let (minimum, maximum): (i64, i64) = match format.as_str() {
        // In a component, `isize` and `usize` have 32 bits.
        "int32" | "int" => (i32::MIN.into(), i32::MAX.into()),
        "uint32" | "uint" => (0, u32::MAX.into()),
        _ => {
            if FORMATS.split(' ').any(|standard| standard == format) {
                schema.insert("format".into(), format.into());
            }
            return;
        }
    };
    schema.entry("minimum").or_insert(minimum.into());
    schema.entry("maximum").or_insert(maximum.into());
}

/// Makes one `enum` of an enum whose cases have comments, and moves those to its description.
fn merge_string_choices(schema: &mut Map<String, Value>) {
    let Some(Value::Array(choices)) = schema.get("anyOf") else { return };
    let mut names = Vec::new();
    let mut lines: Vec<String> = description(schema.get("description")).into_iter().collect();
    for choice in choices {
        let (Some("string"), Some(cases)) = (choice["type"].as_str(), choice["enum"].as_array())
        else {
            return;
        };
        if let (Some(meaning), [name]) = (description(choice.get("description")), &cases[..]) {
            lines.push(format!("{name}: {meaning}"));
        }
        names.extend_from_slice(cases);
    }
    schema.remove("anyOf");
    schema.insert("type".into(), "string".into());
    schema.insert("enum".into(), names.into());
    if !lines.is_empty() {
        schema.insert("description".into(), lines.join("\n").into());
    }
}

fn description(value: Option<&Value>) -> Option<String> {
    value?.as_str().map(str::to_owned)
}
