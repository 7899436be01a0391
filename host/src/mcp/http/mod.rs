//! MCP over Streamable HTTP. rmcp speaks the protocol; this module decides who gets to it, and
//! bounds what they can hold.
//!
//! A request passes: listener → routes → origin_guard, auth → endpoint → body, sessions → rmcp → reply.

mod accept;
mod auth;
mod body;
mod cors;
mod endpoint;
mod head_timer;
mod listener;
mod refusal;
mod reply;
mod routes;
mod sessions;
mod shortcut;
mod write_timeout;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, bail};
use belljar_telemetry::terminal::notice;
use tokio_util::sync::CancellationToken;

use crate::invoke::Host;
use listener::Listener;
use routes::Routes;

/// What the command line says about HTTP.
pub struct Options {
    /// As typed: `HOST:PORT`, or a bare port, which binds loopback.
    pub address: String,
    pub allow_unauthenticated: bool,
}

/// Serves until `stop` is cancelled, then lets running calls finish.
pub async fn serve(
    host: Arc<Host>,
    options: Options,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let address = resolve(&options.address).await?;
    let open_to_anyone =
        !address.ip().to_canonical().is_loopback() && !host.settings().access.authenticates();
    if open_to_anyone && !options.allow_unauthenticated {
        bail!(
            "{address} can be reached from other machines, and no authentication is set\n\
             Add [callers.NAME] with a `token`, or [oauth], to belljar.toml; or give a bare port, which binds \
             loopback; or pass --allow-anyone-without-authentication."
        );
    }
    let routes = Arc::new(Routes::new(host.clone(), stop.clone()));
    let listener = Listener::bind(address, host.clone(), routes.clone()).with_context(|| {
        format!("cannot listen on {address}; give --http another address or port")
    })?;
    notice(format!("Serving MCP at http://{}/mcp", listener.address()?));
    if open_to_anyone {
        notice("Warning: anyone who can reach this address may call every tool.");
    }

    let connections = listener.accept_until(&stop).await?;
    host.drain();
    let limit = host.settings().access.http.drain_timeout.0;
    if !connections.drain(limit).await {
        notice(format!(
            "Cancelling the calls that still run after {}; `http.drain_timeout` allows more time.",
            humantime::format_duration(limit)
        ));
        routes.cancel_calls().await;
    }
    Ok(())
}

async fn resolve(typed: &str) -> anyhow::Result<SocketAddr> {
    if let Ok(port) = typed.parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let advice =
        || format!("`{typed}` is not an address; give --http a port, such as 8080, or HOST:PORT");
    tokio::net::lookup_host(typed)
        .await
        .with_context(advice)?
        .min_by_key(SocketAddr::is_ipv6)
        .with_context(advice)
}
