//! Compiling in a child process, so that a hostile file can exhaust only that process.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::Signal;
use wasmparser::Parser;

use super::functions::Functions;
use super::{cache, child, engine};

pub const MAX_COMPONENT_BYTES: u64 = 256 << 20;
/// The hidden subcommand that the child runs.
pub const COMPILE_COMMAND: &str = "compile-standard-input";
const MAX_CPU_SECONDS: u64 = 600;
const MAX_MEMORY: u64 = 6 << 30;
const NICENESS: i32 = 10;
/// Compiling takes some sixteen times a component's size in memory.
const LARGE_BYTES: usize = 4 << 20;

#[derive(clap::Args)]
pub struct CompileArgs {
    /// Where the cache keeps this component's code
    #[arg(long)]
    entry: Option<PathBuf>,
    /// Where the cache keeps the functions of this component's runtime
    #[arg(long)]
    functions: Option<PathBuf>,
    /// Compile for a host whose address space is limited
    #[arg(long)]
    compact: bool,
    /// End with the host, however large the component
    #[arg(long)]
    end_with_host: bool,
}

static END_WITH_HOST: AtomicBool = AtomicBool::new(false);

/// For a process whose next start will not want what it is compiling now.
pub fn end_compiles_with_host() {
    END_WITH_HOST.store(true, Relaxed);
}

pub(super) fn is_large(bytes: usize) -> bool {
    bytes > LARGE_BYTES
}

/// Names the common things that are mistaken for a component.
pub fn check_header(bytes: &[u8]) -> Result<()> {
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
    let mentions = |word: &str| memchr::memmem::find(bytes, word.as_bytes()).is_some();
    ensure!(
        Parser::is_component(bytes) || !(mentions("openapi") || mentions("swagger")),
        "it is not a WebAssembly component; add an API's description as openapi:FILE"
    );
    ensure!(
        Parser::is_component(bytes),
        "it is not a WebAssembly component; copy or download it again"
    );
    Ok(())
}

/// Returns the serialized native code, which the child has also put at `entry`. With no `entry`, it
/// only reads `functions`. A failure that may pass is an `io::Error`.
pub(super) fn in_child_process(
    bytes: &[u8],
    entry: Option<PathBuf>,
    functions: Option<PathBuf>,
) -> Result<Vec<u8>> {
    let mut child = child::command(COMPILE_COMMAND)?
        .args(entry.iter().flat_map(|entry| [Path::new("--entry"), entry]))
        .args(functions.iter().flat_map(|file| [Path::new("--functions"), file]))
        .args(engine::is_compact().then_some("--compact"))
        .args(END_WITH_HOST.load(Relaxed).then_some("--end-with-host"))
        // A client that gives up on the host may kill its whole group.
        .process_group(0)
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot start the compiler")?;
    // The child reads everything before it writes, and its status tells of a failure.
    child.stdin.take().map(|mut input| input.write_all(bytes));
    let output = child.wait_with_output()?;
    let reached_limit =
        [Signal::XCPU, Signal::ABORT].iter().any(|it| output.status.signal() == Some(it.as_raw()));
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        Some(_) => bail!(
            "it is truncated or not a valid component ({}); copy or build it again",
            String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("belljar: ")
        ),
        None if !reached_limit => {
            Err(std::io::Error::other(format!("its compiler was killed ({})", output.status))
                .into())
        }
        None => bail!(
            "compiling it was stopped ({}); the limits are {MAX_CPU_SECONDS} s of processor time \
             and {} GiB of memory",
            output.status,
            MAX_MEMORY >> 30
        ),
    }
}

/// The child's side.
pub fn compile_standard_input(args: CompileArgs) -> Result<()> {
    child::confine(MAX_CPU_SECONDS, MAX_MEMORY)?;
    rustix::process::nice(NICENESS)?;
    die_with_parent(true)?;
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes)?;
    let compiled = compile(&bytes, args)?;
    let mut output = std::io::stdout();
    output.write_all(&compiled)?;
    Ok(output.flush()?)
}

/// A large compile outlives a host that is stopped, so that the next start finds it done. Hosts
/// that share a cache run one such at a time.
fn compile(bytes: &[u8], args: CompileArgs) -> Result<Vec<u8>> {
    let CompileArgs { entry, functions, compact, end_with_host } = args;
    let shared = entry.as_deref().filter(|_| is_large(bytes.len()));
    let turn = shared.and_then(|entry| File::open(entry.parent()?).ok());
    let _turn = turn.filter(|folder| folder.lock().is_ok());
    if let Some(entry) = shared {
        let mut compiled = Vec::new();
        if File::open(entry).is_ok_and(|entry| cache::copy_intact(&entry, &mut compiled).is_ok()) {
            return Ok(compiled);
        }
        die_with_parent(end_with_host)?;
    }
    let functions = functions.map(|file| (Arc::new(Functions::read(&file)), file));
    let for_engine = |concurrent| {
        let mut config = engine::config(compact, concurrent);
        if let Some((functions, _)) = &functions {
            config.enable_incremental_compilation(functions.clone())?;
        }
        wasmtime::Engine::new(&config)?.precompile_component(bytes)
    };
    let compiled = for_engine(false).or_else(|_| for_engine(true))?;
    if let Some(entry) = entry {
        functions.map(|(functions, file)| functions.write(&file));
        // The host notices if this failed, and warns.
        cache::store(&entry, &compiled).ok();
    }
    Ok(compiled)
}

#[cfg(target_os = "linux")]
fn die_with_parent(dies: bool) -> Result<()> {
    Ok(rustix::process::set_parent_process_death_signal(dies.then_some(Signal::KILL))?)
}

/// Only Linux has such a signal. Elsewhere an orphan ends with its work, or at its limit.
#[cfg(not(target_os = "linux"))]
fn die_with_parent(_: bool) -> Result<()> {
    Ok(())
}
