//! Which path gets which checks and which answer.

use std::sync::Arc;

use http::header::CONNECTION;
use http::{HeaderValue, Method, Request, StatusCode};
use hyper::body::Incoming;
use tokio_util::sync::CancellationToken;

use super::auth::{Directory, Gate, METADATA_PATH, Pass};
use super::endpoint::Endpoint;
use super::origin;
use super::refusal::Refusal;
use super::reply::{self, Reply};
use crate::invoke::Host;

const PROMETHEUS_TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";

/// Whether a connection is within `max_connections`. Past it, only probes are answered, so that a
/// busy host is not taken for a dead one.
#[derive(Clone, Copy, PartialEq)]
pub enum Room {
    Enough,
    Full,
}

pub struct Routes {
    host: Arc<Host>,
    gate: Arc<Gate>,
    endpoint: Endpoint,
    stop: CancellationToken,
}

impl Routes {
    pub fn new(host: Arc<Host>, stop: CancellationToken) -> Self {
        Self {
            gate: Arc::new(Gate::new(host.clone())),
            endpoint: Endpoint::new(host.clone(), stop.clone()),
            host,
            stop,
        }
    }

    pub async fn answer(&self, request: Request<Incoming>, room: Room) -> Reply {
        // Probes come with any Host and no token, and learn nothing but the status.
        let mut reply = match request.uri().path() {
            "/healthz" => reply::text(StatusCode::OK, "ok\n"),
            "/readyz" if self.stop.is_cancelled() => {
                reply::text(StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
            }
            "/readyz" if self.host.is_ready() => reply::text(StatusCode::OK, "ready\n"),
            "/readyz" => reply::text(StatusCode::SERVICE_UNAVAILABLE, "loading\n"),
            _ if room == Room::Full => Refusal::Overloaded("max_connections").into(),
            _ => self.check_origin(request).await.unwrap_or_else(Reply::from),
        };
        if room == Room::Full || self.stop.is_cancelled() {
            reply.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        reply
    }

    pub async fn cancel_calls(&self) {
        self.endpoint.cancel_calls().await;
    }

    async fn check_origin(&self, request: Request<Incoming>) -> Result<Reply, Refusal> {
        let directory = self.gate.directory();
        let page = origin::check(request.headers(), directory.http())?;
        let mut reply = match page {
            Some(_) if request.method() == Method::OPTIONS => origin::preflight(request.headers()),
            _ => self.route(request, &directory).await.unwrap_or_else(Reply::from),
        };
        if let Some(page) = page {
            origin::share_with(page, &mut reply);
        }
        Ok(reply)
    }

    async fn route(
        &self,
        mut request: Request<Incoming>,
        directory: &Directory,
    ) -> Result<Reply, Refusal> {
        match request.uri().path() {
            "/mcp" => {
                let principal = directory.authenticate(request.headers()).await?;
                let pass = Pass::new(self.gate.clone(), principal, request.headers_mut());
                self.endpoint.answer(request, pass, directory.http()).await
            }
            "/metrics" => {
                if !directory.http().public_metrics
                    && !directory.authenticate(request.headers()).await?.may_read_metrics()
                {
                    return Err(Refusal::Metrics);
                }
                Ok(reply::whole(
                    StatusCode::OK,
                    PROMETHEUS_TEXT,
                    self.host.telemetry().prometheus_text(),
                ))
            }
            path if path.starts_with(METADATA_PATH) => {
                let metadata = directory.metadata(path).ok_or(Refusal::UnknownPath)?;
                Ok(reply::whole(StatusCode::OK, reply::JSON, metadata))
            }
            _ => Err(Refusal::UnknownPath),
        }
    }
}
