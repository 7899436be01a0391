//! Calls per second and latency.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::client::Era::Modern;
use crate::folder::{ACT_ECHO, ECHO, JAVASCRIPT_ECHO, PYTHON_ECHO, QUICKJS_ECHO, WORKLOAD};
use crate::lab::Lab;
use crate::mock::{QUICK_UPSTREAM, UPSTREAM};
use crate::process::allowed_cpus;
use crate::row::Row;
use crate::row::Target::{RatioAtLeast, RatioAtMost};
use crate::server::Server;
use crate::server::Transport::Http;
use crate::stats::{Samples, millis};
use crate::wire::Connection;
use crate::work::{Work, mark};

const RATE: &str = "calls/s";
const SMALL: usize = 64;
const BURST: usize = 64;
/// Node gets faster as it compiles what is hot.
const NODE_WARM_UP: Duration = Duration::from_secs(2);

pub fn stdio(lab: &Lab) -> Result<Row> {
    let row = Row::new("Echo over stdio, 32 in flight", &[(RATE, RatioAtLeast(2.5))]);
    against_peers(lab, row, |server| rate(lab, server, Work::echo(SMALL), 32))
}

pub fn node(lab: &Lab) -> Result<Row> {
    let run = |server: Server| {
        let (work, time) = (Work::echo(SMALL), lab.time);
        move || {
            server.measure(&work, 32, |it| {
                it.client.keep_busy(&work, 32, NODE_WARM_UP)?;
                Ok(vec![it.rate(&work, 32, time)?])
            })
        }
    };
    Ok(Row::new("Echo over stdio against Node, 32 in flight", &[(RATE, RatioAtLeast(1.3))])
        .subject("Belljar", run(echo_server(lab, ECHO)?))
        .reference("TypeScript SDK 2", run(lab.node("2")))
        .reference("TypeScript SDK 1", run(lab.node("1"))))
}

pub fn latency(lab: &Lab) -> Result<Row> {
    let metrics = [("p50, µs", RatioAtMost(1.0)), ("p99, µs", RatioAtMost(1.0))];
    against_peers(lab, Row::new("Echo over stdio, one in flight", &metrics), |server| {
        let (work, time) = (Work::echo(SMALL), lab.time);
        move || {
            server.measure(&work, 1, |session| {
                let times = Samples::gather(time, || millis(|| session.client.call(&work)))?;
                Ok([50.0, 99.0].map(|percent| times.percentile(percent) * 1e3).into())
            })
        }
    })
}

pub fn http(lab: &Lab) -> Result<Row> {
    let row = Row::new("Echo over HTTP, 64 connections", &[(RATE, RatioAtLeast(2.0))]);
    against_peers(lab, row, |server| rate(lab, server.over(Http, Modern), Work::echo(SMALL), 64))
}

pub fn large(lab: &Lab) -> Result<Row> {
    let row = Row::new("1 MiB in and out", &[(RATE, RatioAtLeast(2.0))]);
    against_peers(lab, row, |server| rate(lab, server, Work::echo(1 << 20), 1))
}

pub fn languages(lab: &Lab) -> Result<Row> {
    let run = |server| rate(lab, server, Work::echo(SMALL), 32);
    let component = |file| echo_server(lab, file).map(run);
    Ok(Row::new("Python and JavaScript components", &[(RATE, RatioAtLeast(1.0))])
        .subject("Belljar, Python", component(PYTHON_ECHO)?)
        .subject("Belljar, StarlingMonkey", component(JAVASCRIPT_ECHO)?)
        .subject("Belljar, QuickJS", component(QUICKJS_ECHO)?)
        .reference("Python SDK", run(lab.python(["echo"]))))
}

pub fn tracing(lab: &Lab) -> Result<Row> {
    let run = |server| rate(lab, server, Work::echo(SMALL), 32);
    let server = echo_server(lab, ECHO)?;
    Ok(Row::new("Tracing on against off", &[(RATE, RatioAtLeast(0.8))])
        .subject("Belljar, on", run(server.clone()))
        .reference("Belljar, off", run(server.untraced())))
}

