//! The command line, from start to exit, at a usual size and at ten times it.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::tenfold::{call_command, command};
use crate::folder::{ECHO, WORKLOAD, copy_stem, read, with_section};
use crate::lab::Lab;
use crate::row::Row;
use crate::stats::millis;
use crate::work::Work;

pub fn call(lab: &Lab) -> Result<Row> {
    let folder = lab.folder()?.add("echo", ECHO)?;
    call_command(lab, "belljar call", &folder, (10, "kB"), |size| Work::echo(size * 1000))
}

pub fn list(lab: &Lab) -> Result<Row> {
    command(lab, "belljar list", (10, "components"), |count| {
        let list = lab.belljar().arg("list").arg(lab.folder()?.add_copies(count, ECHO)?.path());
        Ok(move || list.time_printing(&format!("{}_echo", copy_stem(count - 1))))
    })
}

pub fn compile(lab: &Lab) -> Result<Row> {
    command(lab, "belljar list, empty cache", (2, "components"), |count| {
        let list = lab.belljar().arg("list").arg(lab.folder()?.add_copies(count, WORKLOAD)?.path());
        let (caches, last) = (lab.folder()?, format!("{}_compute", copy_stem(count - 1)));
        Ok(move || {
            caches.afresh(|it| list.clone().env("BELLJAR_CACHE_DIR", it).time_printing(&last))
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
        Ok(move || inspect.time_printing("large_compute"))
    })
}

pub fn add(lab: &Lab) -> Result<Row> {
    command(lab, "belljar add", (2, "MB"), |size| {
        let add = lab.belljar().arg("add").arg(large_component(lab, size)?).arg("--dir");
        let folders = lab.folder()?;
        Ok(move || {
            folders.afresh(|folder| {
                let took = millis(|| add.clone().arg(folder).output())?;
                ensure!(folder.join("large.wasm").exists(), "nothing was installed");
                Ok(took)
            })
        })
    })
}

/// The URLs are only written down.
pub fn grant(lab: &Lab) -> Result<Row> {
    const NEW: &str = "https://new.example.com/";
    command(lab, "belljar grant", (100, "rules"), |count| {
        let rule = |number| format!("[[http]]\nallow = 'https://api{number}.example.com/v1/'\n");
        let manifest: String = (0..count).map(rule).collect();
        let folder = lab.folder()?.add("workload", WORKLOAD)?;
        let grant = lab.command("grant", &folder).args(["workload", "--http", NEW]);
        Ok(move || folder.write("workload.toml", &manifest).and_then(|_| grant.time_printing(NEW)))
    })
}
