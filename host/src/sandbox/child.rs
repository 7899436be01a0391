//! This program again, as a process whose time and memory are capped.

use std::io::Result;
use std::process::{Command, Stdio};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Runs a hidden subcommand, with none of the host's environment.
pub fn command(subcommand: &str) -> Result<Command> {
    // On Linux, this very build, even after an upgrade has replaced its file.
    let program =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(program);
    command.arg(subcommand).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped());
    // Left to itself the allocator maps 1 GiB at the start, which a lower cap would count as used.
    command.env("MIMALLOC_ARENA_RESERVE", "32MiB");
    Ok(command)
}

/// The child's first step. A limit that is already lower stays.
pub fn confine(cpu_seconds: u64, memory: u64) -> Result<()> {
    // macOS counts all of the address space as data, and refuses a cap below what is mapped.
    let memory = cfg!(target_os = "linux").then_some((Resource::Data, memory));
    for (resource, cap) in
        [(Resource::Cpu, cpu_seconds), (Resource::Core, 0)].into_iter().chain(memory)
    {
        let limit = getrlimit(resource);
        // Below the hard limit, at which the kill would look like anyone's.
        let inherited = [limit.current, limit.maximum.map(|it| it.saturating_sub(1))];
        let current = inherited.into_iter().flatten().chain([cap]).min();
        setrlimit(resource, Rlimit { current, ..limit })?;
    }
    Ok(())
}
