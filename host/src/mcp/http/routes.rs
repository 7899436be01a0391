//! Which path gets which checks and which answer.

use std::sync::Arc;

use http::header::{AUTHORIZATION, CONNECTION};
use http::{HeaderValue, Method, Request, StatusCode};
use hyper::body::Incoming;
use tokio_util::sync::CancellationToken;

use super::auth::{Authenticator, Credentials, KnownCallers, METADATA_PATH};
use super::cors;
use super::endpoint::Endpoint;
use super::refusal::Refusal;
use super::reply::{self, Reply};
use crate::approval;
use crate::invoke::Host;
use crate::origin_guard;

const PROMETHEUS_TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";

/// Whether a connection is within `max_connections`. Past it, only probes are answered, so that a
/// busy host is not taken for a dead one.
#[derive(Clone, Copy, PartialEq)]
pub enum Admitted {
    WithinLimit,
    OverLimit,
}

/// What one connection's requests share. It has tokens of its own, since each look at one takes its
/// lock.
pub struct Link {
    admitted: Admitted,
    stop: CancellationToken,
    cancel_calls: CancellationToken,
}

pub struct Routes {
    host: Arc<Host>,
    authenticator: Arc<Authenticator>,
    endpoint: Endpoint,
    stop: CancellationToken,
}

impl Routes {
    pub fn new(host: Arc<Host>, stop: CancellationToken) -> Self {
        Self {
            authenticator: Arc::new(Authenticator::new(host.clone())),
            endpoint: Endpoint::new(host.clone(), stop.clone()),
            host,
            stop,
        }
    }

    pub fn link(&self, admitted: Admitted) -> Link {
        let cancel_calls = self.endpoint.calls_cancelled().child_token();
        Link { admitted, stop: self.stop.child_token(), cancel_calls }
    }

    pub async fn answer(&self, request: Request<Incoming>, link: &Link) -> Reply {
        // Probes come with any Host and no token, and learn nothing but the status.
        let mut reply = match request.uri().path() {
            "/healthz" => reply::text(StatusCode::OK, "ok\n"),
            "/readyz" if self.stop.is_cancelled() => {
                reply::text(StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
            }
            "/readyz" if self.host.is_ready() => reply::text(StatusCode::OK, "ready\n"),
            "/readyz" => reply::text(StatusCode::SERVICE_UNAVAILABLE, "loading\n"),
            _ if link.admitted == Admitted::OverLimit => {
                Refusal::Overloaded("max_connections").into()
            }
            _ => self.check_origin(request, link).await.unwrap_or_else(Reply::from),
        };
        if link.admitted == Admitted::OverLimit || link.stop.is_cancelled() {
            reply.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        reply
    }

    pub async fn cancel_calls(&self) {
        self.endpoint.cancel_calls().await;
    }

    async fn check_origin(
        &self,
        request: Request<Incoming>,
        link: &Link,
    ) -> Result<Reply, Refusal> {
        let callers = self.authenticator.callers();
        let http = callers.http();
        let page =
            origin_guard::check(request.headers(), &http.allowed_hosts, &http.allowed_origins)?;
        let has_token = request.headers().contains_key(AUTHORIZATION);
        let mut reply = match page {
            Some(_) if request.method() == Method::OPTIONS => cors::preflight(request.headers()),
            _ => self.route(request, &callers, link).await.unwrap_or_else(|refusal| {
                // An OAuth client comes with none at first, to learn where to get one.
                if has_token && let Refusal::Token { reason, .. } = refusal {
                    self.host.note_refused_token(reason);
                }
                refusal.into()
            }),
        };
        if let Some(page) = page {
            cors::share_with(page, &mut reply);
        }
        Ok(reply)
    }

    async fn route(
        &self,
        mut request: Request<Incoming>,
        callers: &KnownCallers,
        link: &Link,
    ) -> Result<Reply, Refusal> {
        match request.uri().path() {
            "/mcp" | "/mcp/" => {
                let principal = callers.authenticate(request.headers()).await?;
                let credentials =
                    Credentials::new(&self.authenticator, principal, request.headers_mut());
                self.endpoint.answer(request, credentials, callers.http(), &link.cancel_calls).await
            }
            "/metrics" => {
                if !callers.http().public_metrics
                    && !callers.authenticate(request.headers()).await?.may_read_metrics()
                {
                    return Err(Refusal::Metrics);
                }
                Ok(reply::whole(
                    StatusCode::OK,
                    PROMETHEUS_TEXT,
                    self.host.telemetry().prometheus_text(),
                ))
            }
            path if path.starts_with(approval::PATH) => {
                let caller = &callers.authenticate(request.headers()).await?.caller;
                let (status, body) = self.host.approvals.answer(request.method(), path, caller);
                Ok(reply::whole(status, reply::JSON, body.to_string()))
            }
            path if path.starts_with(METADATA_PATH) => {
                let metadata = callers.metadata(path).ok_or(Refusal::UnknownPath)?;
                Ok(reply::whole(StatusCode::OK, reply::JSON, metadata))
            }
            _ => Err(Refusal::UnknownPath),
        }
    }
}
