//! One request that may go out, from its CLIENT span's start to the last byte of its response.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use belljar_telemetry::names;
use belljar_telemetry::otlp::SpanKind;
use bytes::Bytes;
use futures::stream;
use http::header::CONTENT_LENGTH;
use http::{HeaderName, HeaderValue, Method, StatusCode};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use tokio::sync::OwnedSemaphorePermit;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody};

use super::body::Body;
use super::credentials::Echoes;
use super::decode::Decoder;
use super::pattern::host;
use super::rule::Effect;
use super::transport::{self, Connection};
use super::{Admitted, MAX_RESPONSE_BYTES, refusal};
use crate::recorder::{Limit, SpanIndex};
use crate::sandbox::Call;

pub(super) struct Exchange {
    request: Admitted,
    /// None if the call had ended.
    span: Option<SpanIndex>,
    /// One of the component's connections.
    _turn: Option<OwnedSemaphorePermit>,
}

/// A response's body, on its way to the tool.
struct Download {
    exchange: Exchange,
    response: reqwest::Response,
    decoder: Option<Decoder>,
    undecoded: Bytes,
    /// None once the body has ended.
    echoes: Option<Echoes>,
    between_bytes: Option<Duration>,
}

impl Admitted {
    /// Also sets the headers that carry the span upstream.
    fn open_span(&mut self, call: &mut Call) -> SpanIndex {
        let (recorder, url) = (&mut call.recorder, &self.url);
        let privacy = recorder.privacy().clone();
        let span = recorder.open_own(self.method.as_str(), SpanKind::Client, self.parent);
        if let Some(span) = recorder.span(span).filter(|it| it.is_recording()) {
            let origin = url.origin().ascii_serialization();
            let granted = format!("{origin}{}", self.rule().pattern.path());
            let full = privacy.content(|| url).unwrap_or_else(|| privacy.redactor.redact(&granted));
            let server = privacy.redactor.redact(host(url));
            // Each port of a host is a service of its own.
            let peer = url.port().map_or(server.clone(), |port| format!("{server}:{port}"));
            span.set(names::HTTP_REQUEST_METHOD, self.method.as_str())
                .set(names::URL_FULL, full)
                .set(names::SERVER_ADDRESS, server)
                .set(names::SERVER_PORT, url.port_or_known_default().unwrap_or_default())
                .set(names::PEER_SERVICE, peer);
            // Until an answer comes: a tool that gives up just drops its request.
            span.fail("Abandoned");
        }
        let context = recorder.context(Some(span));
        let propagators = recorder.service().config().propagators;
        propagators.inject(&context, recorder.forwarded.as_ref(), |name, value| {
            if let Ok(value) = HeaderValue::try_from(value) {
                self.outgoing.headers.entry(HeaderName::from_static(name)).or_insert(value);
            }
        });
        span
    }
}

impl Exchange {
    /// Waits for a connection's turn.
    pub async fn begin(mut request: Admitted) -> Result<Self, Error> {
        let environment = request.environment.clone();
        let _turn = environment.sandbox.connections.clone().acquire_owned().await.ok();
        let span = environment.with(|call| request.open_span(call));
        // A kept instance's request may outlive the call whose rights admitted it.
        if span.is_none() && !request.known_to_read {
            return Err(Error::HttpRequestDenied);
        }
        Ok(Self { request, span, _turn })
    }

    /// Acts on the call that made the request, if it is still running.
    fn with_call<T>(&self, action: impl FnOnce(&mut Call) -> T) -> Option<T> {
        self.request.environment.with(action)
    }

    fn with_span(&self, change: impl FnOnce(&mut belljar_telemetry::Span)) {
        self.with_call(|call| call.recorder.span(self.span?).map(change));
    }

    fn fail(&self, error: Error) -> Error {
        if matches!(error, Error::DestinationIpUnroutable) {
            let Admitted { method, url, .. } = &self.request;
            self.with_call(|call| refusal::link_local(call, method, url));
        }
        if matches!(error, Error::DestinationIpProhibited) {
            let Admitted { method, url, .. } = &self.request;
            self.with_call(|call| {
                refusal::not_public(call, &self.request.environment.sandbox.grants, method, url)
            });
        }
        let name = format!("{error:?}");
        let name = name.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        self.with_span(|span| span.fail(name));
        error
    }

