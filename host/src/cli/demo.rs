//! `belljar demo`: hands over to `belljar-demo`, so that the host carries no shop and no agent.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

/// Watch an agent use three sandboxed tools, or go wrong with them
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// A scenario and its options, which `belljar demo --help` lists
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    // Installers link to this program, and macOS names the link.
    let program = std::env::current_exe()?.canonicalize()?.with_file_name("belljar-demo");
    ensure!(
        program.exists(),
        "this copy of Belljar came without the demo, which is in the wheel and the npm package; \
         in a checkout, run `make demo`"
    );
    let failure = Command::new(&program).arg("scenario").args(args.arguments).exec();
    Err(failure).with_context(|| format!("cannot start {}", program.display()))
}
