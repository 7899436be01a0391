//! Each interface and kind of input, at a usual size and at ten times it.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::tenfold::{self, Size, TIME_AND_MEMORY, calls};
use crate::client::Era::{self, Legacy, Modern};
use crate::folder::{ECHO, RECORDS, SERVED, WORKLOAD, copy_stem};
use crate::issuer::{Issued, issue};
use crate::lab::Lab;
use crate::row::Row;
use crate::server::Server;
use crate::server::Transport::{self, Http, Pipes, Sockets};
use crate::stats::{Samples, millis};
use crate::work::Work;

fn echoes(lab: &Lab, title: &str, server: Server) -> Result<Row> {
    calls(lab, title, server, 32, (100, "bytes"), Work::echo)
}

fn interface(lab: &Lab, title: &str, transport: Transport, era: Era) -> Result<Row> {
    echoes(lab, title, lab.serve_echo(ECHO)?.over(transport, era))
}

pub fn pipes(lab: &Lab) -> Result<Row> {
    interface(lab, "Stdio on pipes, 2025-06-18", Pipes, Legacy)
}

pub fn sockets(lab: &Lab) -> Result<Row> {
    interface(lab, "Stdio on sockets, 2025-06-18", Sockets, Legacy)
}

pub fn modern(lab: &Lab) -> Result<Row> {
    interface(lab, "Stdio on pipes, 2026-07-28", Pipes, Modern)
}

pub fn http_modern(lab: &Lab) -> Result<Row> {
    interface(lab, "HTTP, 2026-07-28", Http, Modern)
}

pub fn http_legacy(lab: &Lab) -> Result<Row> {
    interface(lab, "HTTP, 2025-06-18", Http, Legacy)
}

fn authenticated(lab: &Lab, title: &str, settings: &str, token: &str) -> Result<Row> {
    let folder = lab.folder()?.add("echo", ECHO)?.configure("belljar", settings)?;
    echoes(lab, title, lab.serve(&folder).over(Http, Modern).with_token(token))
}

pub fn token(lab: &Lab) -> Result<Row> {
    let token = "a-token-for-the-benchmark";
    authenticated(lab, "HTTP with a token", &format!("[callers.bench]\ntoken = '{token}'\n"), token)
}

pub fn jwt(lab: &Lab) -> Result<Row> {
    let Issued { settings, token } = issue(&lab.mock)?;
    authenticated(lab, "HTTP with a JWT", &settings, &token)
}

/// One call at a time to `component`, which is served under the stem `wide`.
fn input(
    lab: &Lab,
    title: &str,
    component: &str,
    usual: Size,
    work: impl Fn(usize) -> Work,
) -> Result<Row> {
    calls(lab, title, lab.serve(&lab.folder()?.add("wide", component)?), 1, usual, work)
}

fn orders(count: usize) -> Work {
    // Keys are in the order of the records' fields, in which the reply must repeat them.
    let item =
        |number| json!({"sku": format!("sku-{number}"), "count": number, "tags": ["a", "b"]});
    let order = |number| {
        let items: Value = (number..number + 4).map(item).collect();
        json!({"customer": format!("customer {number}"), "items": items})
    };
    Work::new("wide_orders").repeating("orders", (0..count).map(order).collect::<Value>())
}

pub fn nested(lab: &Lab) -> Result<Row> {
    input(lab, "Nested records, plain component", RECORDS, (50, "orders"), orders)
}

pub fn nested_sdk(lab: &Lab) -> Result<Row> {
    input(lab, "Nested records, SDK", WORKLOAD, (50, "orders"), orders)
}

pub fn numbers(lab: &Lab) -> Result<Row> {
    input(lab, "A long list", RECORDS, (10_000, "numbers"), |count| {
        Work::new("wide_numbers").repeating("numbers", (0..count).collect::<Value>())
    })
}

pub fn unicode(lab: &Lab) -> Result<Row> {
    input(lab, "Non-ASCII text", ECHO, (100, "kB"), |size| {
        Work::new("wide_echo").padded("Größe, размер, 大きさ, 📏. ", size * 1000)
    })
}

pub fn image(lab: &Lab) -> Result<Row> {
    input(lab, "An image", WORKLOAD, (150, "kB"), |size| {
        let zeros_in_base64 = format!(r#""data":"{}""#, "A".repeat(size * 1000 / 3 * 4));
        Work::new("wide_image").with("bytes", size * 1000).holding(&zeros_in_base64)
    })
}

pub fn spans(lab: &Lab) -> Result<Row> {
    input(lab, "A tool that opens spans", WORKLOAD, (100, "spans"), |count| {
        Work::new("wide_spans").with("count", count).recording(count as u64, 0)
    })
}

pub fn lines(lab: &Lab) -> Result<Row> {
    input(lab, "A tool that prints", WORKLOAD, (1000, "lines"), |count| {
        Work::new("wide_print").with("count", count).recording(0, count as u64)
    })
}

pub fn served(lab: &Lab) -> Result<Vec<Row>> {
    let folder = lab.folder()?.add("wide", SERVED)?;
    tenfold::each_interface(lab, "A `wasi:http` server's call", &folder, (10, "kB"), |size| {
        Work::new("wide_echo").padded("x", size * 1000)
    })
}

pub fn tools(lab: &Lab) -> Result<Row> {
    tenfold::row("tools/list", TIME_AND_MEMORY, (100, "tools"), |count| {
        let folder = lab.folder()?.add_copies(count, ECHO)?;
        // Compiling them all can take longer than the first list waits.
        lab.belljar().arg("list").arg(folder.path()).output()?;
        let (server, time) = (lab.serve(&folder), lab.time);
        Ok(Box::new(move || {
            server.measure(&Work::new(copy_stem(0) + "_echo"), 1, |session| {
                let mut list = || {
                    let listed = session.client.list()?;
                    ensure!(listed == count, "{listed} of {count} tools were listed");
                    Ok(())
                };
                list()?;
                let times = Samples::gather(time, || millis(&mut list))?;
                Ok(vec![times.median() * 1e3, session.process.peak_memory()?])
            })
        }))
    })
}
