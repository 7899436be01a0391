//! MCP allows names and schemas that model APIs refuse, and one refusal fails the whole request.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use crate::conversation::{DELEGATE, ToolSpec};

const MAX_NAME: usize = 64;
const REFUSED_AT_ROOT: [&str; 5] = ["oneOf", "anyOf", "allOf", "not", "enum"];

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

/// A distinct name for each (server, tool). Tools that share a name gain their server's.
pub fn names(tools: &[(&str, &str)]) -> Vec<String> {
    let mut servers_of = HashMap::<_, HashSet<_>>::new();
    for &(server, tool) in tools {
        servers_of.entry(tool).or_default().insert(server);
    }
    let mut taken = HashSet::from([String::new(), DELEGATE.to_owned()]);
    let name = |&(server, tool): &(&str, &str)| {
        let shared = servers_of[tool].len() > 1;
        let wanted = if shared { format!("{server}_{tool}") } else { tool.to_owned() };
        let plain = wanted.replace(|c| !is_plain(c), "_");
        let mut suffix = String::new();
        for number in 2.. {
            if taken.insert(fitted(&plain, &suffix)) {
                break;
            }
            suffix = format!("_{number}");
        }
        fitted(&plain, &suffix)
    };
    tools.iter().map(name).collect()
}

fn fitted(plain: &str, suffix: &str) -> String {
    format!("{}{suffix}", &plain[..plain.len().min(MAX_NAME - suffix.len())])
}

/// What the APIs would refuse is mended, or else moves from the schema to the description, where
/// the model still reads it.
pub fn spec(name: String, description: Option<&str>, schema: &Map<String, Value>) -> ToolSpec {
    let mut schema = schema.clone();
    let mut moved: Map<_, _> =
        REFUSED_AT_ROOT.into_iter().filter_map(|key| schema.shift_remove_entry(key)).collect();
    let properties = schema.get("properties").and_then(Value::as_object).cloned();
    let (plain, odd): (Map<_, _>, Map<_, _>) =
        properties.into_iter().flatten().partition(|(key, _)| {
            (1..=MAX_NAME).contains(&key.len()) && key.chars().all(|c| is_plain(c) || c == '.')
        });
    if !odd.is_empty() {
        moved.insert("properties".into(), odd.into());
        schema.shift_remove("additionalProperties");
    }
    schema.insert("type".into(), json!("object"));
    schema.insert("properties".into(), plain.into());
    let schema = belljar_schema::mend_for_clients(schema.clone().into()).unwrap_or_else(|_| {
        moved.extend(schema);
        Map::from_iter([("type".into(), json!("object")), ("properties".into(), json!({}))])
    });
    let mut description = description.unwrap_or_default().to_owned();
    if !moved.is_empty() {
        description +=
            &format!("\nThe arguments must also fit this schema: {}", Value::from(moved));
    }
    ToolSpec { name, description, schema }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_plain_short_and_distinct() {
        let long = "é".repeat(70);
        let tools = [("a", "x"), ("b", "x"), ("a", "f.g"), ("a", "f_g"), ("a", "delegate")];
        assert_eq!(names(&tools), ["a_x", "b_x", "f_g", "f_g_2", "delegate_2"]);
        assert_eq!(names(&[("a", &long), ("a", &long)]), ["_".repeat(64), "_".repeat(63) + "2"]);
    }

    #[test]
    fn refused_keywords_move_to_the_description() {
        let schema = json!({"oneOf": [{"required": ["a"]}], "properties": {"a": {}, "$top": {}}});
        let spec = spec("t".into(), Some("Does."), schema.as_object().unwrap());
        assert_eq!(Value::from(spec.schema), json!({"type": "object", "properties": {"a": {}}}));
        assert!(
            spec.description
                .ends_with(r#"{"oneOf":[{"required":["a"]}],"properties":{"$top":{}}}"#)
        );
    }
}
