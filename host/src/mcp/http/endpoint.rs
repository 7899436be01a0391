//! `/mcp`: takes an authenticated request to rmcp, and its reply back.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use belljar_telemetry::names::metric;
use bytes::Bytes;
use futures::FutureExt;
use http::header::RETRY_AFTER;
use http::request::Parts;
use http::{HeaderMap, Method, Request, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use rmcp::model::ProtocolVersion;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::accept::{self, Accepted};
use super::auth::{Credentials, Principal};
use super::body::Charge;
use super::refusal::Refusal;
use super::reply::{self, Reply};
use super::sessions::Sessions;
use super::shortcut::{self, METHOD, PROTOCOL_VERSION};
use crate::invoke::Host;
use crate::mcp::delivery::Delivery;
use crate::mcp::request_info::{Origin, SESSION_ID};
use crate::mcp::{Handler, MAX_REQUEST_BYTES, message};
use crate::settings::access::HttpSettings;
use crate::throttle::Throttle;

/// Holds back a refusal, so that a client which retries at once takes little CPU from the others.
const REFUSAL_PAUSE: Duration = Duration::from_millis(50);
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
        let sessions = Sessions::new(host.settings().access.http.session_timeout.0);
        let counted = sessions.clone();
        let gauge = host.telemetry().meter().u64_observable_gauge(metric::BELLJAR_HTTP_SESSIONS);
        gauge
            .with_description("Open sessions of clients older than 2026-07-28")
            .with_callback(move |gauge| {
                counted.count().into_iter().for_each(|it| gauge.observe(it, &[]))
            })
            .build();
        // rmcp's Host check is fixed at start-up; ours follows the settings, on every path.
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
        credentials: Credentials<'_>,
        limits: &HttpSettings,
        cancel_calls: &CancellationToken,
    ) -> Result<Reply, Refusal> {
        let principal = credentials.principal.clone();
        let (mut head, body) = request.into_parts();
        if is_stateless(&head.headers) {
            head.headers.remove(&SESSION_ID);
        }
        let mut session = None;
        if let Some(id) = head.headers.get(&SESSION_ID) {
            session = Some(self.sessions.enter(id, &principal).await?);
        }
        let accepted = Accepted::of(&head.headers);
        let listens = head.headers.get(&METHOD).is_some_and(|name| name == "subscriptions/listen");
        let needs_stream = listens || head.method == Method::GET;
        if needs_stream && accepted.stream || !needs_stream && accepted.json {
            accept::satisfy_rmcp(&mut head.headers);
        }
        if head.method != Method::POST {
            head.extensions.insert(principal.caller.clone());
            let request = Request::from_parts(head, Full::<Bytes>::default());
            let reply = Box::pin(self.service.handle(request)).await;
            return Ok(match reply.status() {
                StatusCode::OK => {
                    let end = self.stop.clone().run_until_cancelled_owned(credentials.revoked());
                    reply::holding(Arc::new(session), reply::until(end.map(drop), reply))
                }
                // rmcp's answer to DELETE, which the Python client reports as a failure.
                StatusCode::ACCEPTED => {
                    session.iter().for_each(|session| self.sessions.forget(&session.id));
                    reply::text(StatusCode::NO_CONTENT, "")
                }
                StatusCode::NOT_FOUND => return Err(Refusal::UnknownSession),
                _ => reply,
            });
        }

        let mut charge = Charge::new(self.request_bytes.clone(), principal.clone());
        let body = charge.read(body, limits).await?;
        let (delivery, connected) = session.as_ref().map(|_| Delivery::while_connected()).unzip();
        let delivery = Arc::new(delivery.unwrap_or_default());
        let (host, caller) = (&self.host, principal.caller.clone());
        let mut reply = match shortcut::decode(host, &head.headers, &body, &caller) {
            Some(mut call) => {
                drop(body);
                let origin = Origin { caller, headers: Some(&head.headers) };
                let info = call.info(host, origin, cancel_calls.child_token());
                match session.clone() {
                    None => shortcut::answer(host, call, info, &delivery).await,
                    Some(session) => {
                        let (host, delivery) = (host.clone(), delivery.clone());
                        shortcut::answer_in_session(host, call, info, delivery, session, charge)
                            .await
                    }
                }
            }
            None => {
                if let Some(session) = &session
                    && let Some(id) = message::cancelled_by(&body)
                {
                    session.unanswered.cancel(&id);
                }
                // In a session a call outlives its connection, but not the head in its context.
                head.extensions.insert(Arc::new(charge));
                head.extensions.insert(delivery.clone());
                head.extensions.insert(caller);
                let passing = Box::pin(self.pass_to_rmcp(head, body, &principal, limits));
                reply::settle(passing.await?).await
            }
        };
        // The session has ended meanwhile, which rmcp says in plain text.
        if session.is_some() && reply.status() == StatusCode::NOT_FOUND {
            return Err(Refusal::UnknownSession);
        }
        if !accepted.stream {
            reply = accept::as_json(reply).await;
        }
        if delivery.was_turned_away() {
            let wait =
                principal.caller.throttle.as_ref().and_then(Throttle::wait).unwrap_or_default();
            reply.headers_mut().insert(RETRY_AFTER, (wait.as_secs() + 1).into());
            sleep(REFUSAL_PAUSE).await;
        }
        if listens && reply::is_stream(&reply) {
            reply = reply::until(credentials.revoked(), reply);
        }
        Ok(reply::holding(Arc::new((delivery, session, connected)), reply))
    }

    async fn pass_to_rmcp(
        &self,
        head: Parts,
        body: Vec<u8>,
        principal: &Arc<Principal>,
        limits: &HttpSettings,
    ) -> Result<Reply, Refusal> {
        let body = message::without_null_arguments(&body).unwrap_or(body);
        if may_initialize(&head.headers)
            && let Some(refusal) = message::incomplete_initialize(&body)
        {
            let body = sonic_rs::to_vec(&refusal).unwrap_or_default();
            return Ok(reply::whole(StatusCode::BAD_REQUEST, reply::JSON, body));
        }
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

    pub fn calls_cancelled(&self) -> &CancellationToken {
        &self.service.config.cancellation_token
    }

    pub async fn cancel_calls(&self) {
        self.calls_cancelled().cancel();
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
