//! Loading a large OpenAPI description. Its tools are only listed.

use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::lab::Lab;
use crate::process::unbuilt;
use crate::row::Row;
use crate::row::Target::AtMost;
use crate::server::Server;
use crate::stats::millis_since;

const GITHUB: &str = ".peers/bench/api.github.com.json";
/// Belljar's first page of the list has as many. It comes only once all 1,234 have loaded.
const TOOLS_AT_LEAST: usize = 1000;

pub fn github(lab: &Lab) -> Result<Row> {
    let folder = lab.folder()?.configure("github", "openapi = \"github.json\"")?;
    std::fs::copy(GITHUB, folder.path().join("github.json"))
        .with_context(|| unbuilt(GITHUB.as_ref()))?;
    let metrics = [("ms to first list", AtMost(500.0)), ("peak MiB", AtMost(100.0))];
    Ok(Row::new("GitHub's description, 1,234 operations", &metrics)
        .subject("Belljar", load(lab.serve(&folder)))
        .reference("FastMCP", load(lab.fastmcp(GITHUB)))
        .rehearsed())
}

fn load(server: Server) -> impl Fn() -> Result<Vec<f64>> {
    move || {
        let started = Instant::now();
        let mut session = server.start()?;
        let tools = session.client.list()?;
        let figures = vec![millis_since(started), session.process.peak_memory()?];
        ensure!(tools >= TOOLS_AT_LEAST, "it listed only {tools} tools");
        session.finish().map(|()| figures)
    }
}
