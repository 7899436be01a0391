use std::collections::BTreeMap;

use belljar_sdk::testing::{TestHost, ToolInfo};
use belljar_sdk::{Content, Error, Json, Result, json, tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Unit {
    /// Degrees Celsius.
    Metric,
    Imperial,
}

#[derive(Serialize, JsonSchema)]
struct Forecast {
    city: String,
    days: u32,
    unit: Unit,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Tree {
    span: (u64, f32),
    label: Json,
    children: Vec<Tree>,
}

#[derive(Serialize, JsonSchema)]
enum Verdict {
    Fine,
    Broken { since: u8 },
}

/// Forecasts the weather.
///
/// Call it before a walk.
#[tool(title = "Forecast", read_only, open_world = false)]
fn forecast(
    /// Where.
    city: &str,
    #[schemars(range(min = 1, max = 7))] days: Option<u32>,
    /// How to measure.
    unit: Unit,
) -> Result<Forecast> {
    if city.is_empty() {
        return Err(Error::new("UnknownCity", "name a city"));
    }
    Ok(Forecast { city: city.to_owned(), days: days.unwrap_or(1), unit })
}

/// Joins words.
#[tool(name = "join-words")]
fn join(words: &[String], with: Option<&str>) -> String {
    words.join(with.unwrap_or(" "))
}

/// Does nothing.
#[tool]
fn nothing() {}

/// Draws.
#[tool]
fn draw() -> Vec<Content> {
    vec![Content::text("a dot"), Content::image([1, 2], "image/png")]
}

/// Reads a number.
#[tool]
fn number(text: String) -> Result<i64, std::num::ParseIntError> {
    text.parse()
}

/// Repeats a tree.
#[tool]
fn tree(tree: Tree) -> Tree {
    tree
}

/// Finds, or does not.
#[tool]
fn find(found: bool) -> Option<BTreeMap<String, u8>> {
    found.then(BTreeMap::new)
}

/// Judges.
#[tool]
fn judge(since: Option<u8>) -> Verdict {
    since.map_or(Verdict::Fine, |since| Verdict::Broken { since })
}

/// Takes anything.
#[tool(input_schema = json!({"type": "object", "minProperties": 1}))]
fn lenient(r#type: Option<String>) -> &'static str {
    if r#type.is_some() { "typed" } else { "untyped" }
}

fn info(name: &str) -> ToolInfo {
    TestHost::new().tools().into_iter().find(|tool| tool.name == name).unwrap()
}

fn parse(schema: &str) -> Json {
    serde_json::from_str(schema).unwrap()
}

fn output_schema(name: &str) -> Json {
    parse(&info(name).output_schema.unwrap())
}

#[test]
fn comments_and_options_describe_a_tool() {
    let tool = info("forecast");
    assert_eq!(tool.description, "Forecasts the weather.\n\nCall it before a walk.");
    assert_eq!(tool.title.as_deref(), Some("Forecast"));
    let hints = tool.annotations;
    assert_eq!(
        (hints.read_only, hints.open_world, hints.idempotent),
        (Some(true), Some(false), None)
    );
    assert_eq!(
        parse(&tool.input_schema),
        json!({
            "type": "object",
            "properties": {
                "city": {"type": "string", "description": "Where."},
                "days": {"type": ["integer", "null"], "minimum": 1, "maximum": 7},
                "unit": {
                    "type": "string",
                    "enum": ["imperial", "metric"],
                    "description": "How to measure.\n\"metric\": Degrees Celsius.",
                },
            },
            "required": ["city", "unit"],
            "additionalProperties": false,
        })
    );
}

#[test]
fn tools_are_listed_by_name() {
    let names: Vec<_> = TestHost::new().tools().into_iter().map(|tool| tool.name).collect();
    assert!(names.is_sorted() && names.contains(&"join-words".to_owned()), "{names:?}");
}

#[test]
fn a_tool_with_no_parameters_still_has_properties() {
    assert_eq!(
        parse(&info("nothing").input_schema),
        json!({"type": "object", "properties": {}, "additionalProperties": false})
    );
}

#[test]
fn schemas_stay_plain_for_recursive_and_untyped_values() {
    let tool = info("tree");
    for schema in [&tool.input_schema, tool.output_schema.as_ref().unwrap()] {
        for keyword in ["$ref", "$defs", "$schema", "const", "format", "oneOf"] {
            assert!(!schema.contains(keyword), "{keyword} in {schema}");
        }
    }
    let properties = &output_schema("tree")["properties"];
    assert_eq!(properties["label"], json!({}));
    assert_eq!(properties["span"]["items"], json!({}));
    assert_eq!(properties["children"], json!({"type": "array", "items": {}}));
}

#[test]
fn a_struct_is_structured_output_as_it_is() {
    let output = TestHost::new().call("forecast", json!({"city": "Oslo", "unit": "metric"}));
    assert_eq!(output.unwrap().json(), json!({"city": "Oslo", "days": 1, "unit": "metric"}));
    assert_eq!(
        output_schema("forecast")["properties"]["days"],
        json!({"type": "integer", "minimum": 0, "maximum": u32::MAX})
    );
}

#[test]
fn other_values_are_wrapped_as_their_schemas_say() {
    let host = TestHost::new();
    let call = |name, arguments| host.call(name, arguments).unwrap().json();

    let least = json!({"text": i64::MIN.to_string()});
    assert_eq!(call("number", least), json!({"result": i64::MIN}));
    assert_eq!(output_schema("number")["properties"]["result"], json!({"type": "integer"}));

    assert_eq!(call("find", json!({"found": true})), json!({"result": {}}));
    assert_eq!(call("find", json!({"found": false})), json!({"result": null}));
    assert_eq!(output_schema("find")["required"], json!(["result"]));

    assert_eq!(call("judge", json!({})), json!({"result": "Fine"}));
    assert_eq!(call("judge", json!({"since": 3})), json!({"Broken": {"since": 3}}));
    assert_eq!(output_schema("judge"), json!({"type": "object"}));
}

#[test]
fn text_and_content_are_not_structured() {
    let host = TestHost::new();
    let joined = host.call("join-words", json!({"words": ["a", "b"], "with": "+"})).unwrap();
    assert_eq!((joined.text().as_str(), joined.structured), ("a+b", None));
    assert_eq!(host.call("nothing", json!({})).unwrap().content, []);
    assert_eq!(host.call("draw", json!({})).unwrap().content, draw());
    for name in ["join-words", "nothing", "draw"] {
        assert_eq!(info(name).output_schema, None);
    }
}

#[test]
fn wrong_arguments_name_the_field() {
    let host = TestHost::new();
    for (arguments, named) in [
        (json!({}), "words"),
        (json!({"words": ["a", 2]}), "words[1]"),
        (json!({"words": [], "width": 1}), "width"),
    ] {
        let error = host.call("join-words", arguments).unwrap_err();
        assert!(error.is_invalid_arguments() && error.message().contains(named), "{error}");
    }
    assert_eq!(host.call("absent", json!({})), Err(Error::not_found()));
}

#[test]
fn an_authors_schema_replaces_the_derived_one() {
    assert_eq!(parse(&info("lenient").input_schema), json!({"type": "object", "minProperties": 1}));
    let output = TestHost::new().call("lenient", json!({"type": "a", "other": 1}));
    assert_eq!(output.unwrap().text(), "typed");
}

#[test]
fn only_declared_errors_have_a_kind() {
    let host = TestHost::new();
    let declared = host.call("forecast", json!({"city": "", "unit": "metric"})).unwrap_err();
    let declared = declared.context("forecast");
    assert_eq!(
        (declared.kind(), declared.message()),
        (Some("UnknownCity"), "forecast: name a city")
    );

    let standard = host.call("number", json!({"text": "x"})).unwrap_err();
    assert_eq!((standard.kind(), standard.message()), (None, "invalid digit found in string"));
}
