use serde_json::{Value, json};

use super::{accept, with_x};
use crate::adapt_arguments;

fn adapted(schema: &Value, arguments: &Value) -> Value {
    let mut arguments = arguments.as_object().unwrap().clone();
    adapt_arguments(accept(schema).json(), &mut arguments);
    arguments.into()
}

#[test]
fn json_text_becomes_the_value_that_the_schema_wants() {
    let count = json!({"type": "integer"});
    let float = json!({"anyOf": [{"type": "number"}, {"type": "string", "enum": ["NaN"]}]});
    let record = json!({"type": "object", "properties": {"n": count, "s": {"type": "string"}}});
    for (schema, given, meant) in [
        (count.clone(), json!(" 2\n"), json!(2)),
        (count.clone(), json!("18446744073709551615"), json!(u64::MAX)),
        (float, json!("-1.5"), json!(-1.5)),
        (json!({"type": ["boolean", "null"]}), json!("true"), json!(true)),
        (json!({"enum": [1, 2]}), json!("2"), json!(2)),
        (json!({"type": "array", "items": count}), json!(r#"[1, "2"]"#), json!([1, 2])),
        (json!({"prefixItems": [{}, count]}), json!(["1", "2"]), json!(["1", 2])),
        (json!({"additionalProperties": count}), json!({"a": "1"}), json!({"a": 1})),
        (
            json!({"anyOf": [record, {"type": "null"}]}),
            json!(r#"{"n": "1", "s": "1"}"#),
            json!({"n": 1, "s": "1"}),
        ),
        (json!({"$ref": "#"}), json!({"x": "{}"}), json!({"x": {}})),
    ] {
        assert_eq!(adapted(&with_x(schema), &json!({"x": given})), json!({"x": meant}));
    }
    let at_root = json!({"oneOf": [{"properties": {"x": count}}]});
    assert_eq!(adapted(&at_root, &json!({"x": "1"})), json!({"x": 1}));
}

#[test]
fn other_text_stays_text() {
    let count = json!({"type": "integer"});
    let not_counts = ["2.5", "02", "+2", "2 3", "\u{a0}2", "0x2", "true", "null", "\"2\"", ""];
    let cases = not_counts.map(|text| (count.clone(), text)).into_iter().chain([
        (json!({}), "2"),
        (json!({"type": ["string", "integer"]}), "2"),
        (json!({"anyOf": [count, {"type": "string", "pattern": "^a"}]}), "2"),
        (json!({"enum": ["2", 2]}), "2"),
        (json!({"type": "boolean"}), "True"),
        (json!({"type": "array"}), "[1,]"),
    ]);
    for (schema, text) in cases {
        assert_eq!(adapted(&with_x(schema), &json!({"x": text})), json!({"x": text}));
    }
}

#[test]
fn null_is_dropped_only_for_an_optional_property_that_refuses_it() {
    let text = json!({"type": "string"});
    let inner = json!({"type": "object", "properties": {"a": text, "b": text}, "required": ["b"]});
    let schema = json!({
        "properties": {
            "optional": text,
            "required": text,
            "nullable": {"type": ["string", "null"]},
            "inner": {"anyOf": [inner, {"type": "null"}]},
        },
        "required": ["required"],
        "additionalProperties": false,
    });
    let mut given = json!({"required": null, "nullable": null, "typo": null, "inner": {"b": null}});
    let meant = given.clone();
    given["optional"] = Value::Null;
    given["inner"]["a"] = Value::Null;
    assert_eq!(adapted(&schema, &given), meant);
}

#[test]
fn a_key_that_a_client_added_is_dropped_unless_the_tool_declares_it() {
    let given = json!({"wait_for_previous": true, "toolCallId": "a", "x": {"toolCallId": "b"}});
    assert_eq!(adapted(&json!({}), &given), json!({"x": {"toolCallId": "b"}}));
    let declares = json!({"properties": {"wait_for_previous": {}}, "required": ["toolCallId"]});
    assert_eq!(adapted(&declares, &given), given);
}

#[test]
fn a_schema_that_branches_without_end_leaves_the_value_alone() {
    let again = json!({"$ref": "#"});
    let value = (0..60).fold(json!("1"), |inner, _| json!({"x": inner}));
    assert_eq!(adapted(&with_x(json!({"allOf": [again, again]})), &value), value);
}
