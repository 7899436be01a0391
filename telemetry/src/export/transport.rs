//! One OTLP request, over HTTP/protobuf or gRPC.

use std::io::Write;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use flate2::{Compression, write::GzEncoder};
use http::header::{CONTENT_ENCODING, CONTENT_TYPE, RETRY_AFTER};
use http::uri::PathAndQuery;
use prost::Message;
use tonic::codec::CompressionEncoding;
use tonic::metadata::MetadataMap;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Identity};
use tonic::{Code, client::Grpc};

use super::{Signal, wire};
use crate::config::Destination;

pub(super) struct Refusal {
    pub cause: String,
    /// The least wait before a retry, if one is allowed.
    pub retry_after: Option<Duration>,
}

impl Refusal {
    fn passing(error: impl Into<anyhow::Error>) -> Self {
        Self { cause: error.into().root_cause().to_string(), retry_after: Some(Duration::ZERO) }
    }
}

pub(super) enum Transport {
    Http(reqwest::Client),
    Grpc(Grpc<Channel>),
}

impl Transport {
    pub fn new(to: &Destination) -> Result<Self> {
        let tls = to.url.scheme() == "https";
        if to.grpc { Self::grpc(to, tls) } else { Self::http(to, tls) }
    }

    fn http(to: &Destination, tls: bool) -> Result<Self> {
        let mut client = reqwest::Client::builder()
            .timeout(to.timeout)
            .redirect(reqwest::redirect::Policy::none());
        if !tls {
            // Reading the system's roots is most of the start-up time.
            client = client.tls_certs_only([]);
        }
        if let Some(pem) = &to.certificate {
            client = client.tls_certs_merge(reqwest::Certificate::from_pem_bundle(pem)?);
        }
        if let Some((certificate, key)) = &to.identity {
            let pem = [certificate.as_slice(), key].join(&b'\n');
            client = client.identity(reqwest::Identity::from_pem(&pem)?);
        }
        Ok(Self::Http(client.build()?))
    }

    fn grpc(to: &Destination, tls: bool) -> Result<Self> {
        let mut endpoint = Channel::from_shared(to.url.origin().ascii_serialization())?
            .timeout(to.timeout)
            .connect_timeout(to.timeout);
        if tls {
            let mut config = ClientTlsConfig::new().with_native_roots();
            if let Some(pem) = &to.certificate {
                config = config.ca_certificate(Certificate::from_pem(pem));
            }
            if let Some((certificate, key)) = &to.identity {
                config = config.identity(Identity::from_pem(certificate, key));
            }
            endpoint = endpoint.tls_config(config)?;
        }
        let client = Grpc::new(endpoint.connect_lazy());
        Ok(Self::Grpc(if to.gzip {
            client.send_compressed(CompressionEncoding::Gzip)
        } else {
            client
        }))
    }

    /// Returns how many records the collector rejected.
    pub async fn send(
        &mut self,
        to: &Destination,
        request: &wire::Request,
    ) -> Result<u64, Refusal> {
        let response = match self {
            Self::Http(client) => post(client, to, request).await?,
            Self::Grpc(client) => call(client, to, request).await?,
        };
        Ok(response.partial_success.map_or(0, |partial| partial.rejected))
    }
}

async fn post(
    client: &reqwest::Client,
    to: &Destination,
    request: &wire::Request,
) -> Result<wire::Response, Refusal> {
    let mut body = request.encode_to_vec();
    let mut post = client
        .post(to.url.clone())
        .headers(to.headers.clone())
        .header(CONTENT_TYPE, "application/x-protobuf");
    if to.gzip {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        body = gzip.write_all(&body).and_then(|()| gzip.finish()).map_err(Refusal::passing)?;
        post = post.header(CONTENT_ENCODING, "gzip");
    }
    let response = post.body(body).send().await.map_err(|it| Refusal::passing(it.without_url()))?;
    let status = response.status();
    if status.is_success() {
        let body = response.bytes().await.unwrap_or_default();
        return Ok(wire::Response::decode(body).unwrap_or_default());
    }
    let asked = response.headers().get(RETRY_AFTER).and_then(|it| retry_after(it.to_str().ok()?));
    Err(Refusal {
        cause: format!("the collector answered {status}"),
        retry_after: matches!(status.as_u16(), 429 | 502 | 503 | 504)
            .then_some(asked.unwrap_or_default()),
    })
}

/// The header holds seconds or a date.
fn retry_after(header: &str) -> Option<Duration> {
    let until = || httpdate::parse_http_date(header).ok()?.duration_since(SystemTime::now()).ok();
    header.parse().ok().map(Duration::from_secs).or_else(until)
}

async fn call(
    client: &mut Grpc<Channel>,
    to: &Destination,
    request: &wire::Request,
) -> Result<wire::Response, Refusal> {
    let path = PathAndQuery::from_static(match to.signal {
        Signal::Traces => "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
        Signal::Logs => "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
        Signal::Metrics => "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
    });
    let mut request = tonic::Request::new(request.clone());
    *request.metadata_mut() = MetadataMap::from_headers(to.headers.clone());
    client.ready().await.map_err(Refusal::passing)?;
    let response = client.unary(request, path, tonic_prost::ProstCodec::default()).await;
    response.map(tonic::Response::into_inner).map_err(|status| {
        use Code::{Aborted, Cancelled, DataLoss, DeadlineExceeded, OutOfRange, Unavailable};
        let passing = [Aborted, Cancelled, DataLoss, DeadlineExceeded, OutOfRange, Unavailable];
        let asked = wire::retry_delay(status.details());
        // A collector that can recover from this says so by naming a delay.
        let throttled = status.code() == Code::ResourceExhausted && asked.is_some();
        Refusal {
            cause: format!("gRPC status {:?}: {}", status.code(), status.message()),
            retry_after: (throttled || passing.contains(&status.code()))
                .then_some(asked.unwrap_or_default()),
        }
    })
}
