//! Ranks the Markdown files of a read-only mount with BM25.

mod files;
mod page;
mod rank;
mod search;
#[cfg(test)]
mod tests;
mod whole;
mod words;

use std::path::Path;

use belljar_sdk::{Error, Result, Value};

use search::Found;

const MOUNT: &str = "/runbooks";
const DEFAULT_LIMIT: u8 = 3;

/// Searches the runbooks by keywords. Returns the best titles, paths and passages.
/// Give `path` in place of `query` to read a whole page.
#[belljar_sdk::tool(title = "Search runbooks", read_only, open_world = false)]
fn search_runbooks(
    /// Keywords, such as "checkout latency".
    #[schemars(length(min = 1, max = 1000))]
    query: Option<&str>,
    /// How many results. Default: 3.
    #[schemars(range(min = 1, max = 20))]
    limit: Option<u8>,
    /// A result's path, to read that page.
    #[schemars(length(min = 1, max = 1000))]
    path: Option<&str>,
    /// With `path`: the `next_offset` of a long page.
    offset: Option<u32>,
) -> Result<Found> {
    let root = Path::new(MOUNT);
    match (path, query) {
        (Some(path), _) => {
            root.read_dir().map_err(unmounted)?;
            let page = whole::read(root, path, offset.unwrap_or(0) as usize)?;
            Ok(Found { page: Some(page), matched: 1, searched: 1, ..Found::default() })
        }
        (None, Some(query)) => search_in(root, query, limit.unwrap_or(DEFAULT_LIMIT).into()),
        (None, None) => {
            Err(Error::invalid_arguments("query: missing; give keywords, or a `path` to read"))
        }
    }
}

fn unmounted(error: std::io::Error) -> Error {
    let remedy = format!("give this tool's manifest a [[mount]] with guest = \"{MOUNT}\"");
    Error::new("Misconfigured", format!("cannot list the runbooks: {error}; {remedy}"))
}

fn search_in(root: &Path, query: &str, limit: usize) -> Result<Found> {
    let terms = words::query_terms(query);
    if terms.is_empty() {
        return Err(Error::invalid_arguments("query: expected at least one word"));
    }
    let span = belljar_sdk::span("rank runbooks");
    span.set("runbooks.query", Value::content(query));
    let outcome = search::search(root, &terms, limit).map_err(unmounted);
    match &outcome {
        Ok(found) => {
            span.set("runbooks.searched", found.searched).set("runbooks.matched", found.matched)
        }
        Err(error) => span.fail(error),
    };
    outcome
}
