//! Starting, with compiled code in the cache.

use std::time::Instant;

use anyhow::Result;

use crate::folder::{ACT_ECHO, ECHO, PYTHON_ECHO, copy_stem};
use crate::lab::Lab;
use crate::line::Target::{AtMost, RatioAtMost};
use crate::peers::{self, PYTHON};
use crate::row::{Row, Run};
use crate::server::{Server, Session};
use crate::stats::millis_since;
use crate::work::Work;

const FIRST_RESULT: &str = "ms to first result";
const COMPONENTS: usize = 100;

pub fn hundred(lab: &Lab) -> Result<Row> {
    let stems = || (0..COMPONENTS).map(copy_stem);
    let tools: Vec<_> = stems().map(|stem| format!("{stem}_echo")).collect();
    let belljar = lab.serve(&lab.folder()?.add_copies(COMPONENTS, ECHO)?);
    let copies = lab.folder()?.add_copies(COMPONENTS, ACT_ECHO)?;
    // ACT serves one component per process.
    let acts = stems().map(|stem| peers::act(lab, copies.component(&stem))).collect();

    let metrics = [(FIRST_RESULT, RatioAtMost(0.5)), ("MiB", RatioAtMost(0.5))];
    Ok(Row::new("100 components, warm start", &metrics)
        .subject("Belljar", start(vec![belljar], tools.clone()))
        .reference("ACT", start(acts, vec!["echo".into()]))
        .reference("Python SDK", start(vec![peers::python(lab, &tools)], tools))
        .rehearsed()
        .rounds(3))
}

pub fn python(lab: &Lab) -> Result<Row> {
    let run = |server| start(vec![server], vec!["echo".into()]);
    Ok(Row::new("A Python tool, warm start", &[(FIRST_RESULT, AtMost(100.0))])
        .race(lab, lab.serve_echo(PYTHON_ECHO)?, &[PYTHON], run)
        .rehearsed())
}

/// Starts all `servers`, which each have `tools`, and calls every tool, from the last. Gives the
/// time to the first result, and the memory held after the last.
fn start(servers: Vec<Server>, tools: Vec<String>) -> Run {
    Box::new(move || {
        let started = Instant::now();
        let mut sessions = servers.iter().map(Server::launch).collect::<Result<Vec<_>>>()?;
        let mut first_result = None;
        for session in sessions.iter_mut().rev() {
            session.client.handshake()?;
            for tool in tools.iter().rev() {
                session.client.call(&Work::new(tool))?;
                first_result.get_or_insert_with(|| millis_since(started));
            }
        }
        let memory = sessions.iter().map(|it| it.process.proportional_memory());
        let memory = memory.sum::<Result<f64>>()?;
        sessions.into_iter().try_for_each(Session::finish)?;
        Ok(first_result.into_iter().chain([memory]).collect())
    })
}
