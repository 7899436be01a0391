//! A process's telemetry, and the services that write to it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use opentelemetry::metrics::Meter;
use opentelemetry::trace::TraceId;
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_sdk::trace::{SamplingDecision, ShouldSample};
use parking_lot::Mutex;
use prost::Message;

use crate::archive::{Archive, Kind};
use crate::context::new_span_id;
use crate::export::{Queue, Signal, Worker};
use crate::metrics::Metrics;
use crate::otlp::{KeyValue, SpanKind};
use crate::store::Store;
use crate::{Attributes, Config, DropReason, Log, Span, SpanContext, attribute, names, terminal};

const FLUSH_LIMIT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Options {
    /// Keep metrics for [`Telemetry::prometheus_text`].
    pub prometheus: bool,
    /// Also put every span and log here.
    pub store: Option<Arc<Store>>,
}

struct Sinks {
    config: Config,
    queue: Arc<Queue>,
    exported: [bool; Signal::ALL.len()],
    store: Option<Arc<Store>>,
    archive: OnceLock<Arc<dyn Archive>>,
}

/// Cheap to clone. Call [`shutdown`](Self::shutdown) before exiting.
#[derive(Clone)]
pub struct Telemetry {
    own: Service,
    metrics: Arc<Metrics>,
    worker: Arc<Mutex<Option<Worker>>>,
}

impl Telemetry {
    pub fn start(config: Config, options: Options) -> Result<Self> {
        let queue = Arc::new(Queue::new(config.queue_size));
        let exported = Signal::ALL.map(|it| config.destinations.iter().any(|to| to.signal == it));
        let worker = config
            .exports()
            .then(|| Worker::start(queue.clone(), config.destinations.clone()))
            .transpose()?;
        let push_every = exported[Signal::Metrics as usize].then_some(config.metric_interval);

        let mut resource = vec![attribute(names::SERVICE_NAME, &config.service_name)];
        resource.extend(config.resource.iter().map(|(key, value)| attribute(key, value)));
        let defaults = [
            attribute(names::SERVICE_VERSION, env!("CARGO_PKG_VERSION")),
            attribute(names::SERVICE_INSTANCE_ID, format!("{:032x}", fastrand::u128(..))),
        ];
        let (store, archive) = (options.store, OnceLock::new());
        let sinks = Sinks { config, queue: queue.clone(), exported, store, archive };
        let own = Service::new(Arc::new(sinks), merged(resource, &defaults));

        let metrics = Metrics::new(&own, push_every, options.prometheus)?;
        metrics.observe_drops(queue);
        Ok(Self { own, metrics: Arc::new(metrics), worker: Arc::new(Mutex::new(worker)) })
    }

    pub fn config(&self) -> &Config {
        self.own.config()
    }

    /// From now on, every span and log also goes to `archive`. There can be only one.
    pub fn archive_to(&self, archive: Arc<dyn Archive>) {
        self.own.0.sinks.archive.get_or_init(|| archive);
    }

    /// This process's own service.
    pub fn service(&self) -> &Service {
        &self.own
    }

    /// A service that runs inside this one, which becomes its namespace.
    pub fn hosted_service(&self, name: &str, version: &str) -> Service {
        let identity = vec![
            attribute(names::SERVICE_NAME, name),
            attribute(names::SERVICE_NAMESPACE, &self.config().service_name),
            attribute(names::SERVICE_VERSION, version),
        ];
        Service::new(self.own.0.sinks.clone(), merged(identity, &self.own.0.resource))
    }

    pub fn meter(&self) -> &Meter {
        &self.metrics.meter
    }

    /// The metrics in Prometheus's text format; empty without [`Options::prometheus`].
    pub fn prometheus_text(&self) -> String {
        self.metrics.prometheus_text()
    }

    /// Exports a record that another process made.
    pub(crate) fn relay(&self, signal: Signal, resource: &Bytes, record: &[u8]) {
        self.own.0.sinks.push(signal, resource, record);
    }

    /// Flushes everything, blocking for at most two seconds. False if an export ever failed.
    pub fn shutdown(&self) -> bool {
        self.metrics.shutdown();
        let in_time = self.worker.lock().take().is_none_or(|worker| worker.finish(FLUSH_LIMIT));
        terminal::flush();
        in_time && self.own.0.sinks.queue.dropped(DropReason::ExportFailed) == 0
    }
}

