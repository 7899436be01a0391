//! How a project's latest build stands, for the page, the terminal and `--json`.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Serialize)]
#[serde(tag = "state", rename_all = "lowercase")]
pub enum Build {
    Building {
        command: &'static str,
        /// The files whose saving started it.
        changed: Vec<String>,
    },
    Built {
        seconds: f64,
    },
    Failed {
        error: String,
        /// The last of what the build printed.
        output: String,
    },
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Building { command, changed } => match &changed[..] {
                [] => write!(f, "building with `{command}`"),
                [file] => write!(f, "building, since {file} changed"),
                [file, more @ ..] => {
                    write!(f, "building, since {file} and {} more changed", more.len())
                }
            },
            Self::Built { seconds } => write!(f, "built in {seconds:.1} s; waiting for a save"),
            Self::Failed { error, .. } => {
                write!(f, "error: {error}\nThe tools stay as they were. Save to build again.")
            }
        }
    }
}
