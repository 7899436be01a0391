//! An OTLP receiver over HTTP/protobuf, for the demo, the console and tests.

use std::io::Read;
use std::sync::Arc;

use anyhow::{Result, ensure};
use axum::extract::DefaultBodyLimit;
use axum::response::{IntoResponse, Response};
use axum::{Router, routing::post};
use bytes::Bytes;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use http::{HeaderMap, StatusCode};
use opentelemetry_proto::tonic::resource::v1::Resource;
use prost::Message;

use crate::Telemetry;
use crate::export::{Signal, split};
use crate::otlp::KeyValue;
use crate::store::Store;

const MAX_BODY: usize = 16 << 20;
const PROTOBUF: &str = "application/x-protobuf";

/// Routes `/v1/traces`, `/v1/logs` and `/v1/metrics` into `store`, and on through `relay`.
pub fn router(store: Arc<Store>, relay: Option<Telemetry>) -> Router {
    let intake = Arc::new(Intake { store, relay });
    let routes = Signal::ALL.into_iter().fold(Router::new(), |router, signal| {
        let intake = intake.clone();
        let receive = async move |headers: HeaderMap, body| intake.respond(signal, &headers, body);
        router.route(&format!("/v1/{}", signal.name()), post(receive))
    });
    routes.layer(DefaultBodyLimit::max(MAX_BODY))
}

/// A receiver on a free loopback port, which stops when dropped.
pub struct Receiver {
    /// The value for `OTEL_EXPORTER_OTLP_ENDPOINT`.
    pub url: String,
    pub store: Arc<Store>,
    server: tokio::task::AbortHandle,
}

impl Receiver {
    pub async fn start(relay: Option<Telemetry>) -> std::io::Result<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let store = Arc::new(Store::default());
        let server = axum::serve(listener, router(store.clone(), relay)).into_future();
        Ok(Self { url, store, server: tokio::spawn(server).abort_handle() })
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.server.abort();
    }
}

struct Intake {
    store: Arc<Store>,
    relay: Option<Telemetry>,
}

impl Intake {
    fn respond(&self, signal: Signal, headers: &HeaderMap, body: Bytes) -> Response {
        if headers.get(CONTENT_TYPE).is_none_or(|value| value != PROTOBUF) {
            let hint = "set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf";
            return (StatusCode::UNSUPPORTED_MEDIA_TYPE, hint).into_response();
        }
        let gzip = headers.get(CONTENT_ENCODING).is_some_and(|value| value == "gzip");
        let body = if gzip { gunzip(&body) } else { Ok(body) };
        let taken = body.and_then(|body| match signal {
            Signal::Traces => self.take(signal, body, Store::add_span),
            Signal::Logs => self.take(signal, body, Store::add_log),
            Signal::Metrics => self.take(signal, body, Store::add_metric),
        });
        match taken {
            Ok(()) => [(CONTENT_TYPE, PROTOBUF)].into_response(),
            Err(error) => (StatusCode::BAD_REQUEST, error.to_string()).into_response(),
        }
    }

    fn take<T: Message + Default>(
        &self,
        signal: Signal,
        body: Bytes,
        add: fn(&Store, Arc<[KeyValue]>, T),
    ) -> Result<()> {
        for (encoded, records) in split(body)? {
            let resource: Arc<[_]> = Resource::decode(encoded.clone())?.attributes.into();
            for record in records {
                let record = T::decode(record)?;
                if let Some(relay) = &self.relay {
                    relay.relay(signal, &encoded, &record);
                }
                add(&self.store, resource.clone(), record);
            }
        }
        Ok(())
    }
}

fn gunzip(body: &[u8]) -> Result<Bytes> {
    let mut plain = Vec::new();
    flate2::read::GzDecoder::new(body).take(MAX_BODY as u64 + 1).read_to_end(&mut plain)?;
    ensure!(plain.len() <= MAX_BODY, "the request unpacks to more than {MAX_BODY} bytes");
    Ok(plain.into())
}
