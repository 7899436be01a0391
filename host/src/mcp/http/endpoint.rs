//! `/mcp`: takes an authenticated request to rmcp, and its reply back.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use http::header::RETRY_AFTER;
use http::request::Parts;
use http::{HeaderMap, HeaderName, Method, Request, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use rmcp::model::ProtocolVersion;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::auth::{Pass, Principal};
use super::body::Charge;
use super::refusal::Refusal;
use super::reply::{self, Reply, Settled};
use super::sessions::Sessions;
use super::shortcut;
use crate::invoke::Host;
use crate::mcp::{Handler, MAX_REQUEST_BYTES, message};
use crate::settings::access::HttpSettings;

static SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
static PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
static METHOD: HeaderName = HeaderName::from_static("mcp-method");

/// Holds back a refusal, so that a client which retries at once takes little CPU from the others.
const REFUSAL_PAUSE: Duration = Duration::from_millis(50);
/// Longer replies are not searched for a refusal.
const MAX_REFUSAL_BYTES: usize = 2048;
/// For cancelled calls to end their spans before telemetry is flushed.
const CANCELLATION_GRACE: Duration = Duration::from_millis(200);

pub struct Endpoint {
    host: Arc<Host>,
    service: StreamableHttpService<Handler, LocalSessionManager>,
    sessions: Arc<Sessions>,
    request_bytes: Arc<AtomicU64>,
    stop: CancellationToken,
}

impl Endpoint {
    pub fn new(host: Arc<Host>, stop: CancellationToken) -> Self {
        let sessions = Arc::new(Sessions::new(host.settings().access.http.session_timeout.0));
        // rmcp's Host check is fixed at start-up; `origin` follows the settings, on every path.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_json_response(true)
            .with_sse_retry(None)
            .with_max_request_body_bytes(MAX_REQUEST_BYTES);
        let served = host.clone();
        let handler = move || Ok(Handler::new(served.clone()));
        let service = StreamableHttpService::new(handler, sessions.manager.clone(), config);
        Self { host, service, sessions, request_bytes: Arc::default(), stop }
    }

    pub async fn answer(
        &self,
        request: Request<Incoming>,
        pass: Pass,
        limits: &HttpSettings,
    ) -> Result<Reply, Refusal> {
        let principal = pass.principal.clone();
        let (mut head, body) = request.into_parts();
        if is_stateless(&head.headers) {
            head.headers.remove(&SESSION_ID);
        }
        if let Some(id) = head.headers.get(&SESSION_ID) {
            self.sessions.check(id, &principal).await?;
        }
        if let Some(caller) = &principal.caller {
            head.extensions.insert(caller.clone());
        }
        if head.method != Method::POST {
            let request = Request::from_parts(head, Full::<Bytes>::default());
            let reply = Box::pin(self.service.handle(request)).await;
            return Ok(match reply.status() {
                StatusCode::OK => {
                    let end = self.stop.clone().run_until_cancelled_owned(pass.lapsed());
                    reply::until(end.map(drop), reply)
                }
                // rmcp's answer to DELETE, which the Python client reports as a failure.
                StatusCode::ACCEPTED => reply::text(StatusCode::NO_CONTENT, ""),
                _ => reply,
            });
        }

        let mut charge = Charge::new(self.request_bytes.clone(), principal.clone());
        let body = charge.read(body, limits).await?;
        // In a session a call outlives its connection, but not the head in its context.
        head.extensions.insert(Arc::new(charge));
        let listens = head.headers.get(&METHOD).is_some_and(|name| name == "subscriptions/listen");
        let cancel_all = &self.service.config.cancellation_token;
        let reply = match shortcut::answer(&self.host, &head, &body, cancel_all) {
            Some(reply) => {
                drop((head, body));
                reply.await
            }
            None => Box::pin(self.pass_to_rmcp(head, body, &principal, limits)).await?,
        };
        match reply::settle(reply).await {
            Settled::Stream(reply) if listens => Ok(reply::until(pass.lapsed(), reply)),
            Settled::Stream(reply) => Ok(reply),
            Settled::Message(mut reply, message) => {
                if was_turned_away(&message) {
                    let wait = principal
                        .caller
                        .as_ref()
                        .and_then(|caller| caller.wait())
                        .unwrap_or_default();
                    reply.headers_mut().insert(RETRY_AFTER, (wait.as_secs() + 1).into());
                    sleep(REFUSAL_PAUSE).await;
                }
                Ok(reply)
            }
        }
    }

    async fn pass_to_rmcp(
        &self,
        head: Parts,
        mut body: Vec<u8>,
        principal: &Arc<Principal>,
        limits: &HttpSettings,
    ) -> Result<Reply, Refusal> {
        message::empty_null_arguments(&mut body);
        let request = Request::from_parts(head, Full::from(body));
        if may_initialize(request.headers()) {
            return self.open_session(request, principal.clone(), limits.max_sessions.get()).await;
        }
        Ok(Handler::on_behalf_of(principal.caller.clone(), self.service.handle(request)).await)
    }

    /// Runs in its own task, so a client that hangs up leaves no session uncounted.
    async fn open_session(
        &self,
        request: Request<Full<Bytes>>,
        principal: Arc<Principal>,
        limit: usize,
    ) -> Result<Reply, Refusal> {
        let (service, sessions) = (self.service.clone(), self.sessions.clone());
        let opening = tokio::spawn(async move {
            let reply = service.handle(request).await;
            if let Some(id) =
                reply.headers().get(&SESSION_ID).and_then(|id| id.to_str().ok()).map(Arc::from)
            {
                sessions.adopt(id, principal, limit).await?;
            }
            Ok(reply)
        });
        opening.await.unwrap_or(Err(Refusal::UnknownSession))
    }

    pub async fn cancel_calls(&self) {
        self.service.config.cancellation_token.cancel();
        sleep(CANCELLATION_GRACE).await;
    }
}

fn is_stateless(headers: &HeaderMap) -> bool {
    headers
        .get(&PROTOCOL_VERSION)
        .is_some_and(|version| *version >= *ProtocolVersion::V_2026_07_28.as_str())
}

/// False only where rmcp is sure to open no session: it holds a stateless request to its `Mcp-Method`.
fn may_initialize(headers: &HeaderMap) -> bool {
    let names_another_method =
        is_stateless(headers) && headers.get(&METHOD).is_some_and(|name| name != "initialize");
    !names_another_method && !headers.contains_key(&SESSION_ID)
}

/// Whether the host refused the call for now. That is a result, which a model can read, not a status.
fn was_turned_away(message: &[u8]) -> bool {
    const MARK: &[u8] = br#""belljar/errorType":"#;
    message.len() <= MAX_REFUSAL_BYTES
        && memchr::memmem::find(message, MARK).is_some_and(|start| {
            let kind = &message[start + MARK.len()..];
            kind.starts_with(br#""rate_limited""#) || kind.starts_with(br#""overloaded""#)
        })
}
