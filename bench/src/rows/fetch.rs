//! Tools that make a request to the mock.

use std::time::Duration;

use anyhow::{Result, ensure};
use memchr::memmem;
use serde_json::json;

use super::echo::RATE;
use crate::client::Era::{Legacy, Modern};
use crate::folder::{Folder, WORKLOAD};
use crate::lab::Lab;
use crate::line::Target::{AtMost, RatioAtLeast, RatioAtMost};
use crate::measure::{rate, warmed};
use crate::mock::{QUICK_UPSTREAM, UPSTREAM, USERS, USUAL_USERS};
use crate::peers::NODE;
use crate::row::{Role, Row, Run};
use crate::server::Transport::Pipes;
use crate::stats::{Samples, millis};
use crate::wire::Connection;
use crate::work::{Work, mark};

const BURST: usize = 64;
const TURN: Duration = Duration::from_millis(20);

/// Serves `workload`, which may reach the mock. `top` begins its manifest, and `rule` ends the rule.
pub fn granted(lab: &Lab, top: &str, rule: &str) -> Result<Folder> {
    lab.folder()?.add("workload", WORKLOAD)?.configure("workload", &manifest(lab, top, rule))
}

fn manifest(lab: &Lab, top: &str, rule: &str) -> String {
    let url = lab.mock.url("/");
    format!("{top}\n[[http]]\nallow = '{url}'\nmethods = ['GET', 'POST']\n{rule}")
}

/// Calls a tool of `workload` that makes one request under `path`.
pub fn requesting(lab: &Lab, tool: &str, path: &str) -> Work {
    Work::new(format!("workload_{tool}")).with("url", json!(lab.mock.url(path))).recording(1, 0)
}

pub fn json(lab: &Lab) -> Result<Vec<Row>> {
    let server = lab.serve(&granted(lab, "", "")?);
    let work = requesting(lab, "status", USERS).holding(&format!(": {USUAL_USERS} active"));
    let row = |title, in_flight, target| {
        let bursts = direct(lab, USERS, in_flight);
        let mock_rate = move || Ok(vec![in_flight as f64 * 1e3 / bursts()?[0]]);
        Row::new(title, &[(RATE, RatioAtLeast(target))])
            .race(lab, server.clone(), NODE, |server| rate(lab, server, work.clone(), in_flight))
            .with(Role::Beside, "The upstream alone", Box::new(mock_rate))
    };
    Ok(vec![row("A fetch tool, 32 in flight", 32, 2.5), row("A fetch tool, one in flight", 1, 1.5)])
}

/// The machine's speed drifts by more than the difference, so the two take short turns in one host.
pub fn approvals(lab: &Lab) -> Result<Row> {
    let folder = granted(lab, "", "")?.add("held", WORKLOAD)?;
    let server = lab.serve(&folder.configure("held", &manifest(lab, "", "approve = true"))?);
    let slowdown = |era| {
        let (free, time) = (requesting(lab, "fetch", QUICK_UPSTREAM), lab.time * 4);
        let mut held = free.clone();
        held.tool = "held_fetch".into();
        warmed(server.clone().over(Pipes, era), held, 32, move |session, held| {
            let mut cost = |work| anyhow::Ok(1.0 / session.rate(work, 32, TURN)?);
            let turns = Samples::gather(time, || {
                let (before, with_rule) = (cost(&free)?, cost(held)? + cost(held)?);
                Ok(with_rule / (before + cost(&free)?))
            })?;
            Ok(vec![(turns.median() - 1.0) * 100.0])
        })
    };
    Ok(Row::new("Reads under a rule that holds writes", &[("% slower", AtMost(3.0))])
        .subject("Belljar, in a session", slowdown(Legacy))
        .subject("Belljar, stateless", slowdown(Modern)))
}

pub fn upstream(lab: &Lab) -> Result<Row> {
    let (server, time) = (lab.serve(&granted(lab, "", "")?), lab.time / 2);
    let bursts = warmed(server, requesting(lab, "fetch", UPSTREAM), BURST, move |session, work| {
        Ok(vec![Samples::gather(time, || millis(|| session.client.burst(work, BURST)))?.median()])
    });
    Ok(Row::new("64 calls that each wait 50 ms upstream", &[("ms for all", RatioAtMost(1.15))])
        .subject("Belljar", bursts)
        .reference("Direct", direct(lab, UPSTREAM, BURST)))
}

/// The milliseconds that the mock takes over `requests` at once, with no server between.
fn direct(lab: &Lab, under: &'static str, requests: usize) -> Run {
    let (port, time) = (lab.mock.port, lab.time / 2);
    Box::new(move || {
        let connections = (0..requests).map(|_| Connection::to_loopback(port));
        let mut connections = connections.collect::<Result<Vec<_>>>()?;
        let mut burst = || {
            for (id, connection) in (0..).zip(&mut connections) {
                let path = format!("{under}/{}", mark(id));
                connection
                    .write(format!("GET {path} HTTP/1.1\r\nhost: 127.0.0.1\r\n\r\n").as_bytes())?;
            }
            let mut body = Vec::new();
            for (id, connection) in (0..).zip(&mut connections) {
                connection.read(&mut body)?;
                let right = memmem::find(&body, mark(id).as_bytes()).is_some();
                ensure!(right, "the upstream gave a wrong answer");
            }
            Ok(())
        };
        burst()?;
        Ok(vec![Samples::gather(time, || millis(&mut burst))?.median()])
    })
}
