//! Reports go to stdout; questions go to stderr.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use serde::Serialize;

/// Prints a command's outcome for a person, or for a program.
pub fn report(outcome: &(impl Display + Serialize), json: bool) -> Result<()> {
    let text =
        if json { serde_json::to_string_pretty(outcome)? + "\n" } else { outcome.to_string() };
    print(&text)
}

pub fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        // The reader, such as `head`, has all that it wants.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

/// Whether someone at a terminal says yes. A script is never kept waiting.
pub fn confirm(question: &str) -> Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(false);
    }
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(&*answer.trim().to_lowercase(), "y" | "yes"))
}
