//! Finds the functions and named types of a component.

use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, ComponentExportIndex, Type};

/// Entry points for other hosts, which a toolchain may add unasked.
const ENTRY_POINTS: [&str; 3] = ["wasi:cli/run", "wasi:http/incoming-handler", "wasi:http/handler"];

pub struct Export {
    pub interface: Option<String>,
    pub name: String,
    pub ty: ComponentFunc,
    pub index: ComponentExportIndex,
}

impl Export {
    pub fn qualified_name(&self) -> String {
        match &self.interface {
            Some(interface) => format!("{interface}.{}", self.name),
            None => self.name.clone(),
        }
    }
}

/// Every function that the component's author exported, at the root or in an interface.
pub fn functions(component: &Component) -> Vec<Export> {
    let ty = component.component_type();
    let roots = ty.exports(component.engine()).map(|(name, export)| (name, export.ty));
    let mut functions = Vec::new();
    visit(component, roots, &mut |interface, name, item| {
        let ComponentItem::ComponentFunc(ty) = item else { return };
        if is_helper(interface, name) {
            return;
        }
        let parent = interface.and_then(|interface| component.get_export_index(None, interface));
        if let Some(index) = component.get_export_index(parent.as_ref(), name) {
            let interface = interface.map(|interface| bare(interface).to_owned());
            functions.push(Export { interface, name: name.to_owned(), ty, index });
        }
    });
    functions
}

/// Calls `each` with the bare interface name, the name and the type of each interface's types.
pub fn named_types(component: &Component, mut each: impl FnMut(&str, &str, Type)) {
    let (ty, engine) = (component.component_type(), component.engine());
    // An interface whose types an export only uses is an import.
    let roots = ty.exports(engine).chain(ty.imports(engine)).map(|(name, item)| (name, item.ty));
    visit(component, roots, &mut |interface, name, item| {
        if let (Some(interface), ComponentItem::Type(ty)) = (interface, item) {
            each(bare(interface), name, ty);
        }
    });
}

fn visit<'a>(
    component: &Component,
    roots: impl Iterator<Item = (&'a str, ComponentItem)>,
    each: &mut dyn FnMut(Option<&str>, &str, ComponentItem),
) {
    for (name, item) in roots {
        match item {
            ComponentItem::ComponentInstance(instance) => {
                for (member, export) in instance.exports(component.engine()) {
                    each(Some(name), member, export.ty);
                }
            }
            item => each(None, name, item),
        }
    }
}

fn is_helper(interface: Option<&str>, function: &str) -> bool {
    match interface.map(unversioned) {
        None => function.starts_with("wizer-") || function.starts_with("cabi-"),
        // componentize-py runs this once, while it builds the component.
        Some("exports") => function == "init",
        Some(name) => name.starts_with("belljar:tool/") || ENTRY_POINTS.contains(&name),
    }
}

fn unversioned(interface: &str) -> &str {
    interface.split_once('@').map_or(interface, |(name, _)| name)
}

/// `files` for `acme:storage/files@1.0.0`.
fn bare(interface: &str) -> &str {
    let name = unversioned(interface);
    name.rsplit_once('/').map_or(name, |(_, name)| name)
}
