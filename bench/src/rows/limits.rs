//! How the host behaves beside tools that misbehave, and with nothing to do.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::folder::{ECHO, WORKLOAD};
use crate::lab::Lab;
use crate::line::Target::AtMost;
use crate::row::Row;
use crate::stats::{Samples, millis};
use crate::work::Work;

pub fn idle(lab: &Lab) -> Result<Row> {
    let metrics = [("% of a core", AtMost(0.2)), ("wake-ups/s", AtMost(10.0))];
    let (server, time) = (lab.serve_echo(ECHO)?, lab.time * 3);
    let run = move || {
        server.measure(&Work::echo(64), 1, |session| {
            // Lets the warm-up's spans leave.
            sleep(Duration::from_millis(250));
            let activity = session.process.watch(time)?;
            let share = activity.cpu.div_duration_f64(time);
            Ok(vec![share * 100.0, activity.wake_ups / time.as_secs_f64()])
        })
    };
    Ok(Row::new("Idle", &metrics).subject("Belljar", run).rounds(3))
}

pub fn fairness(lab: &Lab) -> Result<Row> {
    let server = lab.serve(&lab.folder()?.add("echo", ECHO)?.add("workload", WORKLOAD)?);
    let (echo, spin, time) = (Work::echo(64), Work::new("workload_spin"), lab.time);
    let run = move || {
        server.measure(&Work::new("workload_build"), 1, |session| {
            let client = &mut session.client;
            client.call(&echo)?;
            let spinning = (0..8).map(|_| client.send(&spin)).collect::<Result<Vec<_>>>()?;
            let times = Samples::gather(time, || {
                // Back to back, many calls could pass in one lucky time slice and hide the waits.
                sleep(Duration::from_millis(3));
                millis(|| client.call(&echo))
            })?;
            spinning.into_iter().try_for_each(|id| client.cancel(id))?;
            Ok(vec![times.percentile(95.0)])
        })
    };
    let row = Row::new("Echo beside eight spinning calls", &[("p95, ms", AtMost(50.0))]);
    Ok(row.subject("Belljar", run))
}

pub fn timeout(lab: &Lab) -> Result<Row> {
    let folder = lab.folder()?.add("workload", WORKLOAD)?;
    let folder = folder.configure("workload", "[limits]\ntimeout = '300ms'\n")?;
    let run = |tool| {
        let (server, work) = (lab.serve(&folder), Work::new(tool).failing("timeout"));
        move || {
            server.measure(&Work::new("workload_build"), 1, |session| {
                let took = millis(|| session.client.call(&work))?;
                ensure!(took >= 300.0, "the timeout fired early, after {took:.1} ms");
                Ok(vec![took])
            })
        }
    };
    Ok(Row::new("A 300 ms timeout", &[("ms to fire", AtMost(400.0))])
        .subject("Belljar, spinning", run("workload_spin"))
        .subject("Belljar, sleeping", run("workload_sleep")))
}
