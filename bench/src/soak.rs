//! Good, trapping, timing-out and cancelled calls, while components are replaced, manifests are
//! rewritten in place, and the client now and then stops reading.

use std::collections::{HashMap, HashSet};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use memchr::memmem;

use crate::client::Client;
use crate::folder::{ECHO, Folder, WORKLOAD, read, with_section};
use crate::lab::Lab;
use crate::process::{Process, eventually};
use crate::work::{Work, number_after, wrong};

const STAGES: u64 = 10;
const IN_FLIGHT: usize = 32;
const REPLACE_EVERY: Duration = Duration::from_millis(500);
const HASTY: &str = "[limits]\ntimeout = '20ms'\n[tools.image]\nhidden = true\n";
/// How long the client leaves large results unread, and a manifest half written.
const STALL: Duration = Duration::from_millis(450);
const BUILD: &str = "build-";

struct Gauge {
    name: &'static str,
    read: fn(&Process) -> Result<f64>,
    /// How far the last reading may pass the greatest of the first half.
    slack: f64,
}

const GAUGES: [Gauge; 3] = [
    Gauge { name: "Memory, MiB", read: Process::proportional_memory, slack: 16.0 },
    Gauge { name: "Descriptors", read: Process::descriptors, slack: 2.0 },
    Gauge { name: "Threads", read: Process::threads, slack: 2.0 },
];

pub fn run(lab: &Lab, calls: u64) -> Result<()> {
    let folder = lab.folder()?.add("echo", ECHO)?.add("workload", WORKLOAD)?;
    let folder = folder.add("hasty", WORKLOAD)?.configure("hasty", HASTY)?;
    // Every replacement is new, and would only crowd the lasting cache.
    let server = lab.serve(&folder).env("BELLJAR_CACHE_DIR", lab.folder()?.path());
    let mut session = server.start()?;
    session.client.list()?;
    let mut soak = Soak::new(folder)?;

    println!("| Calls | Seconds | Replacements | {} |", GAUGES.map(|it| it.name).join(" | "));
    println!("|---|---|---|---|---|---|");
    let (started, mut readings) = (Instant::now(), Vec::new());
    for stage in 1..=STAGES {
        soak.call_until(&mut session.client, calls * stage / STAGES)?;
        soak.stall(&mut session.client)?;
        soak.settle(&mut session.client)?;
        let reading = GAUGES.iter().map(|gauge| (gauge.read)(&session.process));
        let reading = reading.collect::<Result<Vec<_>>>()?;
        let cells: String = reading.iter().map(|figure| format!(" {figure:.0} |")).collect();
        println!("| {} | {} | {} |{cells}", soak.calls, started.elapsed().as_secs(), soak.replaced);
        readings.push(reading);
    }
    session.finish()?;

    for (index, Gauge { name, slack, .. }) in GAUGES.iter().enumerate() {
        let early = readings[..readings.len() / 2].iter().map(|it| it[index]).fold(0.0, f64::max);
        let last = readings[readings.len() - 1][index];
        ensure!(last <= early + slack, "not flat: {name} rose from {early:.0} to {last:.0}");
    }
    println!("\nNo reply or span was lost. Memory, descriptors and threads are flat.");
    Ok(())
}

struct Soak {
    folder: Folder,
    echo: Vec<u8>,
    workload: Vec<u8>,
    mix: Mix,
    calls: u64,
    replaced: u64,
    cancelled: HashSet<u64>,
}

impl Soak {
    fn new(folder: Folder) -> Result<Self> {
        let (echo, workload, mix) = (read(ECHO)?, read(WORKLOAD)?, Mix::new());
        Ok(Self { folder, echo, workload, mix, calls: 0, replaced: 0, cancelled: HashSet::new() })
    }

    fn call_until(&mut self, client: &mut Client, total: u64) -> Result<()> {
        let mut waiting = HashMap::new();
        let mut doomed = None;
        let mut next_replacement = Instant::now();
        while self.calls < total || !waiting.is_empty() {
            if self.calls < total && next_replacement <= Instant::now() {
                self.replace()?;
                next_replacement = Instant::now() + REPLACE_EVERY;
            }
            while self.calls < total && waiting.len() < IN_FLIGHT {
                let (work, fate) = self.mix.pick(self.calls);
                let id = client.send(work)?;
                if fate == Fate::Answered {
                    waiting.insert(id, self.calls);
                } else {
                    // One that is cancelled before it begins has no span.
                    client.due.spans -= 1;
                    self.cancelled.insert(id);
                    // Each runs until the next such call, so most are cancelled in mid-flight.
                    doomed.replace(id).map_or(Ok(()), |id| client.cancel(id))?;
                }
                self.calls += 1;
            }
            if self.calls == total {
                doomed.take().map_or(Ok(()), |id| client.cancel(id))?;
            }
            if !waiting.is_empty() {
                self.receive(client, &mut waiting)?;
            }
        }
        Ok(())
    }

