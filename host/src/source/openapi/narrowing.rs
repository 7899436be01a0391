//! jq filters and large responses, in a child process, so that one can exhaust only that process.

use std::io::{BufRead, Write};
use std::process::Stdio;
use std::sync::LazyLock;

use anyhow::Result;
use belljar_openapi::{Narrowing, check_filter};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::sync::Semaphore;

use crate::sandbox::{Environment, child, cores};

/// The hidden subcommand that the child runs.
pub const NARROW_COMMAND: &str = "narrow-standard-input";
const MAX_CPU_SECONDS: u64 = 5;
const MAX_MEMORY: u64 = 512 << 20;

/// The first line of the child's input. The response's text is the rest.
#[derive(Serialize, Deserialize)]
enum Job {
    Check(String),
    Run(Narrowing),
}

/// Says what is wrong with a filter, if anything.
pub async fn check(filter: &str) -> Result<(), String> {
    in_child_process(Job::Check(filter.into()), "").await.map(drop)
}

/// Gives up before the call's timeout, which would hide that the request itself succeeded.
pub async fn run(
    environment: &Environment,
    narrowing: &Narrowing,
    text: &str,
) -> Result<String, String> {
    if !narrowing.is_needed(text) {
        return Ok(text.into());
    }
    let nearly_out = environment.sandbox.limits.timeout.0.mul_f32(0.9);
    tokio::select! {
        outcome = in_child_process(Job::Run(narrowing.clone()), text) => outcome,
        () = environment.clock.reach(nearly_out) => Err("it ran out of time or memory".into()),
    }
}

async fn in_child_process(job: Job, text: &str) -> Result<String, String> {
    // Twice the cores, so that a few endless filters keep no other waiting.
    static TURNS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(2 * cores()));
    let _turn = TURNS.acquire().await;
    let output = async {
        let mut command = tokio::process::Command::from(child::command(NARROW_COMMAND)?);
        let mut child = command.stderr(Stdio::null()).kill_on_drop(true).spawn()?;
        // The child reads everything before it writes, and its status tells of a failure.
        if let Some(mut input) = child.stdin.take() {
            input.write_all((serde_json::to_string(&job)? + "\n").as_bytes()).await.ok();
            input.write_all(text.as_bytes()).await.ok();
        }
        child.wait_with_output().await
    };
    let output =
        output.await.map_err(|error| format!("its process could not be started ({error})"))?;
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| {
        let memory = MAX_MEMORY >> 20;
        Err(format!(
            "it ran out of time or memory, of which it has {MAX_CPU_SECONDS} s and {memory} MiB"
        ))
    })
}

/// The child's side.
pub fn narrow_standard_input() -> Result<()> {
    child::confine(MAX_CPU_SECONDS, MAX_MEMORY)?;
    let (mut input, mut job) = (std::io::stdin().lock(), String::new());
    input.read_line(&mut job)?;
    let text = std::io::read_to_string(input)?;
    let outcome = match serde_json::from_str(&job)? {
        Job::Check(filter) => check_filter(&filter).map(|()| String::new()),
        Job::Run(narrowing) => narrowing.run(&text),
    };
    let mut output = std::io::stdout();
    output.write_all(&serde_json::to_vec(&outcome)?)?;
    Ok(output.flush()?)
}
