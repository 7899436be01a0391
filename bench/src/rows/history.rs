//! What history costs a call, and how quickly a large one answers.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::folder::{ECHO, Folder};
use crate::lab::Lab;
use crate::line::Target::{AtMost, RatioAtLeast};
use crate::measure::median;
use crate::row::Row;
use crate::server::Server;
use crate::stats::millis;
use crate::work::Work;

const IN_FLIGHT: usize = 32;
const MILLION: usize = 1_000_000;

fn echo_folder(lab: &Lab, history: &str) -> Result<Folder> {
    lab.folder()?.add("echo", ECHO)?.configure("belljar", &format!("[history]\n{history}"))
}

fn stored(calls: &Server) -> Result<usize> {
    let listed = calls.clone().args(["--limit", "100000000"]).output()?;
    Ok(memchr::memmem::find_iter(&listed, b" echo ").count())
}

/// Calls per second. With `calls`, a round counts only if every call is then in history.
fn rate(server: &Server, calls: Option<&Server>, time: Duration) -> Result<Vec<f64>> {
    let (work, before) = (Work::echo(64), calls.map(stored).transpose()?);
    let mut session = server.start()?;
    session.client.call(&work)?;
    let warming = session.client.keep_busy(&work, IN_FLIGHT, time / 10)?;
    let started = Instant::now();
    let timed = session.client.keep_busy(&work, IN_FLIGHT, time)?;
    let rate = timed as f64 / started.elapsed().as_secs_f64();
    session.finish()?;
    let due = before.map(|before| before + 1 + (warming + timed) as usize);
    ensure!(calls.map(stored).transpose()? == due, "history lost calls");
    Ok(vec![rate])
}

pub fn cost(lab: &Lab) -> Result<Row> {
    let (roomy, time) = (echo_folder(lab, "size = '4GiB'")?, lab.time);
    let (on, calls) = (lab.serve(&roomy), lab.command("calls", &roomy));
    let full = lab.serve(&echo_folder(lab, "size = '16MiB'")?);
    let off = lab.serve(&echo_folder(lab, "enabled = false")?);
    Ok(Row::new("History on against off", &[("calls/s", RatioAtLeast(0.9))])
        .subject("Belljar, on", move || rate(&on, Some(&calls), time))
        .subject("Belljar, on and full", move || rate(&full, None, time))
        .reference("Belljar, off", move || rate(&off, None, time)))
}

/// A folder whose history has `count` calls of `echo`, and a failed one at each end. Finding both
/// means reading everything between.
pub fn filled(lab: &Lab, count: usize) -> Result<Folder> {
    let (folder, work) = (echo_folder(lab, "size = '4GiB'")?, Work::echo(64));
    let fail = lab.command("call", &folder).args(["echo", "{}"]);
    ensure!(fail.output().is_err(), "a call with no arguments succeeded");
    let mut session = lab.serve(&folder).start()?;
    (0..count / IN_FLIGHT).try_for_each(|_| session.client.burst(&work, IN_FLIGHT))?;
    session.finish()?;
    ensure!(fail.output().is_err(), "a call with no arguments succeeded");
    Ok(folder)
}

pub fn million(lab: &Lab) -> Result<Row> {
    let folder = filled(lab, MILLION)?;
    let failed = lab.command("calls", &folder).args(["--failed", "--json"]);
    let found: Vec<serde_json::Value> = serde_json::from_slice(&failed.output()?)?;
    ensure!(found.len() == 2, "{} failures were found, of 2", found.len());
    let oldest = found[1]["id"].as_str().unwrap_or_default();
    let trace = lab.command("trace", &folder).arg(oldest);
    let timed = |command: Server| median(lab, move || millis(|| command.output()));
    Ok(Row::new("A million calls in history", &[("ms", AtMost(200.0))])
        .subject("Belljar, calls", timed(lab.command("calls", &folder)))
        .subject("Belljar, calls --failed", timed(failed))
        .subject(
            "Belljar, calls --caller",
            timed(lab.command("calls", &folder).args(["--caller", "nobody"])),
        )
        .subject("Belljar, trace", timed(trace))
        .rounds(3))
}
