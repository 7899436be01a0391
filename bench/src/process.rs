//! A child process, and what Linux's `/proc` says of it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};

use crate::wire::PATIENCE;

/// Killed when dropped.
pub struct Process {
    child: Child,
    proc: PathBuf,
}

#[derive(Clone, Copy, Default)]
pub struct Activity {
    pub cpu: Duration,
    pub wake_ups: f64,
}

impl Process {
    pub fn spawn(mut command: Command) -> Result<Self> {
        let child = command.spawn().with_context(|| unbuilt(command.get_program().as_ref()))?;
        Ok(Self { proc: format!("/proc/{}", child.id()).into(), child })
    }

    /// The most memory that it has held, in MiB.
    pub fn peak_memory(&self) -> Result<f64> {
        Ok(number(&self.proc.join("status"), "VmHWM")? / 1024.0)
    }

    /// Its memory in MiB, with each shared page divided among the processes that share it.
    pub fn proportional_memory(&self) -> Result<f64> {
        Ok(number(&self.proc.join("smaps_rollup"), "Pss")? / 1024.0)
    }

    pub fn threads(&self) -> Result<f64> {
        number(&self.proc.join("status"), "Threads")
    }

    pub fn descriptors(&self) -> Result<f64> {
        Ok(fs::read_dir(self.proc.join("fd"))?.count() as f64)
    }

    /// What it does in the next `time`.
    pub fn watch(&self, time: Duration) -> Result<Activity> {
        let before = self.activity_by_thread()?;
        sleep(time);
        let mut total = Activity::default();
        for (thread, now) in self.activity_by_thread()? {
            let then = before.get(&thread).copied().unwrap_or_default();
            total.cpu += now.cpu - then.cpu;
            total.wake_ups += now.wake_ups - then.wake_ups;
        }
        Ok(total)
    }

    fn activity_by_thread(&self) -> Result<HashMap<OsString, Activity>> {
        let read = |thread: &Path| -> Result<Activity> {
            let times = fs::read_to_string(thread.join("schedstat"))?;
            let cpu = Duration::from_nanos(times.split(' ').next().unwrap_or_default().parse()?);
            Ok(Activity {
                cpu,
                wake_ups: number(&thread.join("status"), "voluntary_ctxt_switches")?,
            })
        };
        let mut threads = HashMap::new();
        for thread in fs::read_dir(self.proc.join("task"))?.flatten() {
            match read(&thread.path()) {
                Err(_) if !thread.path().exists() => None,
                activity => threads.insert(thread.file_name(), activity?),
            };
        }
        Ok(threads)
    }

    /// Waits until it listens, and returns the port. The peers do not print one that they chose.
    pub fn await_port(&mut self) -> Result<u16> {
        eventually("the server to listen", || {
            ensure!(self.child.try_wait()?.is_none(), "the server exited");
            self.port()
        })
    }

    fn port(&self) -> Result<Option<u16>> {
        const LISTENING: &str = "0A";
        let descriptors = fs::read_dir(self.proc.join("fd"))?.flatten();
        let open: Vec<_> = descriptors.flat_map(|entry| fs::read_link(entry.path())).collect();
        Ok(fs::read_to_string(self.proc.join("net/tcp"))?.lines().find_map(|line| {
            let fields: Vec<_> = line.split_whitespace().collect();
            let [_, address, _, LISTENING, _, _, _, _, _, inode, ..] = fields[..] else {
                return None;
            };
            let port = u16::from_str_radix(address.split_once(':')?.1, 16).ok()?;
            open.contains(&format!("socket:[{inode}]").into()).then_some(port)
        }))
    }

    pub fn terminate(&self) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.child), Signal::TERM)?)
    }

    pub fn await_exit(mut self) -> Result<()> {
        let status = eventually("the server to exit", || Ok(self.child.try_wait()?))?;
        ensure!(status.success(), "the server ended with {status}");
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.child.kill().is_ok() {
            self.child.wait().ok();
        }
    }
}

pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let started = Instant::now();
    loop {
        if let Some(found) = attempt()? {
            return Ok(found);
        }
        ensure!(started.elapsed() < PATIENCE, "waited {PATIENCE:?} for {what}");
        sleep(Duration::from_millis(10));
    }
}

pub fn unbuilt(path: &Path) -> String {
    format!("cannot use {}; run `make bench` in the repository's root", path.display())
}

/// The CPUs that this process may run on.
pub fn allowed_cpus() -> Result<Vec<u32>> {
    let mut cpus = Vec::new();
    for range in field("/proc/self/status".as_ref(), "Cpus_allowed_list")?.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        cpus.extend(first.parse::<u32>()?..=last.parse()?);
    }
    Ok(cpus)
}

/// The value of a `name: value` line.
pub fn field(file: &Path, name: &str) -> Result<String> {
    let text = fs::read_to_string(file).with_context(|| format!("reading {}", file.display()))?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    let found = fields.find(|(key, _)| key.trim() == name);
    Ok(found.with_context(|| format!("{} has no {name}", file.display()))?.1.trim().into())
}

fn number(file: &Path, name: &str) -> Result<f64> {
    Ok(field(file, name)?.trim_end_matches(" kB").parse()?)
}
