//! Writes that are held for a person, who answers at once.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::fetch::{granted, requesting};
use super::tenfold::{self, TIME_AND_MEMORY};
use crate::client::Dialect;
use crate::client::Era::Legacy;
use crate::lab::Lab;
use crate::mock::QUICK_UPSTREAM;
use crate::process::eventually;
use crate::row::Row;
use crate::server::Transport::Pipes;
use crate::stats::{Samples, millis};
use crate::work::Work;

const HELD: &str = "approve = true";

fn write(lab: &Lab, bytes: usize) -> Work {
    requesting(lab, "post", QUICK_UPSTREAM).with("body", json!("x".repeat(bytes)))
}

pub fn by_client(lab: &Lab) -> Result<Row> {
    let asked = Dialect { capabilities: json!({"elicitation": {}}), ..Dialect::plain(Legacy) };
    let server = lab.serve(&granted(lab, "", HELD)?).speaking(Pipes, asked);
    tenfold::row("A write that the client approves", TIME_AND_MEMORY, (300, "bytes"), |bytes| {
        let (server, work, time) = (server.clone(), write(lab, bytes), lab.time);
        Ok(Box::new(move || {
            server.measure(&Work::new("workload_build"), 1, |session| {
                let times =
                    Samples::gather(time, || millis(|| session.client.call_approving(&work)))?;
                Ok(vec![times.median() * 1e3, session.process.peak_memory()?])
            })
        }))
    })
}

pub fn by_operator(lab: &Lab) -> Result<Row> {
    let folder = granted(lab, "", HELD)?;
    let units = ["ms", "ms to approve one", "MiB at peak"];
    tenfold::row("belljar approvals", &units, (10, "held writes"), |count| {
        let (server, work, time) = (lab.serve(&folder), write(lab, 300), lab.time);
        let list = lab.command("approvals", &folder).arg("--json");
        let approve = lab.command("approve", &folder);
        Ok(Box::new(move || {
            server.measure(&Work::new("workload_build"), 1, |session| {
                (0..count).try_for_each(|_| session.client.send(&work).map(drop))?;
                let held = eventually("the writes to be held", || {
                    let held: Vec<Value> = serde_json::from_slice(&list.output()?)?;
                    Ok((held.len() == count).then_some(held))
                })?;
                let listing = Samples::gather(time / 2, || millis(|| list.output()))?.median();
                let mut approving = 0.0;
                for write in &held {
                    let id = write["id"].as_str().context("a held write has no id")?;
                    approving += millis(|| approve.clone().arg(id).output())?;
                    work.check(session.client.receive()?, &session.client.reply)?;
                }
                Ok(vec![listing, approving / count as f64, session.process.peak_memory()?])
            })
        }))
    })
}