    pub async fn send(
        mut self,
        body: Body,
        effect: Effect,
        options: RequestOptions,
    ) -> Result<http::Response<WasiBody>, Error> {
        self.request.outgoing.ask_for_readable_response();
        let limit =
            options.first_byte_timeout.map(|it| it.max(options.connect_timeout.unwrap_or(it)));
        let sending = self.deliver(body, effect, options.connect_timeout);
        let sent = within(limit, Error::HttpResponseTimeout, sending).await;
        let mut response = sent.map_err(|error| self.fail(error))?;
        let status = response.status();
        self.with_span(|span| {
            span.set(names::HTTP_RESPONSE_STATUS_CODE, status.as_u16()).recover();
            if status.as_u16() >= 400 {
                span.fail(status.as_str());
            }
        });
        let mut answer = http::Response::new(());
        *answer.status_mut() = status;
        *answer.headers_mut() = std::mem::take(response.headers_mut());
        self.request.outgoing.hide_secrets(answer.headers_mut());
        if status == StatusCode::UNAUTHORIZED {
            self.request.forget_token();
        }
        let echoes = std::mem::take(&mut self.request.outgoing.echoes);
        if !echoes.keep_length() && self.request.method != Method::HEAD {
            answer.headers_mut().remove(CONTENT_LENGTH);
        }
        let asked = echoes.is_empty().then_some(&self.request.headers);
        let download = Download {
            decoder: Decoder::for_response(asked, answer.headers_mut()),
            exchange: self,
            response,
            undecoded: Bytes::new(),
            echoes: Some(echoes),
            between_bytes: options.between_bytes_timeout,
        };
        let chunks = stream::try_unfold(download, |mut download| async move {
            let chunk = download.next().await.map_err(|error| download.exchange.fail(error))?;
            Ok(chunk.map(|chunk| (Frame::data(chunk), download)))
        });
        Ok(answer.map(|()| StreamBody::new(chunks).boxed_unsync()))
    }

    /// The client itself tries again where a connection closed before a byte was sent.
    async fn deliver(
        &self,
        mut body: Body,
        effect: Effect,
        connect_timeout: Option<Duration>,
    ) -> Result<reqwest::Response, Error> {
        let Admitted { method, outgoing, .. } = &self.request;
        let may_repeat = effect == Effect::Read
            && matches!(*method, Method::GET | Method::HEAD)
            && body.is_whole();
        let mut connection = Connection::Pooled;
        loop {
            let client = transport::client(&outgoing.url, self.request.rule().private, connection);
            let mut request = reqwest::Request::new(method.clone(), outgoing.url.clone());
            *request.headers_mut() = outgoing.headers.clone();
            body.frame(method, request.headers_mut());
            *request.body_mut() = Some(body.take());
            match transport::execute(client.await?, request, connect_timeout).await {
                Err(error)
                    if may_repeat
                        && connection == Connection::Pooled
                        && transport::was_cut_off(&error) =>
                {
                    connection = Connection::New;
                }
                sent => return sent.map_err(transport::wasi_error),
            }
        }
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.with_call(|call| self.span.map(|span| call.recorder.end(span)));
    }
}

impl Download {
    async fn next(&mut self) -> Result<Option<Bytes>, Error> {
        while let Some(mut echoes) = self.echoes.take() {
            let decoded = self.next_decoded().await?;
            let is_last = decoded.is_none();
            let chunk = echoes.pass(decoded.unwrap_or_default(), is_last);
            self.echoes = (!is_last).then_some(echoes);
            if !chunk.is_empty() {
                return self.count(chunk).map(Some);
            }
        }
        Ok(None)
    }

    async fn next_decoded(&mut self) -> Result<Option<Bytes>, Error> {
        let undecodable = |_| Error::HttpResponseContentCoding(None);
        loop {
            let chunk = match &mut self.decoder {
                Some(decoder) if !self.undecoded.is_empty() => {
                    tokio::task::coop::consume_budget().await;
                    decoder.step(&mut self.undecoded).map_err(undecodable)?
                }
                _ => match (self.receive().await?, self.decoder.take()) {
                    (None, None) => return Ok(None),
                    (None, Some(decoder)) => decoder.finish().map_err(undecodable)?,
                    (Some(chunk), None) => chunk,
                    (Some(chunk), decoder) => {
                        (self.undecoded, self.decoder) = (chunk, decoder);
                        continue;
                    }
                },
            };
            if !chunk.is_empty() {
                return Ok(Some(chunk));
            }
        }
    }

    async fn receive(&mut self) -> Result<Option<Bytes>, Error> {
        let read = async { self.response.chunk().await.map_err(transport::wasi_error) };
        within(self.between_bytes, Error::ConnectionReadTimeout, read).await
    }

    fn count(&self, chunk: Bytes) -> Result<Bytes, Error> {
        let (used, length) = (&self.exchange.request.environment.http, chunk.len() as u64);
        if used.response_bytes.fetch_add(length, Relaxed) + length > MAX_RESPONSE_BYTES {
            self.exchange.with_call(|call| call.incidents.hit(Limit::Http));
            return Err(Error::HttpResponseBodySize(Some(MAX_RESPONSE_BYTES)));
        }
        Ok(chunk)
    }
}

async fn within<T>(
    limit: Option<Duration>,
    late: Error,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    match limit {
        Some(limit) => tokio::time::timeout(limit, work).await.unwrap_or(Err(late)),
        None => work.await,
    }
}
