//! The command line, from start to exit, at a usual size and at ten times it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use memchr::memmem;

use super::wide::{LINEAR, Size, tenfold};
use crate::folder::{ECHO, WORKLOAD, copy_stem, read, with_section};
use crate::lab::Lab;
use crate::row::Row;
use crate::server::Server;
use crate::stats::{Samples, millis};
use crate::work::{Work, wrong};

fn command<Run>(
    lab: &Lab,
    title: &'static str,
    usual: Size,
    at: impl Fn(usize) -> Result<Run>,
) -> Result<Row>
where
    Run: Fn() -> Result<f64> + 'static,
{
    let row = tenfold(Row::new(title, &[("ms", LINEAR)]), usual, |size| {
        let (run, time) = (at(size)?, lab.time);
        Ok(move || Ok(vec![Samples::gather(time, &run)?.median()]))
    });
    row.map(Row::rehearsed)
}

/// The milliseconds that `command` takes, which must print `expected`.
fn printing(command: &Server, expected: &str) -> Result<f64> {
    millis(|| {
        let printed = command.output()?;
        memmem::find(&printed, expected.as_bytes()).ok_or_else(|| wrong("the command", &printed))
    })
}

/// Runs `run` with an empty folder inside `parent`.
fn afresh(parent: &Path, run: impl FnOnce(OsString) -> Result<f64>) -> Result<f64> {
    let folder = tempfile::tempdir_in(parent)?;
    run(folder.path().into())
}

pub fn call(lab: &Lab) -> Result<Row> {
    let folder = lab.folder()?.add("echo", ECHO)?;
    command(lab, "belljar call", (10, "kB"), |size| {
        let (work, mut arguments) = (Work::echo(size * 1000), String::new());
        work.write_arguments(1, &mut arguments);
        let call = lab.belljar().args(["call", "echo", &arguments, "--dir"]).arg(folder.path());
        let sink = lab.mock.clone();
        Ok(move || {
            sink.forget_records();
            millis(|| work.check(1, &call.output()?).and_then(|()| sink.expect(work.records)))
        })
    })
}

pub fn list(lab: &Lab) -> Result<Row> {
    command(lab, "belljar list", (10, "components"), |count| {
        let list = lab.belljar().arg("list").arg(lab.folder()?.add_copies(count, ECHO)?.path());
        Ok(move || printing(&list, &format!("{}_echo", copy_stem(count - 1))))
    })
}

pub fn compile(lab: &Lab) -> Result<Row> {
    command(lab, "belljar list, empty cache", (2, "components"), |count| {
        let list = lab.belljar().arg("list").arg(lab.folder()?.add_copies(count, WORKLOAD)?.path());
        let (caches, last) = (lab.folder()?, format!("{}_compute", copy_stem(count - 1)));
        Ok(move || {
            afresh(caches.path(), |it| printing(&list.clone().env("BELLJAR_CACHE_DIR", it), &last))
        })
    })
}

fn large_component(lab: &Lab, megabytes: usize) -> Result<PathBuf> {
    let folder = lab.folder()?;
    folder.put("large", &with_section(&read(WORKLOAD)?, &vec![1; megabytes * 1_000_000]))?;
    Ok(folder.component("large"))
}

pub fn inspect(lab: &Lab) -> Result<Row> {
    command(lab, "belljar inspect", (2, "MB"), |size| {
        let inspect = lab.belljar().arg("inspect").arg(large_component(lab, size)?);
        Ok(move || printing(&inspect, "large_compute"))
    })
}

pub fn add(lab: &Lab) -> Result<Row> {
    command(lab, "belljar add", (2, "MB"), |size| {
        let add = lab.belljar().arg("add").arg(large_component(lab, size)?).arg("--dir");
        let folders = lab.folder()?;
        Ok(move || {
            afresh(folders.path(), |folder| {
                let took = millis(|| add.clone().arg(&folder).output())?;
                ensure!(Path::new(&folder).join("large.wasm").exists(), "nothing was installed");
                Ok(took)
            })
        })
    })
}
