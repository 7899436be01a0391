//! The person at the terminal, as the client of `belljar call`.

use std::io::{IsTerminal, Write, stderr, stdin};

use belljar_telemetry::terminal::{inert, inert_lines, notice};
use serde_json::{Map, Value, json};

use super::output::confirm;
use crate::invoke::Client;
use crate::sandbox::{Ask, Notice, Question};

pub struct Terminal;

impl Client for Terminal {
    fn can_answer(&self) -> Vec<Ask> {
        Vec::from_iter(stdin().is_terminal().then_some(Ask::Elicitation))
    }

    fn answers_in_next_request(&self) -> bool {
        false
    }

    async fn answer(&self, question: &Question) -> Result<Value, String> {
        let form = json!(question.request)["params"].take();
        let asking = tokio::task::spawn_blocking(move || fill_in(&form));
        asking.await.map_err(|it| it.to_string())?.map_err(|error| format!("failed: {error}"))
    }

    async fn hear(&self, component: &str, said: Notice) {
        match said {
            Notice::Progress { message: Some(message), .. } | Notice::Log { message, .. } => {
                notice(format!("[{component}] {message}"));
            }
            _ => {}
        }
    }
}

fn fill_in(form: &Value) -> anyhow::Result<Value> {
    for text in [&form["message"], &form["url"]].into_iter().filter_map(Value::as_str) {
        writeln!(stderr(), "{}", inert_lines(text))?;
    }
    let schema = &form["requestedSchema"];
    let fields = schema["properties"].as_object().filter(|fields| !fields.is_empty());
    let Some(fields) = fields else {
        let accepted = confirm("Go ahead?")?;
        return Ok(if accepted {
            json!({"action": "accept", "content": {}})
        } else {
            json!({"action": "decline"})
        });
    };
    let mut content = Map::new();
    for (name, field) in fields {
        let required = schema["required"].as_array().is_some_and(|it| it.contains(&json!(name)));
        match read_field(name, field, required)? {
            None => return Ok(json!({"action": "cancel"})),
            Some(Value::Null) => {}
            Some(value) => drop(content.insert(name.clone(), value)),
        }
    }
    Ok(json!({"action": "accept", "content": content}))
}

/// Null for a field that is left out, and None at the end of input.
fn read_field(name: &str, field: &Value, required: bool) -> anyhow::Result<Option<Value>> {
    let choices = choices(field);
    let kind = field["type"].as_str().unwrap_or("string");
    let hint = if choices.is_empty() { kind.into() } else { choices.join(", ") };
    let default = field.get("default").map(|it| format!(" [{it}]")).unwrap_or_default();
    let label = field["title"].as_str().unwrap_or(name);
    loop {
        write!(stderr(), "{}: ", inert(&format!("{label} ({hint}){default}")))?;
        let Some(line) = stdin().lines().next().transpose()? else { return Ok(None) };
        let (typed, is_choice) =
            (line.trim(), |it: &str| choices.is_empty() || choices.contains(&it));
        let value = match kind {
            _ if typed.is_empty() => {
                field.get("default").cloned().or((!required).then_some(Value::Null))
            }
            "integer" => typed.parse::<i64>().ok().map(Value::from),
            "number" => typed.parse().ok().map(Value::Number),
            "boolean" => match &*typed.to_lowercase() {
                "y" | "yes" | "true" => Some(true.into()),
                "n" | "no" | "false" => Some(false.into()),
                _ => None,
            },
            "array" => {
                typed.split(',').map(str::trim).map(|it| is_choice(it).then_some(it)).collect()
            }
            _ => is_choice(typed).then(|| typed.into()),
        };
        if value.is_some() {
            return Ok(value);
        }
    }
}

/// The values that a field, or each of its items, may take. None means any.
fn choices(field: &Value) -> Vec<&str> {
    let field = field.get("items").unwrap_or(field);
    let listed = ["enum", "oneOf", "anyOf"].into_iter().filter_map(|key| field[key].as_array());
    listed.flatten().filter_map(|choice| choice.get("const").unwrap_or(choice).as_str()).collect()
}
