//! A remote server behind Belljar. It is the native one, whose own time hides the least.

use anyhow::Result;
use serde_json::{Value, json};

use super::tenfold::{self, each_interface};
use crate::client::Era::Modern;
use crate::folder::Folder;
use crate::lab::Lab;
use crate::line::Target::AddsAtMost;
use crate::measure::latency;
use crate::peers::RMCP;
use crate::row::Row;
use crate::server::Transport::Http;
use crate::work::Work;

/// Starts the server, and gives its URL.
fn start(lab: &Lab) -> Result<String> {
    let mut session = (RMCP.server)(lab).over(Http, Modern).launch()?;
    let port = session.process.await_port()?;
    lab.keep(session.process);
    Ok(format!("http://127.0.0.1:{port}/mcp"))
}

fn added(lab: &Lab) -> Result<Folder> {
    let (folder, source) = (lab.folder()?, format!("mcp:{}", start(lab)?));
    lab.command("add", &folder).args([&source, "--name", "remote"]).output()?;
    Ok(folder)
}

fn echo(bytes: usize) -> Work {
    Work::new("remote_echo").padded("x", bytes)
}

pub fn call(lab: &Lab) -> Result<Row> {
    let server = lab.serve(&added(lab)?);
    let run = |server, work| latency(lab, server, work, &[50.0]);
    Ok(Row::new("A remote server through Belljar", &[("p50, µs", AddsAtMost(150.0))])
        .subject("Belljar, over stdio", run(server.clone(), echo(64)))
        .subject("Belljar, over HTTP", run(server.over(Http, Modern), echo(64)))
        .reference("Direct", run((RMCP.server)(lab).over(Http, Modern), Work::echo(64))))
}

pub fn sizes(lab: &Lab) -> Result<Vec<Row>> {
    each_interface(lab, "A remote call", &added(lab)?, (10, "kB"), |size| echo(size * 1000))
}

pub fn import(lab: &Lab) -> Result<Row> {
    let url = start(lab)?;
    tenfold::command(lab, "belljar import", (5, "remote servers"), |count| {
        let entry = |number| (format!("server{number}"), json!({"type": "http", "url": url}));
        let listed = json!({"mcpServers": (1..=count).map(entry).collect::<Value>()});
        let folders = lab.folder()?;
        let file = folders.write("mcp.json", &listed.to_string())?;
        let (import, last) =
            (lab.belljar().arg("import").arg(file).arg("--dir"), format!("server{count}"));
        Ok(move || folders.afresh(|folder| import.clone().arg(folder).time_printing(&last)))
    })
}
