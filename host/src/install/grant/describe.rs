//! A draft's grants in words. A difference of the files could show a secret.

use toml_edit::{Item, Table, TableLike};

use super::http::methods;
use super::{Draft, strings};
use crate::sandbox::StoreGrant;

impl Draft<'_> {
    /// A line for each grant, with nothing expanded.
    pub fn describe(&self) -> Vec<String> {
        let tables = |key| {
            let item = self.document.get(key).cloned().unwrap_or_default();
            item.into_array_of_tables().unwrap_or_default().into_iter()
        };
        let env = self.document.get("env").and_then(Item::as_table_like);
        let asks = self.document.get("ask").map(strings).unwrap_or_default();
        (tables("http").map(|table| rule(&table)))
            .chain(tables("mount").map(|table| mount(&table)))
            .chain(self.document.get("store").map(store))
            .chain(env.into_iter().flat_map(TableLike::iter).map(variable))
            .chain(asks.into_iter().map(|kind| format!("ask {kind}")))
            .collect()
    }
}

fn text<'a>(table: &'a Table, key: &str) -> &'a str {
    table.get(key).and_then(Item::as_str).unwrap_or_default()
}

fn is_on(table: &Table, key: &str) -> bool {
    table.get(key).is_some_and(|value| value.as_bool() != Some(false))
}

pub(super) fn rule(table: &Table) -> String {
    let mut line = format!("http {} {}", methods(table).join(","), text(table, "allow"));
    let flags = [
        ("private", ", private addresses"),
        ("approve", ", with approval"),
        ("reads", ", as reads"),
        ("oauth", ", adds an OAuth token"),
    ];
    line.extend(flags.into_iter().filter(|(key, _)| is_on(table, key)).map(|(_, words)| words));
    let headers = table.get("headers").and_then(Item::as_table_like);
    line.extend(headers.into_iter().flat_map(TableLike::iter).map(|it| format!(", adds {}", it.0)));
    line
}

fn mount(table: &Table) -> String {
    let access = if is_on(table, "write") { "read-write" } else { "read-only" };
    format!("mount {} at {} ({access})", text(table, "host"), text(table, "guest"))
}

fn store(item: &Item) -> String {
    let size = item.get("size").and_then(Item::as_str);
    format!("store {}", size.map_or_else(|| StoreGrant::default().size.to_string(), String::from))
}

fn variable((name, item): (&str, &Item)) -> String {
    let shown = |item: &Item| item.as_str().map_or_else(|| item.to_string(), String::from);
    match (item.get("secret"), item.get("send_to")) {
        (Some(_), Some(place)) => format!("env {name}=[secret], sent only to {}", shown(place)),
        (Some(_), None) => format!("env {name}=[secret], which the tool holds"),
        (None, _) => format!("env {name}={}", shown(item.get("value").unwrap_or(item))),
    }
}
