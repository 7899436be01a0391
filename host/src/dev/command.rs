//! Running a project's build command, and all that it starts, as one process group.

use std::collections::VecDeque;
use std::env;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use belljar_telemetry::terminal::notice;
use console::strip_ansi_codes;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::pipe::Receiver;
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Project;

const KEPT_LINES: usize = 500;
const MAX_LINE_BYTES: u64 = 2000;
/// For a build to delete its half-written files, or for the last of its output to be read.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
#[error("`{command}` ended with {status}")]
pub(super) struct Failed {
    command: &'static str,
    status: ExitStatus,
    /// Its last lines.
    pub output: String,
}

/// Kills what is left of a build, however that ends.
struct Group(Pid);

impl Drop for Group {
    fn drop(&mut self) {
        kill_process_group(self.0, Signal::KILL).ok();
    }
}

/// Shows the output on stderr as it comes.
pub(super) async fn run(project: &Project, stop: &CancellationToken) -> Result<()> {
    let command = project.command();
    let (child, output) = start(project)
        .with_context(|| format!("cannot run `{command}`; install it, and put it on PATH"))?;
    let (mut lines, ended) = (VecDeque::new(), CancellationToken::new());
    let waiting = async {
        let _ended = ended.drop_guard_ref();
        wait(child, stop).await
    };
    let reading = async {
        // A daemon that the build started, such as a compile cache, may keep the pipe open.
        tokio::select! {
            () = read(output, &mut lines) => {}
            () = async { ended.cancelled().await; sleep(GRACE).await } => {}
        }
    };
    let status = tokio::join!(waiting, reading).0?;
    if status.success() {
        return Ok(());
    }
    Err(Failed { command, status, output: Vec::from(lines).join("\n") }.into())
}

fn start(project: &Project) -> Result<(Child, Receiver)> {
    let mut words = project.command().split(' ');
    let (output, input) = std::io::pipe()?;
    // A JavaScript project's build runs `belljar`, which may have been started by its path.
    let mut path = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    path.extend(env::current_exe()?.parent().map(Into::into));
    let child = Command::new(words.next().unwrap_or_default())
        .args(words)
        .current_dir(&project.folder)
        .env("PATH", env::join_paths(path)?)
        // Whatever the user's own settings say, the component must be where it is looked for.
        .env("CARGO_TARGET_DIR", "target")
        // A Python error would be followed by pages of componentize-py's own frames.
        .env("RUST_LIB_BACKTRACE", "0")
        .stdin(Stdio::null())
        .stdout(input.try_clone()?)
        .stderr(input)
        .process_group(0)
        .spawn()?;
    Ok((child, Receiver::from_owned_fd(output.into())?))
}

async fn wait(mut child: Child, stop: &CancellationToken) -> Result<ExitStatus> {
    let id = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
    let group = Group(id.context("the build has no process id")?);
    if stop.run_until_cancelled(child.wait()).await.is_none() {
        kill_process_group(group.0, Signal::TERM).ok();
        timeout(GRACE, child.wait()).await.ok();
    }
    drop(group);
    Ok(child.wait().await?)
}

async fn read(output: Receiver, kept: &mut VecDeque<String>) {
    let (mut output, mut bytes) = (BufReader::new(output), Vec::new());
    while let Ok(1..) = (&mut output).take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).await {
        let line = strip_ansi_codes(&String::from_utf8_lossy(&bytes)).trim_end().to_owned();
        bytes.clear();
        // The margin keeps it from passing for one of the host's own messages.
        notice(format!("| {line}"));
        if kept.len() == KEPT_LINES {
            kept.pop_front();
        }
        kept.push_back(line);
    }
}
