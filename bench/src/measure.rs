//! The usual ways to measure a contender. Each function returns what makes one round.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::lab::Lab;
use crate::row::Run;
use crate::server::{Server, Session};
use crate::stats::{Samples, millis, millis_since};
use crate::work::Work;

/// A peer is steady once this many windows in a row are no faster than an earlier one.
const QUIET_WINDOWS: u32 = 4;
const WINDOW: Duration = Duration::from_millis(400);
const NOISE: f64 = 1.03;

/// Belljar starts afresh in each round, since its spans are counted when it exits. A peer is
/// warmed until its rate is steady, which takes Node seconds, and is kept for the later rounds.
pub fn warmed(
    server: Server,
    work: Work,
    in_flight: usize,
    figures: impl Fn(&mut Session, &Work) -> Result<Vec<f64>> + 'static,
) -> Run {
    let kept = Cell::new(None);
    Box::new(move || {
        if !server.is_peer() {
            return server.measure(&work, in_flight, |session| figures(session, &work));
        }
        let mut session = kept.take().map_or_else(|| steady(&server, &work, in_flight), Ok)?;
        session.client.reconnect();
        session.client.keep_busy(&work, in_flight, WINDOW / 2)?;
        let figures = figures(&mut session, &work)?;
        kept.set(Some(session));
        Ok(figures)
    })
}

fn steady(server: &Server, work: &Work, in_flight: usize) -> Result<Session> {
    let mut session = server.start()?;
    let (mut best, mut quiet) = (0.0, 0);
    while quiet < QUIET_WINDOWS {
        let rate = session.rate(work, in_flight, WINDOW)?;
        (best, quiet) = if rate > best * NOISE { (rate, 0) } else { (best, quiet + 1) };
    }
    Ok(session)
}

/// Calls per second.
pub fn rate(lab: &Lab, server: Server, work: Work, in_flight: usize) -> Run {
    let time = lab.time;
    warmed(server, work, in_flight, move |it, work| Ok(vec![it.rate(work, in_flight, time)?]))
}

/// Percentiles of the time of one call after another, in µs.
pub fn latency(lab: &Lab, server: Server, work: Work, percents: &'static [f64]) -> Run {
    let time = lab.time;
    warmed(server, work, 1, move |session, work| {
        let times = Samples::gather(time, || millis(|| session.client.call(work)))?;
        Ok(percents.iter().map(|percent| times.percentile(*percent) * 1e3).collect())
    })
}

/// The median time of one call after another, in ms.
pub fn call_time(lab: &Lab, server: Server, work: Work) -> Run {
    let run = latency(lab, server, work, &[50.0]);
    Box::new(move || Ok(vec![run()?[0] / 1e3]))
}

/// The median of a figure that is taken over and over.
pub fn median(lab: &Lab, sample: impl Fn() -> Result<f64> + 'static) -> Run {
    let time = lab.time;
    Box::new(move || Ok(vec![Samples::gather(time, &sample)?.median()]))
}

/// Starts all `servers` at once, and asks each for its tools, of which there must be at least
/// `tools` in all. Gives the milliseconds until the last list, and their summed `memory`.
pub fn listing(servers: Vec<Server>, tools: usize, memory: fn(&Session) -> Result<f64>) -> Run {
    Box::new(move || {
        let started = Instant::now();
        let mut sessions = servers.iter().map(Server::launch).collect::<Result<Vec<_>>>()?;
        let mut listed = 0;
        for Session { client, .. } in &mut sessions {
            client.handshake()?;
            listed += client.list()?;
        }
        let figures = vec![millis_since(started), sessions.iter().map(memory).sum::<Result<_>>()?];
        ensure!(listed >= tools, "only {listed} of {tools} tools were listed");
        sessions.into_iter().try_for_each(Session::finish).map(|()| figures)
    })
}
