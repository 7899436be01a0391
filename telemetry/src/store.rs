//! Recent spans, logs and metrics, in bounded memory.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::Arc;

use opentelemetry_proto::tonic::resource::v1::Resource;
use parking_lot::Mutex;
use prost::{DecodeError, Message};

use crate::otlp::{KeyValue, LogRecord, Metric, Span, StatusCode};
use crate::{Attributes, names};

/// Per signal, as encoded. The oldest records go first.
const MAX_BYTES: usize = 16 << 20;
/// What a record costs beyond its encoding, so that tiny ones are bounded too.
const RECORD_OVERHEAD: usize = 256;

/// A record and the resource that it came under.
#[derive(Clone, Debug)]
pub struct Stored<T> {
    pub resource: Arc<[KeyValue]>,
    pub record: T,
}

impl<T> Deref for Stored<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.record
    }
}

impl Stored<LogRecord> {
    /// When it happened, or else when it was seen.
    pub fn time(&self) -> u64 {
        match self.time_unix_nano {
            0 => self.observed_time_unix_nano,
            stated => stated,
        }
    }
}

/// The attributes of an encoded resource.
pub fn decode_resource(encoded: &[u8]) -> Result<Arc<[KeyValue]>, DecodeError> {
    Ok(Resource::decode(encoded)?.attributes.into())
}

impl<T> Stored<T> {
    pub fn service(&self) -> &str {
        self.resource.text(names::SERVICE_NAME).unwrap_or("unknown")
    }
}

impl Stored<Span> {
    pub fn failed(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.code() == StatusCode::Error)
    }

    pub fn duration(&self) -> std::time::Duration {
        std::time::Duration::from_nanos(
            self.end_time_unix_nano.saturating_sub(self.start_time_unix_nano),
        )
    }
}

#[derive(Default)]
struct Ring<T> {
    records: VecDeque<(Arc<Stored<T>>, usize)>,
    bytes: usize,
}

impl<T: Message> Ring<T> {
    fn add(&mut self, resource: Arc<[KeyValue]>, record: T) {
        let shared: usize = resource.iter().map(Message::encoded_len).sum();
        let size = record.encoded_len() + shared + RECORD_OVERHEAD;
        self.bytes += size;
        self.records.push_back((Arc::new(Stored { resource, record }), size));
        while self.bytes > MAX_BYTES
            && let Some((_, size)) = self.records.pop_front()
        {
            self.bytes -= size;
        }
    }

    fn all(&self) -> Vec<Arc<Stored<T>>> {
        self.records.iter().map(|(record, _)| record.clone()).collect()
    }
}

/// Records come back in the order that they arrived.
#[derive(Default)]
pub struct Store {
    spans: Mutex<Ring<Span>>,
    logs: Mutex<Ring<LogRecord>>,
    metrics: Mutex<Ring<Metric>>,
}

impl Store {
    pub fn spans(&self) -> Vec<Arc<Stored<Span>>> {
        self.spans.lock().all()
    }

    pub fn logs(&self) -> Vec<Arc<Stored<LogRecord>>> {
        self.logs.lock().all()
    }

    /// Every export of every metric; the last of a name is current.
    pub fn metrics(&self) -> Vec<Arc<Stored<Metric>>> {
        self.metrics.lock().all()
    }

    pub(crate) fn add_span(&self, resource: Arc<[KeyValue]>, span: Span) {
        self.spans.lock().add(resource, span);
    }

    pub(crate) fn add_log(&self, resource: Arc<[KeyValue]>, log: LogRecord) {
        self.logs.lock().add(resource, log);
    }

    pub(crate) fn add_metric(&self, resource: Arc<[KeyValue]>, metric: Metric) {
        self.metrics.lock().add(resource, metric);
    }
}
