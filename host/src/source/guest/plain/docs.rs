//! WIT doc comments, from `package-docs` sections.
//!
//! The standard decoder checks a section against the component's WIT, and refuses published
//! components whose section names a world that is not there. This takes whatever it can read.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wasmparser::{Parser, Payload};
use wasmtime::component::{Component, Type};

use super::exports;

const SECTION_NAME: &str = "package-docs";
/// Parsed JSON takes many times the memory of its text.
const MAX_SECTIONS_BYTES: usize = 4 << 20;
const MAX_COMMENT_BYTES: usize = 8 << 10;
/// Stands for the world itself among interface names.
const ROOT: &str = "";

/// A component's doc comments, by bare interface name.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Docs(BTreeMap<String, Scope>);

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
struct Scope {
    functions: Comments,
    /// The comments on each named type's fields or cases.
    types: BTreeMap<String, Comments>,
}

pub type Comments = BTreeMap<String, String>;

impl Docs {
    /// Reads every section, wherever nested. What cannot be read is left out.
    pub fn read(component_bytes: &[u8]) -> Self {
        let mut docs = Self::default();
        let mut budget = MAX_SECTIONS_BYTES;
        for section in sections(component_bytes) {
            let Some(left) = budget.checked_sub(section.len()) else { continue };
            budget = left;
            // The first byte is a version. Each version so far extends the one before.
            if let Some(Ok(package)) = section.get(1..).map(serde_json::from_slice) {
                docs.add_package(&package);
            }
        }
        docs
    }

    pub(super) fn function(&self, interface: Option<&str>, name: &str) -> Option<String> {
        self.0.get(interface.unwrap_or(ROOT))?.functions.get(name).cloned()
    }

    /// The first comment on a name stays, so exports are read before what may be imports.
    fn add_package(&mut self, package: &Value) {
        for (_, world) in entries(package, &["worlds"]) {
            self.add_scope(ROOT, world);
            for (name, interface) in entries(world, &["interface_exports", "interfaces"]) {
                self.add_scope(name, interface);
            }
        }
        for (name, interface) in entries(package, &["interfaces"]) {
            self.add_scope(name, interface);
        }
    }

    fn add_scope(&mut self, name: &str, source: &Value) {
        let scope = self.0.entry(name.to_owned()).or_default();
        add_comments(&mut scope.functions, entries(source, &["func_exports", "funcs"]));
        for (name, ty) in entries(source, &["types"]) {
            add_comments(scope.types.entry(name.clone()).or_default(), entries(ty, &["items"]));
        }
    }
}

/// The sections' contents, outermost first: a composed component's parts may reuse its names.
fn sections(bytes: &[u8]) -> Vec<&[u8]> {
    let mut found = Vec::new();
    let mut depth = 0;
    for payload in Parser::new(0).parse_all(bytes).map_while(Result::ok) {
        match payload {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::CustomSection(section) if section.name() == SECTION_NAME => {
                found.push((depth, section.data()));
            }
            _ => {}
        }
    }
    found.sort_by_key(|&(depth, _)| depth);
    found.into_iter().map(|(_, data)| data).collect()
}

fn entries<'a>(
    parent: &'a Value,
    keys: &'a [&str],
) -> impl Iterator<Item = (&'a String, &'a Value)> {
    keys.iter().filter_map(|key| parent.get(key)?.as_object()).flatten()
}

fn add_comments<'a>(comments: &mut Comments, items: impl Iterator<Item = (&'a String, &'a Value)>) {
    for (name, item) in items {
        let text = item.get("docs").unwrap_or(item).as_str().unwrap_or_default().trim();
        if !text.is_empty() {
            let text = &text[..text.floor_char_boundary(MAX_COMMENT_BYTES)];
            comments.entry(name.clone()).or_insert_with(|| text.to_owned());
        }
    }
}

/// Finds the comments on a type's members. Types in a signature have lost their names, so they
/// are known by their members' names; where two documented types share those, neither is used.
pub struct Glossary<'a>(HashMap<BTreeSet<String>, Option<&'a Comments>>);

impl<'a> Glossary<'a> {
    pub fn new(component: &Component, docs: &'a Docs) -> Self {
        let mut known = HashMap::new();
        let mut add = |members: BTreeSet<String>, comments: &'a Comments| {
            known.entry(members).or_insert(Some(comments)).take_if(|earlier| *earlier != comments);
        };
        exports::named_types(component, |interface, name, ty| {
            if let Some(comments) = docs.0.get(interface).and_then(|scope| scope.types.get(name)) {
                add(member_names(&ty), comments);
            }
        });
        // The runtime keeps no trace of a world's own types, so those need every member documented.
        for comments in docs.0.get(ROOT).into_iter().flat_map(|world| world.types.values()) {
            add(comments.keys().cloned().collect(), comments);
        }
        Self(known)
    }

    pub fn comments(&self, ty: &Type) -> Option<&'a Comments> {
        if self.0.is_empty() {
            return None;
        }
        *self.0.get(&member_names(ty))?
    }
}

fn member_names(ty: &Type) -> BTreeSet<String> {
    match ty {
        Type::Record(record) => record.fields().map(|field| field.name.to_owned()).collect(),
        Type::Variant(variant) => variant.cases().map(|case| case.name.to_owned()).collect(),
        Type::Enum(cases) => cases.names().map(str::to_owned).collect(),
        Type::Flags(flags) => flags.names().map(str::to_owned).collect(),
        _ => BTreeSet::new(),
    }
}