pub fn approvals(lab: &Lab) -> Result<Row> {
    let url = lab.mock.url(QUICK_UPSTREAM);
    let run = |rule: &str| {
        let manifest = format!("[[http]]\nallow = '{url}/'\nmethods = ['GET', 'POST']\n{rule}");
        let folder = lab.folder()?.add("workload", WORKLOAD)?.configure("workload", &manifest)?;
        let work = Work::new("workload_fetch").with("url", json!(url)).recording(1, 0);
        anyhow::Ok(rate(lab, lab.serve(&folder), work, 32))
    };
    Ok(Row::new("Reads that need no approval", &[(RATE, RatioAtLeast(0.97))])
        .subject("Belljar, with a rule that holds writes", run("approve = true")?)
        .reference("Belljar, without", run("")?))
}

pub fn cores(lab: &Lab) -> Result<Row> {
    let cpus = allowed_cpus()?;
    let two = cpus.get(..2).context("this row needs two cores")?;
    let server = lab.serve(&lab.folder()?.add("workload", WORKLOAD)?);
    let work = Work::new("workload_compute").with("steps", 5_000_000);
    let run = |cpus| rate(lab, server.clone().pinned(cpus), work.clone(), 8);
    Ok(Row::new("CPU-heavy tool", &[(RATE, RatioAtLeast(1.8))])
        .subject("Belljar, two cores", run(two))
        .reference("Belljar, one core", run(&two[..1])))
}

pub fn upstream(lab: &Lab) -> Result<Row> {
    let (url, port, time) = (lab.mock.url(UPSTREAM), lab.mock.port, lab.time / 2);
    let grant = format!("[[http]]\nallow = '{url}/'\n");
    let server =
        lab.serve(&lab.folder()?.add("workload", WORKLOAD)?.configure("workload", &grant)?);
    let work = Work::new("workload_fetch").with("url", json!(url)).recording(1, 0);
    let through_belljar = move || {
        server.measure(&work, BURST, |session| {
            let times = Samples::gather(time, || millis(|| session.client.burst(&work, BURST)))?;
            Ok(vec![times.median()])
        })
    };
    Ok(Row::new("64 calls that each wait 50 ms upstream", &[("ms for all", RatioAtMost(1.15))])
        .subject("Belljar", through_belljar)
        .reference("Direct", move || direct(port, time)))
}

fn direct(port: u16, time: Duration) -> Result<Vec<f64>> {
    let connections = (0..BURST).map(|_| Connection::to_loopback(port));
    let mut connections = connections.collect::<Result<Vec<_>>>()?;
    let path = |id| format!("{UPSTREAM}/{}", mark(id));
    let mut burst = || {
        for (id, connection) in (0..).zip(&mut connections) {
            let request = format!("GET {} HTTP/1.1\r\nhost: 127.0.0.1\r\n\r\n", path(id));
            connection.write(request.as_bytes())?;
        }
        let mut body = Vec::new();
        for (id, connection) in (0..).zip(&mut connections) {
            connection.read(&mut body)?;
            ensure!(body == path(id).as_bytes(), "the upstream gave a wrong answer");
        }
        Ok(())
    };
    burst()?;
    Ok(vec![Samples::gather(time, || millis(&mut burst))?.median()])
}

/// Belljar, serving `component` as `echo`.
pub fn echo_server(lab: &Lab, component: &str) -> Result<Server> {
    Ok(lab.serve(&lab.folder()?.add("echo", component)?))
}

/// Adds Belljar and both peers, each serving `echo`.
pub fn against_peers<Run>(lab: &Lab, row: Row, run: impl Fn(Server) -> Run) -> Result<Row>
where
    Run: Fn() -> Result<Vec<f64>> + 'static,
{
    Ok(row
        .subject("Belljar", run(echo_server(lab, ECHO)?))
        .reference("ACT", run(lab.act(ACT_ECHO)))
        .reference("Python SDK", run(lab.python(["echo"]))))
}

fn rate(
    lab: &Lab,
    server: Server,
    work: Work,
    in_flight: usize,
) -> impl Fn() -> Result<Vec<f64>> + use<> {
    let time = lab.time;
    move || server.measure(&work, in_flight, |it| Ok(vec![it.rate(&work, in_flight, time)?]))
}
