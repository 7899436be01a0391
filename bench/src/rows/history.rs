//! What history costs a call, and how quickly a large one answers.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::folder::{ECHO, Folder};
use crate::lab::Lab;
use crate::row::Row;
use crate::row::Target::{AtMost, RatioAtLeast};
use crate::server::Server;
use crate::stats::{Samples, millis};
use crate::work::Work;

const IN_FLIGHT: usize = 32;
const MILLION: usize = 1_000_000;

fn echo_folder(lab: &Lab, history: &str) -> Result<Folder> {
    lab.folder()?.add("echo", ECHO)?.configure("belljar", &format!("[history]\n{history}"))
}

fn calls(lab: &Lab, folder: &Folder) -> Server {
    lab.belljar().args(["calls", "--dir"]).arg(folder.path())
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
    let (on, calls) = (lab.serve(&roomy), calls(lab, &roomy));
    let full = lab.serve(&echo_folder(lab, "size = '16MiB'")?);
    let off = lab.serve(&echo_folder(lab, "enabled = false")?);
    Ok(Row::new("History on against off", &[("calls/s", RatioAtLeast(0.9))])
        .subject("Belljar, on", move || rate(&on, Some(&calls), time))
        .subject("Belljar, on and full", move || rate(&full, None, time))
        .reference("Belljar, off", move || rate(&off, None, time)))
}

pub fn million(lab: &Lab) -> Result<Row> {
    let (folder, work) = (echo_folder(lab, "size = '4GiB'")?, Work::echo(64));
    // Failures at both ends, so that finding them means reading everything between.
    let fail = lab.belljar().args(["call", "echo", "{}", "--dir"]).arg(folder.path());
    ensure!(fail.output().is_err(), "a call with no arguments succeeded");
    lab.serve(&folder).measure(&work, IN_FLIGHT, |session| {
        let mut made = 0;
        while made < MILLION {
            made += session.client.keep_busy(&work, IN_FLIGHT, Duration::from_secs(1))? as usize;
        }
        Ok(())
    })?;
    ensure!(fail.output().is_err(), "a call with no arguments succeeded");

    let failed = calls(lab, &folder).args(["--failed", "--json"]);
    let found: Vec<serde_json::Value> = serde_json::from_slice(&failed.output()?)?;
    ensure!(found.len() == 2, "{} failures were found, of 2", found.len());
    let oldest = found[1]["id"].as_str().unwrap_or_default();
    let trace = lab.belljar().args(["trace", oldest, "--dir"]).arg(folder.path());
    let timed = |command: Server| {
        let time = lab.time;
        move || Ok(vec![Samples::gather(time, || millis(|| command.output()))?.median()])
    };
    Ok(Row::new("A million calls in history", &[("ms", AtMost(200.0))])
        .subject("Belljar, calls", timed(calls(lab, &folder)))
        .subject("Belljar, calls --failed", timed(failed))
        .subject("Belljar, calls --caller", timed(calls(lab, &folder).args(["--caller", "nobody"])))
        .subject("Belljar, trace", timed(trace)))
}
