//! Finding the other parts of the demo: in a package, or in a checkout after `make tools build`.

use std::path::PathBuf;

use anyhow::Result;

/// A program that lies beside this one.
pub fn program(name: &str) -> Result<PathBuf> {
    // Installers link to this program, and macOS names the link.
    Ok(std::env::current_exe()?.canonicalize()?.with_file_name(name))
}

/// The package's tools, or else a checkout's.
pub fn tools() -> Result<PathBuf> {
    Ok(program("../share/belljar/tools")?.canonicalize().unwrap_or_else(|_| "tools".into()))
}
