//! Calls that arrive at a fixed rate above a component's capacity, whether or not earlier ones are done.

use std::collections::HashMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::client::Client;
use crate::folder::WORKLOAD;
use crate::lab::Lab;
use crate::line::Target::AtMost;
use crate::row::Row;
use crate::work::Work;

/// With a timeout of 1 s, a call that has waited for another cannot finish.
const CALL_TIME: Duration = Duration::from_millis(600);
const CALLS_THAT_FIT: u32 = 15;
const LOOK_EVERY: Duration = Duration::from_millis(2);

pub fn open_loop(lab: &Lab) -> Result<Row> {
    let manifest = "[limits]\nconcurrency = 1\ntimeout = '1s'\n";
    let folder = lab.folder()?.add("workload", WORKLOAD)?.configure("workload", manifest)?;
    let run = |times_capacity: f64| {
        let server = lab.serve(&folder);
        move || {
            server.measure(&Work::new("workload_build"), 1, |it| {
                offer(&mut it.client, times_capacity)
            })
        }
    };
    let metrics =
        [("% of capacity lost", AtMost(20.0)), ("longest wait for a refusal, ms", AtMost(1000.0))];
    Ok(Row::new("Overload of a 600 ms tool with a 1 s timeout", &metrics)
        .subject("Belljar, 1.2x capacity", run(1.2))
        .subject("Belljar, 2x", run(2.0))
        .subject("Belljar, 5x", run(5.0))
        .rounds(1))
}

fn offer(client: &mut Client, times_capacity: f64) -> Result<Vec<f64>> {
    let work = Work::new("workload_wait").with("milliseconds", CALL_TIME.as_millis());
    let (refusal, timeout) = (work.clone().failing("overloaded"), work.clone().failing("timeout"));
    let (gap, calls) =
        (CALL_TIME.div_f64(times_capacity), (f64::from(CALLS_THAT_FIT) * times_capacity) as u32);
    let (started, mut sent, mut waiting) = (Instant::now(), 0, HashMap::new());
    let (mut succeeded, mut longest_refusal) = (0, Duration::ZERO);
    while sent < calls || !waiting.is_empty() {
        if sent < calls && started.elapsed() >= gap * sent {
            waiting.insert(client.send(&work)?, Instant::now());
            sent += 1;
        }
        for (id, reply) in client.replies_so_far()? {
            let sent_at = waiting.remove(&id).context("a reply came to no call")?;
            if refusal.check(id, &reply).is_ok() {
                longest_refusal = longest_refusal.max(sent_at.elapsed());
            } else if timeout.check(id, &reply).is_err() {
                work.check(id, &reply)?;
                succeeded += 1;
            }
        }
        sleep(LOOK_EVERY);
    }
    let used = (CALL_TIME * succeeded).div_duration_f64(started.elapsed());
    Ok(vec![100.0 * (1.0 - used), longest_refusal.as_secs_f64() * 1e3])
}
