//! `[limits]`: how much one component may use.

use std::fmt;
use std::num::NonZeroU32;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::{Rate, Size, Timeout};

const MAX_HANDLES: u64 = 1024;
const MIN_HANDLES: u64 = 32;
/// The most that macOS grants.
const PORTABLE_DESCRIPTORS: u64 = 10_240;

/// How much a component may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LimitSettings {
    /// Wall time for one call, queueing included. Default "30s".
    timeout: Option<Timeout>,
    /// All of one instance's memories and tables together. Default "256MiB".
    memory: Option<Size>,
    /// The size of one result. Default "4MiB".
    output: Option<Size>,
    /// Calls that run at once; further ones queue. Default 64.
    concurrency: Option<NonZeroU32>,
    /// Calls in a period, such as "100/s". Default: no limit.
    rate: Option<Rate>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub timeout: Timeout,
    pub memory: Size,
    pub output: Size,
    pub concurrency: u32,
    pub rate: Option<Rate>,
}

impl LimitSettings {
    /// These limits, then the host's, then the defaults.
    pub fn over(&self, host: &Self) -> Limits {
        Limits {
            timeout: self.timeout.or(host.timeout).unwrap_or(Timeout(Duration::from_secs(30))),
            memory: self.memory.or(host.memory).unwrap_or(Size(256 << 20)),
            output: self.output.or(host.output).unwrap_or(Size(4 << 20)),
            concurrency: self.concurrency.or(host.concurrency).map_or(64, NonZeroU32::get),
            rate: self.rate.or(host.rate),
        }
    }
}

impl Limits {
    /// Handles for one call. Files are descriptors, of which a component may hold half at most.
    pub(super) fn handles(&self, has_files: bool) -> usize {
        let share = descriptors() / 2 / u64::from(self.concurrency);
        (if has_files { share.clamp(MIN_HANDLES, MAX_HANDLES) } else { MAX_HANDLES }) as usize
    }
}

/// HTTP requests that one component may have open; further ones wait.
pub(super) fn connections() -> usize {
    (descriptors() / 4).clamp(1, MAX_HANDLES) as usize
}

fn descriptors() -> u64 {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

impl fmt::Display for Limits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { timeout, memory, output, concurrency, rate } = self;
        write!(
            f,
            "timeout {timeout}, memory {memory}, output {output}, concurrency {concurrency}"
        )?;
        rate.map_or(Ok(()), |rate| write!(f, ", rate {rate}"))
    }
}

/// The usual soft limit, 1,024, suits neither many components nor many connections.
pub(super) fn raise_descriptor_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let current = Some(maximum.unwrap_or(PORTABLE_DESCRIPTORS));
    setrlimit(Resource::Nofile, Rlimit { current, maximum }).ok();
}
