//! `wasi:http`: a tool's only way onto the network.

mod address;
mod exchange;
mod rule;
mod transport;

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use http::{Method, Request, Response};
use url::Url;
use wasmtime::component::Linker;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use self::exchange::Exchange;
pub use self::rule::HttpRule;
use super::call::CallSlot;
use super::{Call, Environment, State};
use crate::config::Size;
use crate::recorder::{Capability, Limit};

pub(super) const MAX_REQUESTS: usize = 1000;
const MAX_RESPONSE_BYTES: u64 = 64 << 20;

type Pending<T> = Box<dyn Future<Output = Result<T, Error>> + Send>;

pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(linker)
}

/// What one call may fetch, in words.
pub fn http_budget() -> String {
    format!("{MAX_REQUESTS} HTTP requests or {} of responses", Size(MAX_RESPONSE_BYTES))
}

/// How much of its budget a call has used.
#[derive(Default)]
pub(super) struct HttpUse {
    requests: AtomicUsize,
    response_bytes: AtomicU64,
}

/// Takes an instance's requests to the environment of its current call.
pub(super) struct Outbound(pub CallSlot);

impl Environment {
    /// Sends a request, if the manifest allows it. The check is made at once, not when polled.
    pub fn send(
        &self,
        mut request: Request<WasiBody>,
        options: RequestOptions,
    ) -> impl Future<Output = Result<Response<WasiBody>, Error>> + Send + use<> {
        let admitted = self.with(|call| self.admit(call, &mut request));
        let connections = self.sandbox.connections.clone();
        async move {
            let mut exchange = admitted.unwrap_or(Err(Error::HttpRequestDenied))?;
            exchange.turn = connections.acquire_owned().await.ok();
            let (parts, body) = request.into_parts();
            exchange.send(parts.headers, body, options).await
        }
    }

    fn admit(&self, call: &mut Call, request: &mut Request<WasiBody>) -> Result<Exchange, Error> {
        let method = request.method().clone();
        // What is checked is what is sent: this normalised URL.
        let url = Url::parse(&request.uri().to_string()).ok();
        let url = url.filter(|url| url.username().is_empty() && url.password().is_none());
        let url = url.ok_or(Error::HttpRequestUriInvalid)?;
        let Some(rule) = HttpRule::find(&self.sandbox.grants.http, &method, &url) else {
            call.deny(Capability::Http, &describe(&method, &url), &grant(&method, &url));
            return Err(Error::HttpRequestDenied);
        };
        if !rule.private && address::is_plainly_private(&url) {
            refuse_address(call, &method, &url);
            return Err(Error::DestinationIpProhibited);
        }
        if self.http.requests.fetch_add(1, Relaxed) >= MAX_REQUESTS {
            call.incidents.hit(Limit::Http);
            return Err(Error::ConnectionLimitReached);
        }
        Ok(Exchange::begin(self, call, rule, method, url, request.headers_mut()))
    }
}

impl WasiHttpHooks for Outbound {
    /// The client derives Host, and the TLS name, from the checked URL.
    fn set_host_header(&mut self) -> bool {
        false
    }

    /// The host buffers two of these for each open body, outside the tool's memory.
    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        16 << 10
    }

    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(Response<WasiBody>, Pending<()>)> {
        let sending = self.0.environment().map(|it| it.send(request, options.unwrap_or_default()));
        Box::new(async move {
            let response = sending.ok_or(Error::HttpRequestDenied)?.await?;
            Ok((response, Box::new(std::future::ready(Ok(()))) as Pending<()>))
        })
    }
}

fn refuse_address(call: &mut Call, method: &Method, url: &Url) {
    let what = format!("{}, which is not a public address", describe(method, url));
    call.deny(Capability::Http, &what, &format!("{}\nprivate = true", grant(method, url)));
}

/// Without the query, where keys are often put.
fn without_query(url: &Url) -> &str {
    &url[..url::Position::AfterPath]
}

fn describe(method: &Method, url: &Url) -> String {
    format!("{method} {}", without_query(url))
}

fn grant(method: &Method, url: &Url) -> String {
    // The tool chose this text, and the operator may paste it: no part of it may expand.
    let allow = toml::Value::from(without_query(url).replace("${", "$${"));
    match *method {
        Method::TRACE | Method::CONNECT => format!("# Nothing grants {method}."),
        Method::GET | Method::HEAD => format!("[[http]]\nallow = {allow}"),
        _ => format!("[[http]]\nallow = {allow}\nmethods = [\"{method}\"]"),
    }
}