fn merged(mut attributes: Vec<KeyValue>, defaults: &[KeyValue]) -> Vec<KeyValue> {
    for default in defaults {
        if attributes.value(&default.key).is_none() {
            attributes.push(default.clone());
        }
    }
    attributes
}

impl Sinks {
    fn push(&self, signal: Signal, resource: &Bytes, record: &[u8]) {
        if self.exported[signal as usize] {
            self.queue.push(signal, resource, record);
        }
    }

    fn keeps(&self, signal: Signal) -> bool {
        self.exported[signal as usize] || self.store.is_some()
    }
}

struct Identity {
    sinks: Arc<Sinks>,
    resource: Arc<[KeyValue]>,
    encoded: Bytes,
}

/// One `service.name`: the source of spans and logs. Cheap to clone.
#[derive(Clone)]
pub struct Service(Arc<Identity>);

impl Service {
    fn new(sinks: Arc<Sinks>, attributes: Vec<KeyValue>) -> Self {
        let resource = Resource { attributes, ..Default::default() };
        let encoded = resource.encode_to_vec().into();
        Self(Arc::new(Identity { sinks, resource: resource.attributes.into(), encoded }))
    }

    pub fn config(&self) -> &Config {
        &self.0.sinks.config
    }

    pub fn name(&self) -> &str {
        self.0.resource.text(names::SERVICE_NAME).unwrap_or_default()
    }

    /// Opens a span under a caller's `parent`, or a new trace. The sampler decides on it.
    pub fn start(
        &self,
        name: impl Into<String>,
        kind: SpanKind,
        parent: Option<&SpanContext>,
    ) -> Span {
        let config = self.config();
        let trace_id = parent.map_or_else(|| TraceId::from(fastrand::u128(1..)), |it| it.trace_id);
        let sampled = match parent {
            Some(parent) if config.parent_based => parent.sampled,
            _ => {
                let kind = opentelemetry::trace::SpanKind::Internal;
                config.sampler.should_sample(None, trace_id, "", &kind, &[], &[]).decision
                    == SamplingDecision::RecordAndSample
            }
        };
        self.open(
            name.into(),
            kind,
            SpanContext { trace_id, span_id: new_span_id(), sampled },
            parent,
        )
    }

    /// Opens a span under one of this process's own, keeping its sampling decision.
    pub fn child(&self, name: impl Into<String>, kind: SpanKind, parent: &SpanContext) -> Span {
        self.open(name.into(), kind, parent.child(), Some(parent))
    }

    fn open(
        &self,
        name: String,
        kind: SpanKind,
        context: SpanContext,
        parent: Option<&SpanContext>,
    ) -> Span {
        let sinks = &self.0.sinks;
        let recording =
            context.sampled && (sinks.keeps(Signal::Traces) || sinks.archive.get().is_some());
        Span::new(name, kind, context, parent, recording)
    }

    /// Ends `span` now, unless it has an end time, and exports it.
    pub fn end(&self, span: Span) {
        if span.is_recording() {
            self.send(Kind::Span, span.context().trace_id, &span.encode());
        }
    }

    /// Whether logs go where someone is looking. An archive does not count.
    pub fn keeps_logs(&self) -> bool {
        self.0.sinks.keeps(Signal::Logs)
    }

    pub fn log(&self, log: Log) {
        self.send(Kind::Log, log.trace_id, &log.encode());
    }

    pub fn count_dropped(&self, reason: DropReason, records: u64) {
        self.0.sinks.queue.count_dropped(reason, records);
    }

    fn send(&self, kind: Kind, trace_id: TraceId, record: &[u8]) {
        let Identity { sinks, resource, encoded } = &*self.0;
        self.push(if kind == Kind::Span { Signal::Traces } else { Signal::Logs }, record);
        if let Some(archive) = sinks.archive.get() {
            archive.keep(kind, encoded, &trace_id.to_bytes(), record);
        }
        let Some(store) = &sinks.store else { return };
        let stored = match kind {
            Kind::Span => Message::decode(record).map(|it| store.add_span(resource.clone(), it)),
            Kind::Log => Message::decode(record).map(|it| store.add_log(resource.clone(), it)),
        };
        stored.expect("this process encoded it");
    }

    pub(crate) fn push(&self, signal: Signal, record: &[u8]) {
        self.0.sinks.push(signal, &self.0.encoded, record);
    }
}
