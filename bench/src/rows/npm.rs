//! A published npm server, in the sandbox and under Node.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::thread;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::folder::Folder;
use crate::lab::Lab;
use crate::row::Row;
use crate::row::Target::{AtMost, RatioAtMost};
use crate::server::Server;
use crate::stats::{Samples, millis, millis_since};
use crate::wire::Connection;
use crate::work::Work;

const PACKAGE: &str = "@notionhq/notion-mcp-server@2.5.2";
const PROGRAM: &str = "node_modules/.bin/notion-mcp-server";
const TOOLS: usize = 24;
const RECORD: &str = r#"{"object":"user","id":"6794760a-1f15-45cd-9c65-0dfe42f5135a","name":"Ada Lovelace","type":"person","active":true,"visits":1815},"#;

fn adding(lab: &Lab, folder: &Folder) -> Server {
    let source = format!("npm:{PACKAGE}");
    lab.belljar().args(["add", &source, "--name", "notion", "--dir"]).arg(folder.path())
}

/// The rehearsal downloads the packages and makes the engine.
pub fn add(lab: &Lab) -> Result<Row> {
    let folder = lab.folder()?;
    let command = adding(lab, &folder);
    let run = move || {
        std::fs::remove_dir_all(folder.path())?;
        // Other arguments each time, so that no snapshot is found in the cache.
        let unique = format!("--unused={:?}", Instant::now());
        Ok(vec![millis(|| command.clone().args(["--", &unique]).output())? / 1e3])
    };
    Ok(Row::new("belljar add npm:", &[("s", AtMost(15.0))]).subject("Belljar", run).rehearsed())
}

pub fn start(lab: &Lab) -> Result<Row> {
    let (ours, theirs) = (lab.folder()?, lab.folder()?);
    adding(lab, &ours).output()?;
    let program = |name: &str| Server::new(name.into(), &[], theirs.path().join("stderr"));
    program("npm")
        .args(["install", "--ignore-scripts", PACKAGE, "--prefix"])
        .arg(theirs.path())
        .output()?;
    // Under Node, it has no network at all.
    let node = program("unshare").args(["--map-root-user", "--net", "node"]);
    let listing = |server: Server| {
        move || {
            let started = Instant::now();
            let mut session = server.start()?;
            ensure!(session.client.list()? == TOOLS, "it did not list its {TOOLS} tools");
            let took = millis_since(started);
            session.finish()?;
            Ok(vec![took])
        }
    };
    Ok(Row::new("An npm server, warm start", &[("ms to its list", RatioAtMost(0.33))])
        .subject("Belljar", listing(lab.serve(&ours)))
        .reference("Node", listing(node.arg(theirs.path().join(PROGRAM))))
        .rehearsed())
}

pub fn calls(lab: &Lab) -> Result<Row> {
    let url = api()?;
    let manifest = format!("[env]\nBASE_URL = '{url}'\n[[http]]\nallow = '{url}/'\n");
    let folder = lab.folder()?.configure("notion", &manifest)?;
    adding(lab, &folder).output()?;
    let (server, time) = (lab.serve(&folder), lab.time);
    let median = move |records: usize| {
        let work = Work::new("notion_API-get-self").with("records", records).recording(1, 0);
        server.measure(&work, 1, |session| {
            Ok(Samples::gather(time, || millis(|| session.client.call(&work)))?.median())
        })
    };
    let metrics = [("ms, small", AtMost(5.0)), ("ms, 1 MiB of JSON", AtMost(100.0))];
    let run = move || Ok(vec![median(1)?, median((1 << 20) / RECORD.len())?]);
    Ok(Row::new("An npm server's call to its API", &metrics).subject("Belljar", run).rehearsed())
}

/// Serves, on loopback, each request's path and as many records as it asks for.
fn api() -> Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let url = format!("http://{}", listener.local_addr()?);
    thread::spawn(move || {
        listener.incoming().flatten().for_each(|stream| drop(thread::spawn(|| answer(stream))));
    });
    Ok(url)
}

fn answer(stream: TcpStream) -> Result<()> {
    let mut connection = Connection::new(stream)?;
    loop {
        connection.read(&mut Vec::new())?;
        let path = connection.subject();
        let count = crate::work::number_after(path.as_bytes(), "records=").unwrap_or(0);
        let body = format!(r#"[{}"{path}"]"#, RECORD.repeat(count as usize));
        let head = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length";
        connection.write(format!("{head}: {}\r\n\r\n{body}", body.len()).as_bytes())?;
    }
}
