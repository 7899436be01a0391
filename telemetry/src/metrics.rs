//! The one meter provider, read by OTLP export and by Prometheus.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use opentelemetry::KeyValue;
use opentelemetry::metrics::{Meter, MeterProvider};
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::metrics::data::ResourceMetrics;
use opentelemetry_sdk::metrics::exporter::PushMetricExporter;
use opentelemetry_sdk::metrics::{
    Instrument, PeriodicReader, SdkMeterProvider, Stream, Temporality,
};
use prost::Message;

use crate::export::{Queue, Signal};
use crate::{DropReason, Service, names};

/// Seconds, fine enough for a 50 µs call and a 20 s one.
pub const DURATION_BUCKETS: [f64; 21] = [
    0.000_025, 0.000_05, 0.000_1, 0.000_25, 0.000_5, 0.001, 0.002_5, 0.005, 0.01, 0.025, 0.05, 0.1,
    0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 20.0, 30.0, 120.0,
];

/// Of one metric. The SDK's default, 2,000, is reached by under 200 tools; but it allocates the
/// whole table at once, and this many fill one of 1 MiB.
const MAX_SERIES: usize = 28_000;

pub(crate) struct Metrics {
    provider: SdkMeterProvider,
    registry: prometheus::Registry,
    pub meter: Meter,
}

impl Metrics {
    pub fn new(service: &Service, push_every: Option<Duration>, prometheus: bool) -> Result<Self> {
        let registry = prometheus::Registry::new();
        let mut provider = SdkMeterProvider::builder()
            .with_resource(opentelemetry_sdk::Resource::builder_empty().build())
            .with_view(|_: &Instrument| {
                Stream::builder().with_cardinality_limit(MAX_SERIES).build().ok()
            });
        if prometheus {
            let exporter = opentelemetry_prometheus::exporter()
                .with_registry(registry.clone())
                .scope_info_enabled(false)
                .without_target_info();
            provider = provider.with_reader(exporter.build()?);
        }
        if let Some(interval) = push_every {
            let reader = PeriodicReader::builder(ToQueue(service.clone())).with_interval(interval);
            provider = provider.with_reader(reader.build());
        }
        let provider = provider.build();
        Ok(Self { meter: provider.meter("belljar"), provider, registry })
    }

    pub fn observe_drops(&self, queue: Arc<Queue>) {
        self.meter
            .u64_observable_counter(names::metric::BELLJAR_TELEMETRY_DROPPED)
            .with_description("Spans, logs and metrics that were not exported")
            .with_callback(move |counter| {
                for reason in DropReason::ALL {
                    let label = KeyValue::new(names::BELLJAR_REASON, reason.name());
                    counter.observe(queue.dropped(reason), &[label]);
                }
            })
            .build();
    }

    pub fn prometheus_text(&self) -> String {
        prometheus::TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap_or_default()
    }

    /// Queues the last values.
    pub fn shutdown(&self) {
        self.provider.shutdown().ok();
    }
}

struct ToQueue(Service);

impl PushMetricExporter for ToQueue {
    async fn export(&self, metrics: &ResourceMetrics) -> OTelSdkResult {
        let resources = ExportMetricsServiceRequest::from(metrics).resource_metrics;
        for scope in resources.iter().flat_map(|resource| &resource.scope_metrics) {
            scope
                .metrics
                .iter()
                .for_each(|metric| self.0.push(Signal::Metrics, &metric.encode_to_vec()));
        }
        Ok(())
    }

    fn force_flush(&self) -> OTelSdkResult {
        Ok(())
    }

    fn shutdown_with_timeout(&self, _: Duration) -> OTelSdkResult {
        Ok(())
    }

    fn temporality(&self) -> Temporality {
        Temporality::Cumulative
    }
}
