//! The programs that a new project needs before it can be built.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail};

pub fn rust() -> Result<()> {
    require("Rust", "get it from https://rustup.rs", output("cargo", &["--version"]).is_some())?;
    let libraries = output("rustc", &["--print", "target-libdir", "--target", "wasm32-wasip2"]);
    let installed = libraries.is_some_and(|folder| Path::new(folder.trim()).is_dir());
    require("Rust's wasm32-wasip2 target", "run `rustup target add wasm32-wasip2`", installed)
}

pub fn python() -> Result<()> {
    let probe = "import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 11))";
    require(
        "Python 3.11 or later, with venv,",
        "install it as `python3` (on Debian, `apt install python3-venv`)",
        output("python3", &["-c", probe]).is_some(),
    )?;
    require(
        "make",
        "install it with your package manager",
        output("make", &["--version"]).is_some(),
    )
}

pub fn javascript() -> Result<()> {
    let remedy = "get it from https://nodejs.org";
    let probe = "process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)";
    require("Node 22 or later", remedy, output("node", &["-e", probe]).is_some())?;
    require("npm", remedy, output("npm", &["--version"]).is_some())
}

fn require(what: &str, remedy: &str, present: bool) -> Result<()> {
    if !present {
        bail!("{what} is missing: {remedy}, or pass --no-check to write the project anyway");
    }
    Ok(())
}

fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into())
}
