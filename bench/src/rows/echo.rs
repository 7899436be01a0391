//! Echo, in which all of a call's time is the server's own.

use anyhow::Result;

use crate::client::Dialect;
use crate::client::Era::{Legacy, Modern};
use crate::folder::{ECHO, JAVASCRIPT_ECHO, PYTHON_ECHO, QUICKJS_ECHO};
use crate::lab::Lab;
use crate::line::Target::{RatioAtLeast, RatioAtMost};
use crate::measure::{self, rate, warmed};
use crate::peers::{ALL, MODERN, NODE_1, NODE_2, PYTHON};
use crate::row::Row;
use crate::server::Server;
use crate::server::Transport::{Http, Pipes};
use crate::work::Work;

pub const RATE: &str = "calls/s";
const OVER_STDIO: f64 = 1.3;
const OVER_HTTP: f64 = 2.0;

fn small() -> Work {
    Work::echo(64)
}

pub fn stdio(lab: &Lab) -> Result<Row> {
    let row = Row::new("Echo over stdio, 32 in flight", &[(RATE, RatioAtLeast(OVER_STDIO))]);
    Ok(row.race(lab, lab.serve_echo(ECHO)?, ALL, |server| rate(lab, server, small(), 32)))
}

pub fn latency(lab: &Lab) -> Result<Row> {
    let metrics = [("p50, µs", RatioAtMost(1.0)), ("p99, µs", RatioAtMost(1.0))];
    let run = |server| measure::latency(lab, server, small(), &[50.0, 99.0]);
    Ok(Row::new("Echo over stdio, one in flight", &metrics).race(
        lab,
        lab.serve_echo(ECHO)?,
        ALL,
        run,
    ))
}

pub fn http(lab: &Lab) -> Result<Vec<Row>> {
    let row = |title, era, peers| {
        let run = |server: Server| rate(lab, server.over(Http, era), small(), 64);
        let row = Row::new(title, &[(RATE, RatioAtLeast(OVER_HTTP))]);
        anyhow::Ok(row.race(lab, lab.serve_echo(ECHO)?, peers, run))
    };
    Ok(vec![
        row("Echo over HTTP, stateless", Modern, MODERN)?,
        row("Echo over HTTP, in a session", Legacy, ALL)?,
    ])
}

pub fn sessions(lab: &Lab) -> Result<Row> {
    let (server, time) = (lab.serve_echo(ECHO)?, lab.time);
    let run = |era| {
        warmed(server.clone().over(Http, era), small(), 64, move |session, work| {
            Ok(vec![1e6 / session.rate(work, 64, time)?])
        })
    };
    Ok(Row::new("An HTTP session's cost", &[("µs per call", RatioAtMost(1.25))])
        .subject("Belljar, in a session", run(Legacy))
        .reference("Belljar, stateless", run(Modern)))
}

pub fn large(lab: &Lab) -> Result<Row> {
    let row = Row::new("1 MiB in and out", &[(RATE, RatioAtLeast(2.6))]);
    Ok(row
        .race(lab, lab.serve_echo(ECHO)?, ALL, |server| rate(lab, server, Work::echo(1 << 20), 1)))
}

/// Each client's requests, against the TypeScript SDK of the same era.
pub fn clients(lab: &Lab) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (over, transport, in_flight, target) in
        [("stdio", Pipes, 32, OVER_STDIO), ("HTTP", Http, 64, OVER_HTTP)]
    {
        for (client, dialect) in Dialect::official()? {
            let peer = if dialect.era() == Modern { NODE_2 } else { NODE_1 };
            let run = |server: Server| {
                rate(lab, server.speaking(transport, dialect.clone()), small(), in_flight)
            };
            let row =
                Row::new(&format!("As {client}, over {over}"), &[(RATE, RatioAtLeast(target))]);
            rows.push(row.race(lab, lab.serve_echo(ECHO)?, &[peer], run).rounds(3));
        }
    }
    Ok(rows)
}

pub fn python(lab: &Lab) -> Result<Row> {
    let row = Row::new("A Python component", &[(RATE, RatioAtLeast(3.0))]);
    Ok(row.race(lab, lab.serve_echo(PYTHON_ECHO)?, &[PYTHON], |it| rate(lab, it, small(), 32)))
}

pub fn javascript(lab: &Lab) -> Result<Row> {
    let run = |server| rate(lab, server, small(), 32);
    Ok(Row::new("A JavaScript component", &[(RATE, RatioAtLeast(1.0))])
        .subject("Belljar, StarlingMonkey", run(lab.serve_echo(JAVASCRIPT_ECHO)?))
        .subject("Belljar, QuickJS", run(lab.serve_echo(QUICKJS_ECHO)?))
        .reference(PYTHON.name, run((PYTHON.server)(lab)))
        .rounds(3))
}

pub fn tracing(lab: &Lab) -> Result<Row> {
    let run = |server| rate(lab, server, small(), 32);
    let server = lab.serve_echo(ECHO)?;
    Ok(Row::new("Tracing on against off", &[(RATE, RatioAtLeast(0.8))])
        .subject("Belljar, on", run(server.clone()))
        .reference("Belljar, off", run(server.untraced())))
}
