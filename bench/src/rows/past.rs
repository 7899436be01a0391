//! Recording calls, and looking back at them from the command line and the console.

use std::cell::RefCell;
use std::io::{BufRead, BufReader};

use anyhow::{Context, Result};
use memchr::memmem;
use serde_json::Value;

use super::fetch::{granted, requesting};
use super::history::filled;
use super::tenfold::{self, each_interface};
use crate::folder::{Folder, WORKLOAD};
use crate::lab::Lab;
use crate::mock::USERS;
use crate::row::Row;
use crate::stats::millis;
use crate::wire::Connection;
use crate::work::{Work, wrong};

/// Makes one call of `folder`, and gives its entry in history.
fn called(lab: &Lab, folder: &Folder, work: &Work) -> Result<Value> {
    let mut session = lab.serve(folder).start()?;
    session.client.call(work)?;
    session.finish()?;
    let listed: Vec<Value> =
        serde_json::from_slice(&lab.command("calls", folder).arg("--json").output()?)?;
    listed.into_iter().next().context("the call is not in history")
}

fn text<'a>(json: &'a Value, key: &str) -> Result<&'a str> {
    json[key].as_str().with_context(|| format!("{key} is missing"))
}

pub fn recordings(lab: &Lab) -> Result<Vec<Row>> {
    let (folder, usual) = (granted(lab, "record = 'all'", "")?, (100, "records"));
    let work = |count| {
        requesting(lab, "status", &format!("{USERS}/records={count}"))
            .holding(&format!(": {count} active"))
    };
    let mut rows = each_interface(lab, "A recorded call", &folder, usual, work)?;
    for (title, name) in [("belljar replay", "replay"), ("belljar calls ID", "calls")] {
        rows.push(tenfold::command(lab, title, usual, |count| {
            // Its own history, from which the rows above cannot evict it.
            let folder = granted(lab, "record = 'all'", "")?;
            let command =
                lab.command(name, &folder).arg(text(&called(lab, &folder, &work(count))?, "id")?);
            Ok(move || command.time_printing(&format!(": {count} active")))
        })?);
    }
    Ok(rows)
}

pub fn lists(lab: &Lab) -> Result<Vec<Row>> {
    let usual = (20_000, "calls");
    let (small, large) = (filled(lab, usual.0)?, filled(lab, usual.0 * 10)?);
    let folder = |count| if count == usual.0 { &small } else { &large };
    let command = |title, flags: &dyn Fn(usize) -> Vec<String>| {
        tenfold::command(lab, title, usual, |count| {
            let command = lab.command("calls", folder(count)).args(flags(count));
            Ok(move || command.time_printing(" echo "))
        })
    };
    let console = |title, path: &str| {
        tenfold::command(lab, title, usual, |count| console(lab, folder(count), path, "echo"))
    };
    Ok(vec![
        command("belljar calls", &|_| vec![])?,
        command("belljar calls --failed", &|_| vec!["--failed".into()])?,
        command("belljar calls, all of them", &|count| vec![format!("--limit={count}")])?,
        console("The console's list", "traces")?,
        console("The console's list of failures", "traces?outcome=failed")?,
        console("The console's page of tools", "state")?,
    ])
}

pub fn traces(lab: &Lab) -> Result<Vec<Row>> {
    let traced = |count: usize| {
        let folder = lab.folder()?.add("workload", WORKLOAD)?;
        let work = Work::new("workload_spans").with("count", count).recording(count as u64, 0);
        called(lab, &folder, &work).map(|call| (folder, call))
    };
    let usual = (100, "spans");
    let command = tenfold::command(lab, "belljar trace", usual, |count| {
        let (folder, call) = traced(count)?;
        let trace = lab.command("trace", &folder).arg(text(&call, "id")?);
        Ok(move || trace.time_printing("step"))
    });
    let page = tenfold::command(lab, "A trace in the console", usual, |count| {
        let (folder, call) = traced(count)?;
        console(lab, &folder, &format!("traces/{}", text(&call, "trace_id")?), "step")
    });
    Ok(vec![command?, page?])
}

/// Starts a console, and gives a function that times what its page would fetch from `path`.
fn console(
    lab: &Lab,
    folder: &Folder,
    path: &str,
    expected: &'static str,
) -> Result<impl Fn() -> Result<f64> + use<>> {
    let command = lab.belljar().args(["console", "--json", "--port", "0"]).arg(folder.path());
    let (mut process, printed) = command.spawn_printing()?;
    let about: Value =
        serde_json::from_str(&BufReader::new(printed).lines().next().context("it exited")??)?;
    let (_, token) = text(&about, "url")?.split_once("token=").context("its URL has no token")?;
    let port = process.await_port()?;
    lab.keep(process);
    let request = format!(
        "GET /api/{path} HTTP/1.1\r\nhost: 127.0.0.1:{port}\r\nauthorization: Bearer {token}\r\n\r\n"
    );
    let connection = RefCell::new(Connection::to_loopback(port)?);
    Ok(move || {
        let (mut connection, mut body) = (connection.borrow_mut(), Vec::new());
        let took = millis(|| {
            connection.write(request.as_bytes()).and_then(|()| connection.read(&mut body))
        })?;
        let right =
            connection.subject() == "200" && memmem::find(&body, expected.as_bytes()).is_some();
        if right { Ok(took) } else { Err(wrong("the console", &body)) }
    })
}
