//! A description's operations, as tools.

mod body;
mod keywords;
mod merge;
mod names;
mod parameters;
mod path;
mod schema;
mod security;
mod site;
mod tool;

use std::collections::HashSet;

pub use self::security::Credential;
use self::site::Site;
use crate::clipped;
use crate::document::{Document, Node};
use crate::operation::Operation;

const METHODS: [&str; 8] = ["get", "head", "options", "post", "put", "patch", "delete", "trace"];
/// As many tools as a host serves in all.
const MAX_OPERATIONS: usize = 10_000;
/// What the schemas of one API aim to stay under, together and each.
const SCHEMA_BYTES: usize = 12 << 20;
const SCHEMA_BYTES_EACH: usize = 32 << 10;
/// What the tools of one API may take, when even their least detail is over that aim.
const MAX_TOOL_BYTES: usize = 40 << 20;

pub struct Api {
    pub title: String,
    /// Where it says that it is served. Only a hint for the operator: it grants nothing.
    pub server: Option<String>,
    /// The ways to authenticate that it names.
    pub credentials: Vec<Credential>,
    pub operations: Vec<Operation>,
    pub skipped: Vec<Skipped>,
}

/// An operation that cannot work.
pub struct Skipped {
    pub name: String,
    pub reason: String,
}

impl Api {
    /// Reads OpenAPI 3 or Swagger 2, in JSON or YAML.
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        let document = Document::read(bytes)?;
        let root = &document.root;
        check_version(root)?;
        let credentials = security::credentials(&document);
        let (sites, mut skipped) = sites(&document)?;
        let room = (SCHEMA_BYTES / sites.len().max(1)).min(SCHEMA_BYTES_EACH);
        let (mut operations, mut kept) = (Vec::with_capacity(sites.len()), 0);
        for (site, name) in sites.iter().zip(names::for_operations(&sites)) {
            match site.operation(&name, &credentials, room) {
                Ok((operation, bytes)) => {
                    operations.push(operation);
                    kept += bytes;
                }
                Err(reason) => skipped.push(Skipped { name, reason }),
            }
            if document.is_exhausted() || kept > MAX_TOOL_BYTES {
                return Err(too_much());
            }
        }
        let title = clipped(root["info"]["title"].prose().unwrap_or_default(), 200);
        Ok(Self { title, server: server(root), credentials, operations, skipped })
    }
}

fn too_much() -> String {
    "with its references written out it is too large to load; split it".into()
}

fn check_version(root: &Node) -> Result<(), String> {
    let stated = [&root["openapi"], &root["swagger"]].into_iter().find(|it| it.is_given());
    let version = stated.and_then(Node::scalar).ok_or(
        "it is not an OpenAPI description: it has neither `openapi` nor `swagger` at the top",
    )?;
    let version = version.to_string();
    match version.trim_matches('"').split('.').next() {
        Some("2" | "3") => Ok(()),
        _ => Err(format!(
            "it is of version {}; convert it to OpenAPI 3 or Swagger 2",
            clipped(&version, 20)
        )),
    }
}

fn sites(document: &Document) -> Result<(Vec<Site<'_>>, Vec<Skipped>), String> {
    let (mut sites, mut skipped, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    let paths = document.root["paths"].members();
    for (path, item) in paths.filter(|(path, _)| !path.starts_with("x-") && seen.insert(*path)) {
        match document.follow(item) {
            Ok(item) => {
                let methods = METHODS.into_iter().filter(|method| item[method].is_object());
                sites.extend(methods.map(|method| Site { document, path, method, item }));
            }
            Err(reason) => skipped.push(Skipped { name: clipped(path, 200), reason }),
        }
        if sites.len() + skipped.len() > MAX_OPERATIONS {
            return Err(format!("it is over the limit of {MAX_OPERATIONS} operations; split it"));
        }
        if document.is_exhausted() {
            return Err(too_much());
        }
    }
    if sites.is_empty() && skipped.is_empty() {
        return Err("it describes no operations under `paths`".into());
    }
    Ok((sites, skipped))
}

fn server(root: &Node) -> Option<String> {
    if let Some(server) = root["servers"].items().first() {
        let defaults = server["variables"].members().take(16);
        return Some(defaults.fold(clipped(server["url"].prose()?, 400), |url, (name, it)| {
            let value = clipped(it["default"].text().unwrap_or_default(), 100);
            url.replacen(&format!("{{{name}}}"), &value, 1)
        }));
    }
    let scheme = root["schemes"].items().first().and_then(Node::text).unwrap_or("https");
    let origin = root["host"].prose().map(|host| format!("{scheme}://{host}"));
    let url = origin.unwrap_or_default() + root["basePath"].prose().unwrap_or_default();
    (!url.is_empty()).then(|| clipped(&url, 400))
}
