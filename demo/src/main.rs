use std::net::SocketAddr;
use std::process::ExitCode;

use anyhow::{Context, Result};
use belljar_demo::{scenario, shop};
use belljar_telemetry::terminal;
use clap::Parser;
use tokio::net::TcpListener;

/// The pretend shop, and the scenarios that show how an agent's run goes wrong.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Serve the shop's health endpoints, metrics and fault switch
    Shop {
        /// Anyone who can reach this address can switch faults
        #[arg(long, default_value = "127.0.0.1:18080", value_name = "ADDRESS")]
        listen: SocketAddr,
        /// Forward queries to this Prometheus, instead of answering them
        #[arg(long, value_name = "URL")]
        prometheus: Option<reqwest::Url>,
    },
    /// Play a scenario with the mock model. Exits with 0 if it goes as expected
    Scenario(scenario::Args),
}

#[tokio::main]
async fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Shop { listen, prometheus } => serve_shop(listen, prometheus).await,
        Command::Scenario(args) => scenario::play(args).await,
    };
    let code = outcome.map_or_else(
        |error| {
            terminal::notice(format!("error: {error:#}"));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    );
    terminal::flush();
    code
}

async fn serve_shop(address: SocketAddr, prometheus: Option<reqwest::Url>) -> Result<()> {
    let listener = (TcpListener::bind(address).await)
        .with_context(|| format!("cannot listen on {address}; give --listen another address"))?;
    terminal::notice(format!("the shop is at http://{}", listener.local_addr()?));
    shop::serve(listener, shop::Options { prometheus }).await
}
