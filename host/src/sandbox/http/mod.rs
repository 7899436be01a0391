//! `wasi:http`: a tool's only way onto the network.
//!
//! A request is admitted under a rule (`admit`), read ahead (`body`), cleared as a read or a write
//! (`judge`), and only then sent (`exchange`), with the host's `credentials`.

mod address;
mod admit;
mod advice;
mod body;
mod credentials;
mod decode;
mod exchange;
mod judge;
mod lookout;
mod overrides;
mod pattern;
mod refusal;
mod rule;
mod transport;
mod unsent;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use futures::FutureExt;
use futures::future::Either;
use http::{Request, Response};
use wasmtime::component::Linker;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use self::admit::Admitted;
pub use self::admit::Reads;
use self::body::Body;
pub(super) use self::credentials::SendTo;
use self::exchange::Exchange;
pub use self::rule::HttpRule;
use self::unsent::Unsent;
use super::call::CallSlot;
use super::{Account, Environment, State};
use crate::config::Size;

pub(super) const MAX_REQUESTS: usize = 1000;
pub(super) const MAX_RESPONSE_BYTES: u64 = 64 << 20;

type Pending<T> = Box<dyn Future<Output = Result<T, Error>> + Send>;

pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(linker)?;
    unsent::link(linker)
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
    /// Of request bodies that have been read ahead.
    held_bytes: AtomicUsize,
}

/// Takes an instance's requests to the environment of its current call.
pub(super) struct Outbound {
    call: CallSlot,
    account: Arc<Account>,
    unsent: Arc<Unsent>,
}

impl Outbound {
    pub fn new(call: CallSlot, account: Arc<Account>) -> Self {
        Self { call, account, unsent: Arc::default() }
    }
}

impl Environment {
    /// Sends a request, if the manifest and the call's rights allow it and any approval is given.
    /// Its rule is checked at once, not when polled.
    pub fn send(
        &self,
        request: Request<WasiBody>,
        options: RequestOptions,
    ) -> impl Future<Output = Result<Response<WasiBody>, Error>> + Send + use<> {
        let (request, take) = match self.tape.get() {
            Some(tape) if tape.is_playing() => return Either::Left(tape.play(self, request)),
            Some(tape) => tape.take(request),
            None => (request, None),
        };
        Either::Right(self.send_for_real(request, options).map(|answer| match take {
            Some(take) => take.response(answer),
            None => answer,
        }))
    }

    fn send_for_real(
        &self,
        request: Request<WasiBody>,
        options: RequestOptions,
    ) -> impl Future<Output = Result<Response<WasiBody>, Error>> + Send + use<> {
        let (parts, body) = request.into_parts();
        let admitted = Admitted::new(self, parts);
        async move {
            let mut request = admitted?;
            let mut body = Body::read(&request, body).await?;
            let effect = request.clear(&body.start, body.is_whole()).await?;
            body.watch(&request, effect).await?;
            request.add_token().await?;
            Exchange::begin(request).await?.send(body, effect, options).await
        }
    }
}

impl WasiHttpHooks for Outbound {
    /// The client derives Host, and the TLS name, from the checked URL.
    fn set_host_header(&mut self) -> bool {
        false
    }

    fn p2_outgoing_body_buffer_chunks(&mut self) -> usize {
        unsent::MAX_WRITES
    }

    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(Response<WasiBody>, Pending<()>)> {
        let environment = self.call.environment();
        let sending = environment.map(|it| it.send(request, options.unwrap_or_default()));
        Box::new(async move {
            let response = sending.ok_or(Error::HttpRequestDenied)?.await?;
            Ok((response, Box::new(std::future::ready(Ok(()))) as Pending<()>))
        })
    }
}
