mod adapt;
mod patterns;

use serde_json::{Value, json};

use super::{Schema, SchemaBudget, incompatibility};

fn accept_text(text: &str) -> Result<Schema, String> {
    Schema::accept(text, &mut SchemaBudget::default())
}

fn accept(schema: &Value) -> Schema {
    accept_text(&schema.to_string()).unwrap()
}

fn refusal(schema: &Value) -> String {
    accept_text(&schema.to_string()).err().expect("the schema was accepted")
}

/// The schema of arguments whose only field is `x`.
fn with_x(x: Value) -> Value {
    json!({"type": "object", "properties": {"x": x}})
}

fn complaint(schema: &Value, mut value: Value) -> String {
    accept(schema).check(&mut value).unwrap_err()
}

#[test]
fn a_sound_schema_is_published_as_given() {
    let given = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {"a b": {"$anchor": "place", "type": "string"}},
        "properties": {
            "pointer": {"$ref": "#/$defs/a%20b"},
            "anchor": {"$ref": "#place"},
            "region": {"type": "string", "x-mcp-header": "Region"},
            "data": {"default": {"type": "array", "$ref": "https://example.com"}},
            "children": {"type": "array", "items": {"$ref": "#"}},
        },
        "allOf": [{"anyOf": [{"required": ["pointer"]}, {"required": ["anchor"]}]}],
    });
    assert_eq!(serde_json::to_string(accept(&given).json()).unwrap(), given.to_string());
}

#[test]
fn what_clients_refuse_is_mended() {
    let text = json!({"type": "string"});
    for (given, mended) in [
        (json!({"type": "array"}), json!({"type": "array", "items": {}})),
        (json!(true), json!({})),
        (json!({"type": "string", "description": null}), text.clone()),
        (json!({"minimum": 1, "exclusiveMinimum": true}), json!({"exclusiveMinimum": 1})),
        (json!({"items": [text]}), json!({"prefixItems": [text], "items": {}})),
        (json!({"required": ["a", "a"]}), json!({"required": ["a"]})),
        (
            json!({"properties": {"a": {"required": true}}}),
            json!({"properties": {"a": {}}, "required": ["a"]}),
        ),
    ] {
        assert_eq!(accept(&with_x(given)).json()["properties"]["x"], mended);
    }
    let empty = Value::Object(accept(&json!({})).json().clone());
    assert_eq!(empty, json!({"type": "object", "properties": {}}));
}

#[test]
fn a_choice_at_the_root_moves_down_and_still_holds() {
    let given = json!({"oneOf": [{"required": ["a"]}, {"required": ["b"]}]});
    assert!(!accept(&given).json().contains_key("oneOf"));
    assert_eq!(accept(&given).check(&mut json!({"b": 1})), Ok(()));
    assert_eq!(
        complaint(&given, json!({})),
        r#"expected an object with the key "a", or an object with the key "b", got an object with 0 keys"#
    );
}

