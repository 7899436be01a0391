//! Rows that measure one job at a usual size and at ten times it.

use anyhow::Result;

use crate::client::Era::Modern;
use crate::folder::Folder;
use crate::lab::Lab;
use crate::line::Target::Linear;
use crate::measure::{median, warmed};
use crate::row::{Row, Run};
use crate::server::Server;
use crate::server::Transport::Http;
use crate::stats::millis;
use crate::work::Work;

pub const TIME_AND_MEMORY: &[&str] = &["µs", "MiB at peak"];

/// A number, and what it counts.
pub type Size = (usize, &'static str);

/// Ten times the usual size is the subject, and the usual size its reference.
pub fn row(
    title: &str,
    units: &[&'static str],
    (usual, counted): Size,
    at: impl Fn(usize) -> Result<Run>,
) -> Result<Row> {
    let metrics: Vec<_> = units.iter().map(|unit| (*unit, Linear)).collect();
    let name = |size| format!("{size} {counted}");
    let row = Row::new(title, &metrics).rounds(3);
    Ok(row.subject(&name(usual * 10), at(usual * 10)?).reference(&name(usual), at(usual)?))
}

/// The time per call, and the server's memory.
pub fn calls(
    lab: &Lab,
    title: &str,
    server: Server,
    in_flight: usize,
    usual: Size,
    work: impl Fn(usize) -> Work,
) -> Result<Row> {
    let time = lab.time;
    row(title, TIME_AND_MEMORY, usual, |size| {
        Ok(warmed(server.clone(), work(size), in_flight, move |session, work| {
            Ok(vec![1e6 / session.rate(work, in_flight, time)?, session.process.peak_memory()?])
        }))
    })
}

/// `at` gives a function that does the job once, and returns its milliseconds.
pub fn command<Job>(
    lab: &Lab,
    title: &str,
    usual: Size,
    at: impl Fn(usize) -> Result<Job>,
) -> Result<Row>
where
    Job: Fn() -> Result<f64> + 'static,
{
    row(title, &["ms"], usual, |size| {
        let job = at(size)?;
        // Fills the caches.
        job()?;
        Ok(median(lab, job))
    })
}

/// `belljar call`, from start to exit.
pub fn call_command(
    lab: &Lab,
    title: &str,
    folder: &Folder,
    usual: Size,
    work: impl Fn(usize) -> Work,
) -> Result<Row> {
    command(lab, title, usual, |size| {
        let (work, mut arguments, sink) = (work(size), String::new(), lab.mock.clone());
        work.write_arguments(1, &mut arguments);
        let call = lab.command("call", folder).args([&work.tool, &arguments]);
        Ok(move || {
            sink.forget_records();
            millis(|| work.check(1, &call.output()?).and_then(|()| sink.expect(work.records)))
        })
    })
}

/// One call at a time, over stdio, over HTTP and by `belljar call`.
pub fn each_interface(
    lab: &Lab,
    title: &str,
    folder: &Folder,
    usual: Size,
    work: impl Fn(usize) -> Work,
) -> Result<Vec<Row>> {
    let server = lab.serve(folder);
    Ok(vec![
        calls(lab, &format!("{title}, over stdio"), server.clone(), 1, usual, &work)?,
        calls(lab, &format!("{title}, over HTTP"), server.over(Http, Modern), 1, usual, &work)?,
        call_command(lab, &format!("{title}, by belljar call"), folder, usual, &work)?,
    ])
}
