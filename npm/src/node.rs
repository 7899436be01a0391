//! Running Node and npm on Belljar's own JavaScript.

use std::io::ErrorKind;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

const PATIENCE: Duration = Duration::from_secs(10 * 60);
const OLDEST_NODE: u32 = 22;
const GET_NODE: &str = "get it from https://nodejs.org. Only `add`, `sync` and `build` need it";

/// Installs what the project's own lock pins, after checking that Node can run it.
pub async fn install(project: &Path) -> Result<()> {
    let version = String::from_utf8(run(Command::new("node").arg("--version"), b"").await?)?;
    let major = version.trim_start_matches('v').split('.').next().and_then(|it| it.parse().ok());
    ensure!(
        major.is_some_and(|major: u32| major >= OLDEST_NODE),
        "this needs Node {OLDEST_NODE} or later, not {}; {GET_NODE}",
        version.trim()
    );
    let mut npm = Command::new("npm");
    npm.args(["ci", "--ignore-scripts", "--omit=dev", "--include=optional"]);
    npm.args(["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"]);
    let installed = run(npm.current_dir(project), b"").await;
    installed.map(drop).context("cannot install the packages that build JavaScript")
}

/// What the script prints. It runs in this folder, so the user's `.npmrc` here applies.
pub async fn script(file: &Path, arguments: &[&Path], input: &[u8]) -> Result<Vec<u8>> {
    run(Command::new("node").arg("--no-warnings").arg(file).args(arguments), input).await
}

async fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let program = command.as_std().get_program().display().to_string();
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.kill_on_drop(true).spawn().map_err(|error| match error.kind() {
        ErrorKind::NotFound => {
            anyhow!("`{program}` is missing, and comes with Node and npm; {GET_NODE}")
        }
        _ => anyhow!("cannot start `{program}`: {error}"),
    })?;
    let finished = async {
        // It reads everything before it writes, and its status tells of a failure.
        if let Some(mut stdin) = child.stdin.take() {
            stdin.write_all(input).await.ok();
        }
        child.wait_with_output().await
    };
    let Ok(output) = tokio::time::timeout(PATIENCE, finished).await else {
        bail!("`{program}` took over {} minutes; check the network", PATIENCE.as_secs() / 60);
    };
    let output = output?;
    match String::from_utf8_lossy(&output.stderr).trim() {
        _ if output.status.success() => Ok(output.stdout),
        "" => bail!("`{program}` failed ({})", output.status),
        words => bail!("{words}"),
    }
}