#[test]
fn what_cannot_be_mended_is_refused_with_the_reason() {
    let deep = (0..40).fold(json!({}), |inner, _| with_x(inner));
    let patterns: Vec<_> = (0..65).map(|n| json!({"pattern": format!("a{n}")})).collect();
    for (schema, reason) in [
        (json!([]), "must be a JSON object"),
        (json!({"type": "array"}), r#"the type "object", not "array""#),
        (with_x(json!({"type": "text"})), "not valid JSON Schema at `#/properties/x/type`"),
        (with_x(json!({"pattern": "("})), "not valid JSON Schema"),
        (json!({"properties": {"a b": {}}}), r#"property name "a b""#),
        (with_x(json!({"$ref": "https://example.com/x"})), "is remote"),
        (json!({"$defs": {"unused": {"$ref": "other.json"}}}), "is remote"),
        (json!({"$schema": "https://example.com/draft"}), "not valid JSON Schema"),
        (with_x(json!({"$ref": "#/$defs/gone"})), "names nothing"),
        (json!({"allOf": [{"$ref": "#"}]}), "leads back to itself"),
        (with_x(json!({"$dynamicRef": "#x"})), "`$dynamicRef`"),
        (with_x(json!({"type": "array", "unevaluatedItems": false})), "`unevaluatedItems`"),
        (with_x(json!({"anyOf": patterns})), "64 patterns"),
        (json!({"description": "x".repeat(300_000)}), "over the limit of 256 KiB"),
        (deep, "64 levels"),
    ] {
        let refusal = refusal(&schema);
        assert!(refusal.contains(reason), "{refusal}");
    }
    assert!(accept_text("{").is_err_and(|reason| reason.contains("not JSON")));
}

#[test]
fn references_that_multiply_are_refused() {
    let mut schema = with_x(json!({"$ref": "#/$defs/30"}));
    schema["$defs"]["0"] = json!({"type": "string"});
    for level in 1..=30 {
        let below = json!({"$ref": format!("#/$defs/{}", level - 1)});
        schema["$defs"][level.to_string()] = json!({"allOf": [below, below]});
    }
    assert!(refusal(&schema).contains("20000 subschemas"));
}

#[test]
fn recursion_that_branches_is_checked_promptly() {
    let again = json!({"$ref": "#"});
    for combinator in ["allOf", "anyOf", "oneOf"] {
        let schema = with_x(json!({combinator: [again, again]}));
        let value = (0..60).fold(json!(1), |inner, _| json!({"x": inner}));
        assert!(complaint(&schema, value).len() < 1000);
    }
}

#[test]
fn a_long_recursive_chain_cannot_exhaust_the_stack() {
    let mut schema = with_x(json!({"$ref": "#/$defs/45"}));
    schema["$defs"]["0"] = json!({"$ref": "#"});
    for link in 1..=45 {
        let next = json!({"$ref": format!("#/$defs/{}", link - 1)});
        schema["$defs"][link.to_string()] = json!({"anyOf": [next, {"type": "null"}]});
    }
    let nested = |levels| (0..levels).fold(json!(1), |inner, _| json!({"x": inner}));
    assert!(complaint(&schema, nested(5)).starts_with("`x.x.x.x.x`"));
    assert!(complaint(&schema, nested(120)).contains("too large or deep"));
}

#[test]
fn a_large_value_meets_only_a_cheap_schema() {
    let mut value = json!({"x": vec![1; 100_000]});
    let cheap = with_x(json!({"type": "array", "items": {"minimum": 0}}));
    assert_eq!(accept(&cheap).check(&mut value), Ok(()));
    let dear = with_x(json!({"items": {"allOf": vec![json!({"minimum": 0}); 1000]}}));
    assert!(complaint(&dear, value).contains("too large or deep"));
}

#[test]
fn a_pattern_may_look_ahead_but_not_backtrack_without_end() {
    let schema = with_x(json!({"type": "string", "pattern": r"^(?!\.)(a|aa)+\1$"}));
    assert_eq!(accept(&schema).check(&mut json!({"x": "aa"})), Ok(()));
    assert!(complaint(&schema, json!({"x": "a".repeat(90) + "!"})).starts_with("`x`"));
}

#[test]
fn whole_floats_become_integers() {
    let mut value = json!({"x": 3.0, "rest": [2.5, 1e3, 1e300]});
    accept(&with_x(json!({"type": "integer"}))).check(&mut value).unwrap();
    assert_eq!(value, json!({"x": 3, "rest": [2.5, 1000, 1e300]}));
}

#[test]
fn a_wrong_value_is_named_with_all_that_is_allowed() {
    let count = json!({"type": "integer", "minimum": 1, "maximum": 9});
    let schema = json!({
        "$defs": {"count": count},
        "properties": {
            "count": count,
            "counts": {"type": "array", "items": {"$ref": "#/$defs/count"}, "maxItems": 2},
            "maybe": {"anyOf": [count, {"type": "null"}]},
            "mode": {"enum": ["on", "off"]},
            "name": {"type": "string", "maxLength": 5},
            "ratio": {"type": "number", "exclusiveMinimum": 0, "maximum": 1},
        },
        "additionalProperties": false,
    });
    for (value, message) in [
        (json!({"count": 10}), "`count`: expected an integer from 1 to 9, got 10"),
        (json!({"count": "1"}), r#"`count`: expected an integer from 1 to 9, got "1""#),
        (json!({"counts": [1, 0]}), "`counts[1]`: expected an integer from 1 to 9, got 0"),
        (json!({"maybe": 0}), "`maybe`: expected an integer from 1 to 9, got 0"),
        (json!({"maybe": true}), "`maybe`: expected an integer from 1 to 9, or null, got true"),
        (json!({"mode": "up"}), r#"`mode`: expected one of "on", "off", got "up""#),
        (json!({"ratio": 0}), "`ratio`: expected a number above 0 and of at most 1, got 0"),
        (
            json!({"name": "x".repeat(9999)}),
            "`name`: expected a string with a length of at most 5, got a string of 9999 characters",
        ),
        (
            json!({"cuont": 1}),
            "`cuont`: unknown key; expected one of `count`, `counts`, `maybe`, `mode`, `name`, `ratio`",
        ),
    ] {
        assert_eq!(complaint(&schema, value), message);
    }
    let required = json!({"properties": {"count": count}, "required": ["count"]});
    assert_eq!(
        complaint(&required, json!({})),
        "`count`: missing; expected an integer from 1 to 9"
    );
    let closed = json!({"additionalProperties": false});
    assert_eq!(complaint(&closed, json!({"a": 1})), "`a`: unknown key; leave it out");
}

fn change(old: Value, new: Value) -> Option<String> {
    incompatibility(accept(&with_x(old)).json(), accept(&with_x(new)).json())
}

#[test]
fn a_schema_that_takes_more_is_compatible() {
    let text = json!({"type": "string"});
    for (old, new) in [
        (text.clone(), json!({"type": "string", "description": "New words."})),
        (text.clone(), json!({"anyOf": [text, {"type": "null"}]})),
        (json!({"type": "integer", "maximum": 5}), json!({"type": "number", "maximum": 6})),
        (json!({"enum": ["a"]}), json!({"enum": ["a", "b"]})),
        (
            json!({"anyOf": [text, {"type": "array"}]}),
            json!({"anyOf": [text, {"type": "array"}, {}]}),
        ),
        (json!({"required": ["a"]}), json!({"properties": {"b": text}})),
    ] {
        assert_eq!(change(old, new), None);
    }
}

#[test]
fn a_schema_that_takes_less_says_where() {
    let text = json!({"type": "string"});
    for (old, new, reason) in [
        (text.clone(), json!({"type": "integer"}), "`x`: the type changed from string to integer"),
        (
            json!({"anyOf": [text, {"type": "null"}]}),
            text.clone(),
            "`x`: the type changed from null to string",
        ),
        (json!({}), json!({"required": ["a"]}), "`x.a`: it is now required"),
        (
            json!({"properties": {"a": text}}),
            json!({"additionalProperties": false}),
            "`x.a`: it was removed",
        ),
        (json!({"enum": ["a", "b"]}), json!({"enum": ["a"]}), r#"`x`: "b" is no longer allowed"#),
        (json!({"items": {}}), json!({"items": {"maximum": 5}}), "`x.*`: the maximum is now 5"),
        (json!({}), json!({"pattern": "^a"}), "`x`: the rule `pattern` changed"),
    ] {
        assert_eq!(change(old, new).as_deref(), Some(reason));
    }
}
