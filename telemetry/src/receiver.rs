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
use prost::Message;

use crate::Telemetry;
use crate::archive::Kind;
use crate::export::{Signal, split};
use crate::otlp::KeyValue;
use crate::store::{Store, decode_resource};

const MAX_BODY: usize = 16 << 20;
const PROTOBUF: &str = "application/x-protobuf";

/// Each encoded resource of one request, with its encoded records.
pub type Export = Vec<(Bytes, Vec<Bytes>)>;

/// Routes `/v1/traces`, `/v1/logs` and `/v1/metrics` into `store`, and on through `relay`.
pub fn router(store: Arc<Store>, relay: Option<Telemetry>) -> Router {
    let intake = Intake { store, relay };
    routes(move |signal, export| match signal {
        Signal::Traces => intake.take(signal, export, Store::add_span),
        Signal::Logs => intake.take(signal, export, Store::add_log),
        Signal::Metrics => intake.take(signal, export, Store::add_metric),
    })
}

/// The same routes, which hand spans and logs to `take` and discard metrics. `take` may block.
pub fn router_to(take: impl Fn(Kind, Export) -> Result<()> + Send + Sync + 'static) -> Router {
    routes(move |signal, export| match signal {
        Signal::Traces => take(Kind::Span, export),
        Signal::Logs => take(Kind::Log, export),
        Signal::Metrics => Ok(()),
    })
}

fn routes(take: impl Fn(Signal, Export) -> Result<()> + Send + Sync + 'static) -> Router {
    let take = Arc::new(take);
    let routes = Signal::ALL.into_iter().fold(Router::new(), |router, signal| {
        let take = take.clone();
        let receive =
            move |headers, body| respond(headers, body, move |export| take(signal, export));
        router.route(&format!("/v1/{}", signal.name()), post(receive))
    });
    routes.layer(DefaultBodyLimit::max(MAX_BODY))
}

async fn respond(
    headers: HeaderMap,
    body: Bytes,
    take: impl FnOnce(Export) -> Result<()> + Send + 'static,
) -> Response {
    if headers.get(CONTENT_TYPE).is_none_or(|value| value != PROTOBUF) {
        let hint = "set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf";
        return (StatusCode::UNSUPPORTED_MEDIA_TYPE, hint).into_response();
    }
    let gzip = headers.get(CONTENT_ENCODING).is_some_and(|value| value == "gzip");
    let taking = move || take(split(if gzip { gunzip(&body)? } else { body })?);
    match tokio::task::spawn_blocking(taking).await.unwrap_or_else(|panic| Err(panic.into())) {
        Ok(()) => [(CONTENT_TYPE, PROTOBUF)].into_response(),
        Err(error) => (StatusCode::BAD_REQUEST, error.to_string()).into_response(),
    }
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
    fn take<T: Message + Default>(
        &self,
        signal: Signal,
        export: Export,
        add: fn(&Store, Arc<[KeyValue]>, T),
    ) -> Result<()> {
        for (encoded, records) in export {
            let resource = decode_resource(&encoded)?;
            for record in records {
                let decoded = T::decode(record.clone())?;
                if let Some(relay) = &self.relay {
                    relay.relay(signal, &encoded, &record);
                }
                add(&self.store, resource.clone(), decoded);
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
