//! All that a component tells a model or asks of the host, laid flat to compare and to search.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use belljar_npm::Lock;
use belljar_schema::{Leaves, differences, leaves};
use belljar_telemetry::terminal::{inert, is_invisible};
use console::style;
use serde::Serialize;
use serde_json::{Value, json};

use crate::catalog::Inspection;

/// The fields of each item, such as `tool echo` or `import wasi:cli/environment@0.2.0`.
#[derive(Default)]
pub struct Surface(BTreeMap<String, Leaves>);

impl Surface {
    pub fn of(component: &Inspection) -> Self {
        let mut surface = Self::default();
        for name in &component.imports {
            surface.insert(format!("import {name}"), json!({}));
        }
        for (uri, listing) in &component.resources {
            surface.insert(format!("resource {uri}"), json!({"listing": listing}));
        }
        for tool in &component.tools {
            surface.insert(format!("tool {}", tool.name), json!(tool));
        }
        for prompt in &component.prompts {
            surface.insert(format!("prompt {}", prompt.name), json!(prompt));
        }
        if let Some(text) = &component.instructions {
            surface.insert("instructions".into(), json!({"text": text}));
        }
        surface
    }

    /// With an npm server's program and packages.
    pub fn with_packages(mut self, lock: &Lock) -> Self {
        self.insert(format!("program {} of {}", lock.bin, lock.package), json!({}));
        for (name, releases) in lock.releases() {
            let each = releases.iter().map(|it| (it.version.as_str(), it.integrity.as_str()));
            let (versions, hashes): (Vec<_>, Vec<_>) = each.unzip();
            let fields = json!({"version": versions.join(", "), "integrity": hashes.join(", ")});
            self.insert(format!("package {name}"), fields);
        }
        self
    }

    pub(super) fn insert(&mut self, item: String, definition: Value) {
        let mut fields = leaves(definition);
        // The item's own name is in its label.
        fields.retain(|field, _| !field.is_empty() && field != &["name"]);
        self.0.insert(item, fields);
    }

    pub fn changes_to(&self, new: &Self) -> Vec<Change> {
        let none = BTreeMap::new();
        let items: BTreeSet<_> = self.0.keys().chain(new.0.keys()).collect();
        let changes = items.into_iter().filter_map(|item| {
            let (kind, before, after) = match (self.0.get(item), new.0.get(item)) {
                (Some(before), Some(after)) if before != after => (Kind::Changed, before, after),
                (None, Some(after)) => (Kind::Added, &none, after),
                (Some(_), None) => (Kind::Removed, &none, &none),
                _ => return None,
            };
            let fields = differences(before, after).map(|it| FieldChange {
                field: it.path.join("."),
                before: it.before.cloned(),
                after: it.after.cloned(),
            });
            Some(Change { item: item.clone(), kind, fields: fields.collect() })
        });
        changes.collect()
    }

    /// Text that a model would read and a person would not see.
    pub fn hidden(&self) -> Vec<Hidden> {
        let mut found = Vec::new();
        for (item, fields) in &self.0 {
            found.extend(Hidden::among(item, "name".into(), item));
            for (field, value) in fields {
                let text = field.concat() + &strings(value);
                found.extend(Hidden::among(item, field.join("."), &text));
            }
        }
        found
    }
}

fn strings(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(strings).collect(),
        _ => String::new(),
    }
}

#[derive(Serialize)]
pub struct Change {
    item: String,
    kind: Kind,
    fields: Vec<FieldChange>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Added,
    Removed,
    Changed,
}

#[derive(Serialize)]
struct FieldChange {
    field: String,
    before: Option<Value>,
    after: Option<Value>,
}

/// Coloured for stderr, where the question that follows it is asked.
impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let line = |text: String| style(inert(&text).into_owned()).for_stderr();
        let heading = match self.kind {
            Kind::Added => line(format!("+ {}", self.item)).green(),
            Kind::Removed => line(format!("- {}", self.item)).red(),
            Kind::Changed => line(format!("~ {}", self.item)).yellow(),
        };
        write!(f, "{heading}")?;
        for FieldChange { field, before, after } in &self.fields {
            if let Some(value) = before {
                write!(f, "\n    {}", line(format!("- {field}: {value}")).red())?;
            }
            if let Some(value) = after {
                write!(f, "\n    {}", line(format!("+ {field}: {value}")).green())?;
            }
        }
        Ok(())
    }
}

#[derive(Serialize)]
pub struct Hidden {
    item: String,
    field: String,
    /// Such as `U+200B`, each once.
    characters: Vec<String>,
}

impl Hidden {
    fn among(item: &str, field: String, text: &str) -> Option<Self> {
        let unseen: BTreeSet<_> =
            text.lines().flat_map(str::chars).filter(|&c| c != '\t' && is_invisible(c)).collect();
        let characters: Vec<_> = unseen.iter().map(|&c| format!("U+{:04X}", c as u32)).collect();
        (!characters.is_empty()).then(|| Self { item: item.into(), field, characters })
    }
}

impl fmt::Display for Hidden {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} has invisible characters in its {}, which a model will read: {}",
            inert(&self.item),
            inert(&self.field),
            self.characters.join(" ")
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn surface(definition: Value) -> Surface {
        let mut surface = Surface::default();
        surface.insert("tool t".into(), definition);
        surface
    }

    #[test]
    fn key_order_is_no_change_but_a_moved_key_is() {
        let old = surface(json!({"a": {"b": 1}, "c": 2}));
        assert!(old.changes_to(&surface(json!({"c": 2, "a": {"b": 1}}))).is_empty());
        assert_eq!(old.changes_to(&surface(json!({"a.b": 1, "c": 2})))[0].fields.len(), 2);
    }

    #[test]
    fn hidden_text_is_found_in_keys_and_lists_but_not_in_layout() {
        let definition = json!({"a": "x\r\n\ty", "b\u{200b}": {}, "c": [{"enum": ["\u{e0041}"]}]});
        let found = surface(definition).hidden();
        let found: Vec<_> = found.iter().map(|it| (&*it.field, &*it.characters[0])).collect();
        assert_eq!(found, [("b\u{200b}", "U+200B"), ("c.0.enum", "U+E0041")]);
    }
}