    /// `waiting` has the number in the mix of each call, by id.
    fn receive(&self, client: &mut Client, waiting: &mut HashMap<u64, u64>) -> Result<()> {
        let id = client.receive().with_context(|| format!("{} calls wait", waiting.len()))?;
        let Some(number) = waiting.remove(&id) else {
            let call = if self.cancelled.contains(&id) { "a cancelled call" } else { "no call" };
            return Err(wrong(call, &client.reply));
        };
        self.mix.pick(number).0.check(id, &client.reply)
    }

    /// Leaves large results unread while a manifest is half written, which must show no hidden tool.
    fn stall(&mut self, client: &mut Client) -> Result<()> {
        let (tools, manifest) = (client.list()?, self.folder.path().join("hasty.toml"));
        std::fs::write(&manifest, &HASTY[..HASTY.find("[tools").unwrap_or_default()])?;
        let large = Work::new("workload_image").with("bytes", 2 << 20);
        (0..IN_FLIGHT).try_for_each(|_| client.send(&large).map(drop))?;
        sleep(STALL);
        for _ in 0..IN_FLIGHT {
            large.check(client.receive()?, &client.reply)?;
        }
        ensure!(client.list()? == tools, "a half-written manifest changed the list");
        Ok(std::fs::write(manifest, HASTY)?)
    }

    /// Replaces one of the three components with bytes that the host has never seen.
    fn replace(&mut self) -> Result<()> {
        self.replaced += 1;
        let digits = format!("{:08}", self.replaced);
        let stem = ["workload", "echo", "hasty"][self.replaced as usize % 3];
        if stem == "echo" {
            return self.folder.put(stem, &with_section(&self.echo, digits.as_bytes()));
        }
        let at = memmem::find(&self.workload, format!("{BUILD}00000000").as_bytes());
        let at = at.context("the workload component has no build number")? + BUILD.len();
        let mut bytes = self.workload.clone();
        bytes[at..at + digits.len()].copy_from_slice(digits.as_bytes());
        self.folder.put(stem, &bytes)
    }

    /// Waits until the newest `workload` serves and the host rests, so that readings compare.
    fn settle(&self, client: &mut Client) -> Result<()> {
        let newest = self.replaced - self.replaced % 3;
        eventually("a replaced component to serve", || {
            client.call(&self.mix.good)?;
            Ok((number_after(&client.reply, BUILD) == Some(newest)).then_some(()))
        })?;
        sleep(Duration::from_secs(2));
        Ok(())
    }
}

#[derive(PartialEq)]
enum Fate {
    Answered,
    Cancelled,
}

struct Mix {
    echo: Work,
    good: Work,
    trap: Work,
    /// A spin and a sleep.
    timeouts: [Work; 2],
    endless: [Work; 2],
}

impl Mix {
    fn new() -> Self {
        Self {
            echo: Work::echo(64),
            good: Work::new("workload_build"),
            trap: Work::new("workload_trap").failing("trap"),
            timeouts: ["hasty_spin", "hasty_sleep"].map(|it| Work::new(it).failing("timeout")),
            endless: ["workload_spin", "workload_sleep"].map(Work::new),
        }
    }

    /// Of each 1,000 calls, 50 trap, 2 time out and 20 are cancelled.
    fn pick(&self, number: u64) -> (&Work, Fate) {
        match number % 1000 {
            1 => (&self.timeouts[0], Fate::Answered),
            501 => (&self.timeouts[1], Fate::Answered),
            2 => (&self.endless[0], Fate::Cancelled),
            place if place % 50 == 2 => (&self.endless[1], Fate::Cancelled),
            place if place % 20 == 3 => (&self.trap, Fate::Answered),
            place if place % 2 == 0 => (&self.good, Fate::Answered),
            _ => (&self.echo, Fate::Answered),
        }
    }
}
