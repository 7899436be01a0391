//! From a message to an HTTP request, and that request's way to the server.

use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use http::{HeaderMap, HeaderValue, Method, Request, Response, Uri, header};
use http_body_util::{BodyExt, Full};
use tokio::sync::{mpsc, oneshot};
use wasmtime_wasi_http::{RequestOptions, WasiBody};

use super::Trouble;
use crate::sandbox::Environment;

pub(super) const MODERN: &str = "2026-07-28";
pub const SESSION_ID: &str = "mcp-session-id";

pub(super) type Sending = BoxFuture<'static, Result<Response<WasiBody>, Trouble>>;

pub struct Address {
    pub route: Route,
    pub url: Uri,
}

/// A request for an instance, and where its response goes.
pub type Delivery = (Request<WasiBody>, oneshot::Sender<Response<WasiBody>>);

pub enum Route {
    /// By the manifest's HTTP rules.
    Network,
    Instance(mpsc::UnboundedSender<Delivery>),
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Session {
    /// None until the handshake has settled it.
    pub version: Option<HeaderValue>,
    pub id: Option<HeaderValue>,
}

impl Session {
    pub fn modern() -> Self {
        Self { version: Some(HeaderValue::from_static(MODERN)), id: None }
    }

    pub fn is_modern(&self) -> bool {
        self.version.as_ref().is_some_and(|version| version == MODERN)
    }

    pub fn request(
        &self,
        method: Method,
        mut headers: HeaderMap,
        body: String,
    ) -> Request<WasiBody> {
        let Self { version, id } = self.clone();
        let accept = HeaderValue::from_static("application/json, text/event-stream");
        headers.insert(header::ACCEPT, accept);
        version.map(|version| headers.insert("mcp-protocol-version", version));
        id.map(|id| headers.insert(SESSION_ID, id));
        if method == Method::POST {
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
            headers.insert(header::CONTENT_LENGTH, body.len().into());
        }
        let body = Full::new(Bytes::from(body)).map_err(|never| match never {});
        let mut request = Request::new(body.boxed_unsync());
        (*request.method_mut(), *request.headers_mut()) = (method, headers);
        request
    }
}

impl Address {
    pub(super) fn send(
        &self,
        environment: &Environment,
        mut request: Request<WasiBody>,
    ) -> Sending {
        *request.uri_mut() = self.url.clone();
        match &self.route {
            Route::Network => {
                let sending = environment.send(request, RequestOptions::default());
                sending.map(|sent| sent.map_err(Trouble::Unreachable)).boxed()
            }
            Route::Instance(instance) => {
                let (sender, response) = oneshot::channel();
                instance.send((request, sender)).ok();
                response.map(|response| response.map_err(|_| Trouble::Ended)).boxed()
            }
        }
    }
}
