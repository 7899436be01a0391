//! Names for tools and arguments that clients take, and that stay when the description grows.

use std::collections::{HashMap, HashSet};

use belljar_schema::MAX_NAME_LENGTH;
use heck::ToSnakeCase;

use super::parameters::Declared;
use super::site::{Site, short};
use crate::clipped;
use crate::operation::{BODY, Place, SELECT};

/// The `operationId`; without a unique one, the method and path; and failing that, with a checksum.
pub fn for_operations(sites: &[Site]) -> Vec<String> {
    let route = |site: &Site| format!("{} {}", site.method, clipped(site.path, 2000));
    let by_route = |site: &Site| snake(&route(site).replace('{', " by "));
    let by_checksum =
        |site: &Site| format!("{}_{:08x}", by_route(site), crc32fast::hash(route(site).as_bytes()));
    let by_id = |site: &Site| snake(short(&site.node()["operationId"]).unwrap_or_default());
    let mut names: Vec<String> = sites.iter().map(by_id).collect();
    let fallbacks: [&dyn Fn(&Site) -> String; 2] = [&by_route, &by_checksum];
    for fallback in fallbacks {
        let mut uses = HashMap::<String, usize>::new();
        names.iter().for_each(|name| *uses.entry(name.clone()).or_default() += 1);
        for (name, site) in names.iter_mut().zip(sites) {
            if name.is_empty() || uses[name] > 1 {
                *name = fallback(site);
            }
        }
    }
    names
}

fn snake(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric(), " ").to_snake_case()
}

/// A parameter keeps its name if it can. One that clashes has its place added, as in `id_query`.
pub fn for_arguments(parameters: &[Declared], has_body: bool) -> Vec<String> {
    let own = [SELECT].into_iter().chain(has_body.then_some(BODY));
    let mut taken: HashSet<String> = own.map(String::from).collect();
    let mut names = vec![String::new(); parameters.len()];
    for (name, parameter) in names.iter_mut().zip(parameters) {
        let fits = parameter.name.len() <= MAX_NAME_LENGTH && parameter.name.chars().all(allowed);
        if fits && taken.insert(parameter.name.into()) {
            *name = parameter.name.into();
        }
    }
    for (name, parameter) in names.iter_mut().zip(parameters).filter(|(name, _)| name.is_empty()) {
        let words = parameter.name.split(|c| !allowed(c)).filter(|word| !word.is_empty());
        let mut plain = words.collect::<Vec<_>>().join("_");
        plain.truncate(MAX_NAME_LENGTH - "_header_1000".len());
        let place = match parameter.place {
            Place::Path => "path",
            Place::Query => "query",
            Place::Header => "header",
            Place::Cookie => "cookie",
        };
        let placed = format!("{plain}_{place}");
        let numbered = (taken.len()..).map(|number| format!("{placed}_{number}"));
        let mut choices = [plain, placed.clone()].into_iter().chain(numbered);
        *name = choices.find(|it| !it.is_empty() && taken.insert(it.clone())).unwrap_or_default();
    }
    names
}

fn allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.-".contains(c)
}
