//! Compiling in a child process, so that a hostile file can exhaust only that process.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use wasmparser::Parser;

use super::engine;

pub const MAX_COMPONENT_BYTES: u64 = 256 << 20;
/// The hidden subcommand that the child runs.
pub const COMPILE_COMMAND: &str = "compile-standard-input";
const MAX_CPU_SECONDS: u64 = 600;
const MAX_MEMORY: u64 = 6 << 30;
const NICENESS: i32 = 10;

/// Names the common things that are mistaken for a component.
pub(super) fn check_header(bytes: &[u8]) -> Result<()> {
    ensure!(!bytes.is_empty(), "it is empty; copy or download it again");
    ensure!(
        !bytes.trim_ascii_start().starts_with(b"<"),
        "it is an HTML page, not a WebAssembly component; download the raw file again"
    );
    ensure!(
        !Parser::is_core_wasm(bytes),
        "it is a core module, not a component; build it for wasm32-wasip2, or wrap it with \
         `wasm-tools component new`"
    );
    ensure!(
        Parser::is_component(bytes),
        "it is not a WebAssembly component; copy or download it again"
    );
    Ok(())
}

/// Returns the serialized native code.
pub(super) fn in_child_process(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut child = Command::new(this_program()?)
        .arg(COMPILE_COMMAND)
        .env_clear()
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot start the compiler")?;
    // The child reads everything before it writes, and its status tells of a failure.
    child.stdin.take().map(|mut input| input.write_all(bytes));
    let output = child.wait_with_output()?;
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        Some(_) => bail!(
            "it is truncated or not a valid component ({}); copy or build it again",
            String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("belljar: ")
        ),
        None => bail!(
            "compiling it was stopped ({}); the limits are {MAX_CPU_SECONDS} s of processor time \
             and {} GiB of memory",
            output.status,
            MAX_MEMORY >> 30
        ),
    }
}

/// On Linux, this very build, even after an upgrade has replaced its file.
fn this_program() -> std::io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// The child's side.
pub fn compile_standard_input() -> Result<()> {
    let caps =
        [(Resource::Cpu, MAX_CPU_SECONDS), (Resource::Data, MAX_MEMORY), (Resource::Core, 0)];
    for (resource, cap) in caps {
        let cap = Some(getrlimit(resource).current.map_or(cap, |current| current.min(cap)));
        setrlimit(resource, Rlimit { current: cap, maximum: cap })?;
    }
    rustix::process::nice(NICENESS)?;
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes)?;
    let compiled = wasmtime::Engine::new(&engine::config())?.precompile_component(&bytes)?;
    let mut output = std::io::stdout();
    output.write_all(&compiled)?;
    Ok(output.flush()?)
}
