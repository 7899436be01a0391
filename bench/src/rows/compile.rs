//! Loading components whose code is not in the cache.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::folder::{ECHO, JAVASCRIPT_ECHO, PYTHON_ECHO, QUICKJS_ECHO};
use crate::lab::Lab;
use crate::line::Target::{AtMost, RatioAtMost};
use crate::process::{allowed_cpus, eventually};
use crate::row::Row;
use crate::server::Server;
use crate::stats::millis_since;

/// Holds the Python and JavaScript guests again, each built with one line changed.
const EDITED: &str = "target/bench/edited";

pub fn edit(lab: &Lab) -> Result<Vec<Row>> {
    [("Python", PYTHON_ECHO), ("StarlingMonkey", JAVASCRIPT_ECHO), ("QuickJS", QUICKJS_ECHO)]
        .into_iter()
        .map(|(language, original)| after_an_edit(lab, language, original))
        .collect()
}

/// The two loads share only the cache: each has its own process and folder.
fn after_an_edit(lab: &Lab, language: &str, original: &str) -> Result<Row> {
    let listing = |component: &str| {
        anyhow::Ok(lab.belljar().arg("list").arg(lab.folder()?.add("echo", component)?.path()))
    };
    let (first, edited) =
        (listing(original)?, listing(&original.replace("target/guests", EDITED))?);
    let (after_first, caches) = (lab.folder()?, lab.folder()?);
    load(&first, after_first.path())?;

    let copy = lab.program("cp").arg("--archive").arg(after_first.path().join("."));
    let copies = caches.clone();
    let again = move || {
        copies.afresh(|cache| copy.clone().arg(cache).output().and_then(|_| load(&edited, cache)))
    };
    let title = format!("Loading a {language} component after an edit");
    Ok(Row::new(&title, &[("ms", RatioAtMost(0.25))])
        .subject("Belljar", again)
        .reference("Belljar, the first load", move || caches.afresh(|cache| load(&first, cache)))
        .rounds(2))
}

fn load(list: &Server, cache: &Path) -> Result<Vec<f64>> {
    Ok(vec![list.clone().env("BELLJAR_CACHE_DIR", cache).time_printing("echo_divide")?])
}

/// On one core, where the two large components outlast the first list's wait.
pub fn first_list(lab: &Lab) -> Result<Row> {
    const TOOLS: usize = 7;
    let folder = lab.folder()?.add("echo", ECHO)?;
    let folder = folder.add("python", PYTHON_ECHO)?.add("javascript", JAVASCRIPT_ECHO)?;
    let (server, caches) = (lab.serve(&folder).pinned(&allowed_cpus()?[..1]), lab.folder()?);
    let run = move || {
        caches.afresh(|cache| {
            let started = Instant::now();
            let mut session = server.clone().env("BELLJAR_CACHE_DIR", cache).start()?;
            ensure!(session.client.list()? > 0, "the small component was not listed");
            let took = millis_since(started);
            eventually("every tool", || Ok((session.client.list()? >= TOOLS).then_some(())))?;
            session.finish().map(|()| vec![took / 1e3])
        })
    };
    let row = Row::new("The first list, while components compile", &[("s", AtMost(8.0))]);
    Ok(row.subject("Belljar", run).rounds(1))
}
