//! Schemas that the host must publish untouched.

use belljar_sdk::{Json, json, tool};

/// Takes a contact, under a schema that uses much of JSON Schema 2020-12.
#[tool(read_only, input_schema = contact())]
fn json_schema_2020_12_tool(name: Option<&str>) -> String {
    format!("Noted {}.", name.unwrap_or("a contact"))
}

fn contact() -> Json {
    let text = json!({"type": "string"});
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {
            "address": {
                "$anchor": "addressDef",
                "type": "object",
                "properties": {"street": text, "city": text},
            },
        },
        "properties": {
            "name": text,
            "address": {"$ref": "#/$defs/address"},
            "contactMethod": {"type": "string", "enum": ["phone", "email"]},
            "phone": text,
            "email": text,
        },
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": false,
    })
}

/// Repeats an argument that HTTP clients must also send as a header.
#[tool(read_only)]
fn test_header_parameter(
    /// Any text.
    #[schemars(extend("x-mcp-header" = "Region"))]
    region: String,
) -> String {
    region
}
