//! A local web page over one host: its tools, a form to call them, traces and denials.

mod api;
mod approvals;
mod build;
mod finding;
mod granted;
mod guard;
mod page;
mod summary;
mod traces;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::middleware::{from_fn, from_fn_with_state};
use belljar_telemetry::receiver;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::watch;

pub use self::build::Build;
use self::guard::{Token, Turnstile};
pub use self::traces::Layout;
use crate::invoke::Host;

/// A loopback port, and the token that opens the page on it.
pub struct Console {
    listener: TcpListener,
    address: SocketAddr,
    token: Token,
    build: watch::Sender<Option<Build>>,
}

impl Console {
    pub async fn bind(port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.with_context(|| {
            format!("cannot listen on port {port}; choose another with --port (0 takes a free one)")
        })?;
        let (address, build) = (listener.local_addr()?, watch::Sender::new(None));
        Ok(Self { address, listener, token: Token::random(), build })
    }

    /// Whoever has this can call the tools.
    pub fn url(&self) -> String {
        format!("http://{}/?{}", self.address, self.token.query())
    }

    /// The value for `OTEL_EXPORTER_OTLP_ENDPOINT`.
    pub fn otlp_endpoint(&self) -> String {
        format!("http://{}", self.address)
    }

    /// What to print at the start.
    pub fn addresses(&self, json: bool) -> String {
        let (url, endpoint) = (self.url(), self.otlp_endpoint());
        match json {
            true => format!("{}\n", json!({"url": url, "otlp_endpoint": endpoint})),
            false => format!(
                "Open         {url}\nSend traces  OTEL_EXPORTER_OTLP_ENDPOINT={endpoint}\nStop         Ctrl-C\n"
            ),
        }
    }

    /// The page shows the latest build that is sent here.
    pub fn build(&self) -> watch::Sender<Option<Build>> {
        self.build.clone()
    }

    /// Serves until dropped.
    pub async fn serve(self, host: Arc<Host>, folder: PathBuf) -> Result<()> {
        let history = host.history.clone().context("the console's host has no history")?;
        let receiving = history.clone();
        let otlp = receiver::router_to(move |kind, export| receiving.receive(kind, export))
            .route_layer(from_fn_with_state(Turnstile::default(), guard::take_turns));
        let api = api::router(host, history, folder, self.build.subscribe());
        let routes = page::index()
            .nest("/api", api.merge(approvals::router()))
            .route_layer(from_fn_with_state(self.token, guard::require_token))
            // These reveal nothing, so they need no token: the page's code, and a way in for OTLP
            // that a sender's settings can name once, since it outlives a restart.
            .merge(page::assets())
            .merge(otlp)
            .layer(from_fn(guard::keep_local));
        Ok(axum::serve(self.listener, routes).await?)
    }
}
