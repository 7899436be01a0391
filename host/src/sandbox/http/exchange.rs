//! One allowed request, from its CLIENT span's start to the last byte of its response.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use belljar_telemetry::otlp::SpanKind;
use belljar_telemetry::{Propagators, names};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use http::{HeaderMap, HeaderValue, Method, header};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use tokio::sync::OwnedSemaphorePermit;
use url::Url;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody};

use super::rule::host;
use super::{HttpRule, MAX_RESPONSE_BYTES, refuse_address, transport};
use crate::recorder::{Limit, SpanIndex};
use crate::sandbox::{Call, Environment};

/// Some servers let these turn an allowed method or path into another.
const OVERRIDE_HEADERS: [&str; 5] = [
    "x-http-method-override",
    "x-http-method",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
];

pub(super) struct Exchange {
    /// Of the call that made the request.
    environment: Environment,
    span: SpanIndex,
    method: Method,
    url: Url,
    private: bool,
    /// One of the component's connections.
    pub turn: Option<OwnedSemaphorePermit>,
}

impl Exchange {
    /// Opens the span, and sets the headers that are the host's to set.
    pub fn begin(
        environment: &Environment,
        call: &mut Call,
        rule: &HttpRule,
        method: Method,
        url: Url,
        headers: &mut HeaderMap,
    ) -> Self {
        let recorder = &mut call.recorder;
        let (privacy, parent) = (recorder.privacy().clone(), recorder.current());
        let span = recorder.open_own(method.as_str(), SpanKind::Client, parent);
        if let Some(span) = recorder.span(span).filter(|it| it.is_recording()) {
            let granted = format!("{}{}", url.origin().ascii_serialization(), rule.path_prefix());
            let full =
                privacy.content(|| &url).unwrap_or_else(|| privacy.redactor.redact(&granted));
            let server = privacy.redactor.redact(host(&url));
            span.set(names::HTTP_REQUEST_METHOD, method.as_str())
                .set(names::URL_FULL, full)
                .set(names::SERVER_ADDRESS, &server)
                .set(names::SERVER_PORT, url.port_or_known_default().unwrap_or_default())
                .set(names::PEER_SERVICE, server);
            // Until an answer comes: a tool that gives up just drops its request.
            span.fail("Abandoned");
        }
        for name in Propagators::KEYS.into_iter().chain(OVERRIDE_HEADERS) {
            headers.remove(name);
        }
        let context = recorder.context(Some(span));
        let propagators = recorder.service().config().propagators;
        propagators.inject(&context, recorder.forwarded.as_ref(), |name, value| {
            headers.extend(
                HeaderValue::try_from(value).map(|it| (header::HeaderName::from_static(name), it)),
            );
        });
        headers.extend(rule.headers.clone());
        Self {
            environment: environment.clone(),
            span,
            method,
            url,
            private: rule.private,
            turn: None,
        }
    }

    /// Acts on the call that made the request, if it is still running.
    fn with_call<T>(&self, action: impl FnOnce(&mut Call) -> T) -> Option<T> {
        self.environment.with(action)
    }

    fn with_span(&self, change: impl FnOnce(&mut belljar_telemetry::Span)) {
        self.with_call(|call| call.recorder.span(self.span).map(change));
    }

    fn fail(&self, error: Error) -> Error {
        if matches!(error, Error::DestinationIpProhibited) {
            self.with_call(|call| refuse_address(call, &self.method, &self.url));
        }
        let name = format!("{error:?}");
        let name = name.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        self.with_span(|span| span.fail(name));
        error
    }

    pub async fn send(
        self,
        headers: HeaderMap,
        body: WasiBody,
        options: RequestOptions,
    ) -> Result<http::Response<WasiBody>, Error> {
        let limit =
            options.first_byte_timeout.map(|it| it.max(options.connect_timeout.unwrap_or(it)));
        let sent = within(limit, Error::HttpResponseTimeout, self.request(headers, body)).await;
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
        let chunks = stream::try_unfold((self, response), move |(this, mut response)| async move {
            let next = this.next_chunk(&mut response, options.between_bytes_timeout).await;
            let chunk = next.map_err(|error| this.fail(error))?;
            Ok(chunk.map(|chunk| (Frame::data(chunk), (this, response))))
        });
        Ok(answer.map(|()| StreamBody::new(chunks).boxed_unsync()))
    }

    async fn request(
        &self,
        headers: HeaderMap,
        body: WasiBody,
    ) -> Result<reqwest::Response, Error> {
        let client = transport::client(&self.url, self.private).await?;
        let mut request = reqwest::Request::new(self.method.clone(), self.url.clone());
        // Tools open a body for any request, and some servers refuse an empty chunked one.
        let mut chunks =
            body.into_data_stream().try_filter(|it| std::future::ready(!it.is_empty()));
        if (!self.method.is_safe() || headers.contains_key(header::CONTENT_LENGTH))
            && let Some(first) = chunks.try_next().await?
        {
            let all = stream::iter([Ok(first)]).chain(chunks);
            *request.body_mut() = Some(reqwest::Body::wrap_stream(all));
        }
        *request.headers_mut() = headers;
        client.execute(request).await.map_err(transport::wasi_error)
    }

    async fn next_chunk(
        &self,
        response: &mut reqwest::Response,
        limit: Option<Duration>,
    ) -> Result<Option<Bytes>, Error> {
        let read = async { response.chunk().await.map_err(transport::wasi_error) };
        let Some(chunk) = within(limit, Error::ConnectionReadTimeout, read).await? else {
            return Ok(None);
        };
        let length = chunk.len() as u64;
        if self.environment.http.response_bytes.fetch_add(length, Relaxed) + length
            > MAX_RESPONSE_BYTES
        {
            self.with_call(|call| call.incidents.hit(Limit::Http));
            return Err(Error::HttpResponseBodySize(Some(MAX_RESPONSE_BYTES)));
        }
        Ok(Some(chunk))
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.with_call(|call| call.recorder.end(self.span));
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
