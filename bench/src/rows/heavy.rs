//! Single calls that have much to do.

use anyhow::{Context, Result};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::json;

use super::echo::RATE;
use crate::folder::{Folder, RECORDS, RUNBOOKS, WORKLOAD};
use crate::lab::Lab;
use crate::line::Target::{AtMost, RatioAtLeast};
use crate::measure::{call_time, rate};
use crate::process::allowed_cpus;
use crate::row::Row;
use crate::work::Work;

const PAGES: usize = 10_000;
const PAGES_A_FOLDER: usize = 100;
const SERVICES: [&str; 7] = ["checkout", "cart", "catalog", "search", "ledger", "mail", "gateway"];
const SYMPTOMS: [&str; 5] = ["latency", "errors", "restarts", "memory", "timeouts"];

pub fn cores(lab: &Lab) -> Result<Row> {
    let cpus = allowed_cpus()?;
    let two = cpus.get(..2).context("this row needs two cores")?;
    let server = lab.serve(&lab.folder()?.add("workload", WORKLOAD)?);
    let work = Work::new("workload_compute").with("steps", 5_000_000);
    let run = |cpus| rate(lab, server.clone().pinned(cpus), work.clone(), 8);
    Ok(Row::new("A CPU-heavy tool", &[(RATE, RatioAtLeast(1.8))])
        .subject("Belljar, two cores", run(two))
        .reference("Belljar, one core", run(&two[..1])))
}

pub fn bytes(lab: &Lab) -> Result<Row> {
    let server = lab.serve(&lab.folder()?.add("records", RECORDS)?);
    let bytes: Vec<u8> = (0..=u8::MAX).cycle().take(1 << 20).collect();
    let work = Work::new("records_bytes").repeating("bytes", json!(BASE64.encode(bytes)));
    let row =
        Row::new("1 MiB of `list<u8>` in and out of a plain function", &[("ms", AtMost(10.0))]);
    Ok(row.subject("Belljar", call_time(lab, server, work)))
}

pub fn runbooks(lab: &Lab) -> Result<Row> {
    let pages = lab.folder()?;
    for number in 0..PAGES {
        let team = Folder::at(pages.path().join(format!("team-{}", number / PAGES_A_FOLDER)))?;
        team.write(&format!("page-{number}.md"), &runbook(number))?;
    }
    let mount = format!("[[mount]]\nhost = {}\nguest = '/runbooks'\n", json!(pages.path()));
    let folder =
        lab.folder()?.add("search_runbooks", RUNBOOKS)?.configure("search_runbooks", &mount)?;
    let work = Work::without_text("search_runbooks", &format!(r#""searched":{PAGES}"#))
        .with("query", json!("checkout latency"))
        .recording(1, 0);
    let row = Row::new("Searching 10,000 runbooks", &[("ms", AtMost(400.0))]);
    Ok(row.subject("Belljar", call_time(lab, lab.serve(&folder), work)).rounds(3))
}

/// About as long as the demo's.
fn runbook(number: usize) -> String {
    let (service, symptom) = (SERVICES[number % SERVICES.len()], SYMPTOMS[number % SYMPTOMS.len()]);
    format!(
        "# {service}: high {symptom} in region {number}\n\n\
         The alert fires when {symptom} of {service} stay above their budget for five minutes.\n\n\
         ## Find the cause\n\n\
         1. Open the {service} dashboard, and compare the last hour with the same hour yesterday.\n\
         2. Look for a deploy or a changed flag shortly before the rise.\n\
         3. Check the connection pool, and each dependency's own alerts.\n\n\
         ## Mend it\n\n\
         Roll back the latest release if the times match. Otherwise add two replicas, and drain \
         the slowest node. If that does not help within ten minutes, page the team that owns \
         {service}, and note what you tried in incident {number}.\n"
    )
}
