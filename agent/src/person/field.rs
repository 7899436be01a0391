//! One field of an elicitation's form, as a prompt and a typed line.

use serde_json::{Value, json};

pub struct Field<'a> {
    pub name: &'a str,
    schema: &'a Value,
    required: bool,
}

pub fn yes_or_no(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "y" | "yes" | "true" => Some(true),
        "n" | "no" | "false" => Some(false),
        _ => None,
    }
}

impl<'a> Field<'a> {
    pub fn all(form: &'a Value) -> Vec<Self> {
        let required =
            |name| form["required"].as_array().is_some_and(|it| it.contains(&json!(name)));
        let properties = form["properties"].as_object().into_iter().flatten();
        properties.map(|(name, schema)| Self { name, schema, required: required(name) }).collect()
    }

    /// Each value that may be chosen, with its title if it has one.
    fn choices(&self) -> Vec<(&str, Option<&str>)> {
        let schema = self.schema.get("items").unwrap_or(self.schema);
        let listed = ["enum", "oneOf", "anyOf"].into_iter().find_map(|key| schema[key].as_array());
        let choices = listed.into_iter().flatten();
        choices
            .filter_map(|it| Some((it.get("const").unwrap_or(it).as_str()?, it["title"].as_str())))
            .collect()
    }

    /// What to type, if not any text.
    fn expected(&self) -> Option<String> {
        let choices = self.choices().into_iter().map(|(value, title)| match title {
            Some(title) => format!("{value} ({title})"),
            None => value.into(),
        });
        let choices = choices.collect::<Vec<_>>().join(", ");
        Some(match self.schema["type"].as_str()? {
            "array" => format!("any of {choices}, with commas"),
            "boolean" => "y or n".into(),
            "integer" => "a whole number".into(),
            "number" => "a number".into(),
            _ if !choices.is_empty() => format!("one of {choices}"),
            _ => self.schema["format"].as_str()?.into(),
        })
    }

    pub fn prompt(&self) -> String {
        let hints = [
            self.schema["description"].as_str().map(String::from),
            self.expected(),
            self.schema.get("default").map(|default| format!("default {default}")),
            (!self.required).then(|| "optional".into()),
        ];
        let hints = hints.into_iter().flatten().collect::<Vec<_>>().join("; ");
        let title = self.schema["title"].as_str().unwrap_or(self.name);
        if hints.is_empty() { format!("{title}: ") } else { format!("{title} [{hints}]: ") }
    }

    /// The value, if one was given, or what to tell the person.
    pub fn parse(&self, line: &str) -> Result<Option<Value>, String> {
        if line.is_empty() {
            let default = self.schema.get("default").cloned();
            let is_enough = default.is_some() || !self.required;
            return if is_enough { Ok(default) } else { Err("This one is needed.".into()) };
        }
        let choices = self.choices();
        let chosen = |text: &str| {
            (choices.is_empty() || choices.iter().any(|(value, _)| *value == text))
                .then(|| json!(text))
        };
        let value = match self.schema["type"].as_str().unwrap_or_default() {
            "array" => line.split(',').map(|text| chosen(text.trim())).collect(),
            "boolean" => yes_or_no(line).map(Value::from),
            "integer" => line.parse::<i64>().ok().map(Value::from),
            "number" => line.parse().ok().map(Value::Number),
            _ => chosen(line),
        };
        let value: Value =
            value.ok_or_else(|| format!("Expected {}.", self.expected().unwrap_or_default()))?;
        let (size, least, most, unit) = match &value {
            Value::String(text) => {
                (text.chars().count() as f64, "minLength", "maxLength", " characters")
            }
            Value::Array(items) => (items.len() as f64, "minItems", "maxItems", " choices"),
            other => (other.as_f64().unwrap_or_default(), "minimum", "maximum", ""),
        };
        match (self.schema[least].as_f64(), self.schema[most].as_f64()) {
            (Some(least), _) if size < least => Err(format!("Expected at least {least}{unit}.")),
            (_, Some(most)) if size > most => Err(format!("Expected at most {most}{unit}.")),
            _ => Ok(Some(value)),
        }
    }
}
