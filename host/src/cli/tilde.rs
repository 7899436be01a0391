//! `~` in a path. MCP clients start a server without a shell, so nothing else expands it.

use std::path::PathBuf;

use clap::Command;
use clap::builder::{PathBufValueParser, TypedValueParser, ValueParser};

/// `command`, with every path argument of every subcommand taking `~`.
pub fn in_every_path(command: Command) -> Command {
    let path = ValueParser::path_buf().type_id();
    command.mut_subcommands(in_every_path).mut_args(|arg| {
        if arg.get_value_parser().type_id() == path {
            arg.value_parser(PathBufValueParser::new().map(expand))
        } else {
            arg
        }
    })
}

fn expand(path: PathBuf) -> PathBuf {
    let in_home = || Some(dirs::home_dir()?.join(path.strip_prefix("~").ok()?));
    in_home().unwrap_or(path)
}
