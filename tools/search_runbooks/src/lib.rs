//! Ranks the Markdown files of a read-only mount with BM25.

mod files;
mod page;
mod rank;
mod search;
#[cfg(test)]
mod tests;
mod words;

use std::path::Path;

use belljar_sdk::{Error, Result, Value};

use search::Found;

const MOUNT: &str = "/runbooks";
const DEFAULT_LIMIT: u8 = 3;

/// Searches the runbooks by keywords. Returns the best titles, paths and passages.
#[belljar_sdk::tool(title = "Search runbooks", read_only, open_world = false)]
fn search_runbooks(
    /// Keywords, such as "checkout latency".
    #[schemars(length(min = 1, max = 1000))]
    query: &str,
    /// How many results. Default: 3.
    #[schemars(range(min = 1, max = 20))]
    limit: Option<u8>,
) -> Result<Found> {
    search_in(Path::new(MOUNT), query, limit.unwrap_or(DEFAULT_LIMIT).into())
}

fn search_in(root: &Path, query: &str, limit: usize) -> Result<Found> {
    let terms = words::query_terms(query);
    if terms.is_empty() {
        return Err(Error::invalid_arguments("query: expected at least one word"));
    }
    let span = belljar_sdk::span("rank runbooks");
    span.set("runbooks.query", Value::content(query));
    let outcome = search::search(root, &terms, limit).map_err(|error| {
        let remedy = format!("give this tool's manifest a [[mount]] with guest = \"{MOUNT}\"");
        Error::new("Misconfigured", format!("cannot list the runbooks: {error}; {remedy}"))
    });
    match &outcome {
        Ok(found) => {
            span.set("runbooks.searched", found.searched).set("runbooks.matched", found.matched)
        }
        Err(error) => span.fail(error),
    };
    outcome
}
