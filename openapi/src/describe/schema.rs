//! A description's schemas as JSON Schema with no references, which every client takes.
//!
//! What is left out, for size or because clients refuse it, only ever lets more values through.
//! The API has the last word on those.

use std::ptr;

use serde_json::{Map, Value};

use super::keywords;
use super::merge::merge;
use crate::clipped;
use crate::document::{Document, Node};

pub type Object = Map<String, Value>;

/// How many levels of an argument have a schema, and how many have a description.
#[derive(Clone, Copy)]
pub struct Detail {
    levels: usize,
    described: usize,
}

/// Tried in turn, until a tool's schema fits.
pub const DETAILS: [Detail; 7] = [
    Detail { levels: 12, described: 12 },
    Detail { levels: 12, described: 2 },
    Detail { levels: 7, described: 2 },
    Detail { levels: 4, described: 2 },
    Detail { levels: 2, described: 2 },
    Detail { levels: 2, described: 1 },
    Detail { levels: 0, described: 0 },
];
const MAX_DESCRIPTION: usize = 1000;
/// Schemas within one another, counting those of `allOf` and `$ref`.
const MAX_NESTING: usize = 64;
const BYTES_PER_SCHEMA: usize = 24;

pub struct TooLarge;

pub struct Writer<'a> {
    document: &'a Document,
    detail: Detail,
    room: usize,
    /// About the size of what has been written.
    pub spent: usize,
    /// The schemas that are being written, to notice one that contains itself.
    open: Vec<*const Node>,
}

impl<'a> Writer<'a> {
    pub fn new(document: &'a Document, detail: Detail, room: usize) -> Self {
        Self { document, detail, room, spent: 0, open: Vec::new() }
    }

    pub fn spend(&mut self, bytes: usize) -> Result<(), TooLarge> {
        self.spent += bytes;
        self.document.spend(bytes.min(self.room));
        if self.spent > self.room || self.document.is_exhausted() { Err(TooLarge) } else { Ok(()) }
    }

    pub fn argument(&mut self, node: &Node, description: Option<&str>) -> Result<Object, TooLarge> {
        let mut schema = self.whole(node, 0)?;
        schema.shift_remove("readOnly");
        if let Some(description) = description.filter(|_| self.detail.described > 0) {
            // A schema's own description may say more, and has its pattern.
            let own = schema.get("description").and_then(Value::as_str).unwrap_or_default();
            let description = clipped(description, MAX_DESCRIPTION);
            if !own.starts_with(&description) {
                self.spend(description.len())?;
                let both = format!("{description} {own}");
                schema.insert("description".into(), both.trim_end().into());
            }
        }
        Ok(schema)
    }

    fn whole(&mut self, node: &Node, level: usize) -> Result<Object, TooLarge> {
        let mut schema = self.part(node, level)?;
        keywords::settle(&mut schema);
        Ok(schema)
    }

    /// A schema that may yet be merged with others.
    fn part(&mut self, node: &Node, level: usize) -> Result<Object, TooLarge> {
        self.spend(BYTES_PER_SCHEMA)?;
        let mut schema = keywords::of_any_value(node);
        if node["readOnly"].is_true() && level > 0 {
            schema.insert("readOnly".into(), true.into());
            return Ok(schema);
        }
        if level < self.detail.described {
            let about = node["description"].prose().map(|it| clipped(it, MAX_DESCRIPTION));
            // Dialects of regular expressions differ, and a client may refuse a tool for one.
            let pattern = node["pattern"].prose().filter(|it| it.len() <= MAX_DESCRIPTION);
            let parts = about.into_iter().chain(pattern.map(|it| format!("Pattern: {it}")));
            if let Some(text) = parts.reduce(|about, pattern| format!("{about} {pattern}")) {
                self.spend(text.len())?;
                schema.insert("description".into(), text.into());
            }
        }
        if self.open.len() >= MAX_NESTING || self.open.contains(&ptr::from_ref(node)) {
            return Ok(schema);
        }
        self.open.push(node);
        if level <= self.detail.levels && self.detail.levels > 0 {
            let bytes = keywords::add_rules(node, &mut schema, self.room);
            self.spend(bytes)?;
        }
        if level < self.detail.levels {
            self.add_members(node, &mut schema, level + 1)?;
            self.add_choices(node, &mut schema, level)?;
        }
        // One that leads out of the description, or nowhere, stands for any value.
        let target = node["$ref"].text().and_then(|it| self.document.find(it).ok());
        for other in target.into_iter().chain(node["allOf"].items()) {
            merge(&mut schema, self.part(other, level)?);
        }
        self.open.pop();
        Ok(schema)
    }

    fn add_members(
        &mut self,
        node: &Node,
        schema: &mut Object,
        level: usize,
    ) -> Result<(), TooLarge> {
        let mut properties = Object::new();
        let mut required: Vec<Value> = Vec::new();
        for name in node["required"].items() {
            self.spend(name.text().map_or(0, str::len) + 3)?;
            required.extend(name.text().map(Value::from));
        }
        for (name, property) in node["properties"].members() {
            self.spend(name.len())?;
            properties.insert(name.into(), self.whole(property, level)?.into());
            required.extend(property["required"].is_true().then(|| name.into()));
        }
        if !properties.is_empty() {
            schema.insert("properties".into(), properties.into());
        }
        if !required.is_empty() {
            schema.insert("required".into(), required.into());
        }
        let others = &node["additionalProperties"];
        if others.is_object() && !node["patternProperties"].is_given() {
            schema.insert("additionalProperties".into(), self.whole(others, level)?.into());
        } else if others.flag() == Some(false) && !node["patternProperties"].is_given() {
            schema.insert("additionalProperties".into(), false.into());
        }
        let positions = node["prefixItems"].items();
        if !positions.is_empty() {
            let written = positions.iter().map(|it| self.whole(it, level).map(Value::from));
            schema.insert("prefixItems".into(), written.collect::<Result<_, _>>()?);
        }
        if node["items"].is_object() {
            schema.insert("items".into(), self.whole(&node["items"], level)?.into());
        }
        Ok(())
    }

    /// `oneOf` becomes `anyOf`: real choices overlap, and would refuse what the API takes.
    fn add_choices(
        &mut self,
        node: &Node,
        schema: &mut Object,
        level: usize,
    ) -> Result<(), TooLarge> {
        let lists = [node["oneOf"].items(), node["anyOf"].items()];
        if let Some(choices) = lists.into_iter().find(|list| !list.is_empty()) {
            let written = choices.iter().map(|it| self.whole(it, level + 1).map(Value::from));
            schema.insert("anyOf".into(), written.collect::<Result<_, _>>()?);
        }
        Ok(())
    }
}
