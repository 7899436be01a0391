//! `belljar serve`

use std::process::ExitCode;

use anyhow::Result;

use super::{FolderArgs, stop_signal};
use crate::invoke::{Host, Start};
use crate::mcp::{http, stdio};

/// Serve a folder's tools over MCP, following its changes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  belljar serve                     Over stdio, for a client that starts it
  belljar serve tools --http 8080   At http://127.0.0.1:8080/mcp")]
pub struct Args {
    #[command(flatten)]
    folder: FolderArgs,
    /// Serve Streamable HTTP instead of stdio; a bare port binds loopback
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// Listen beyond loopback although the settings name no callers
    #[arg(long, requires = "http")]
    allow_anyone_without_authentication: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let (stop, prometheus) = (stop_signal(), args.http.is_some());
    let FolderArgs { dir, settings } = args.folder;
    let host = Host::start(Start { dir, settings, watch: true, prometheus, ..Start::default() })?;
    let served = match args.http {
        Some(address) => {
            let allow_unauthenticated = args.allow_anyone_without_authentication;
            http::serve(host.clone(), http::Options { address, allow_unauthenticated }, stop).await
        }
        None => stdio::serve(host.clone(), stop).await,
    };
    host.shutdown().await;
    served.map(|()| ExitCode::SUCCESS)
}
