//! What Belljar and its agent share: spans and logs under many services, OTLP export and
//! reception, propagation through MCP's `_meta`, redaction and loop detection.
//!
//! The OpenTelemetry SDK binds an exporter to one resource and a thread to each processor. A host
//! has a resource per tool, so spans and logs are built as OTLP messages and share one queue.

pub mod archive;
mod attribute;
mod config;
mod context;
pub mod expand;
mod export;
mod fields;
pub mod folders;
mod log;
mod metrics;
pub mod names;
mod pipeline;
pub mod receiver;
pub mod redact;
pub mod repeats;
pub mod signals;
mod span;
pub mod store;
pub mod terminal;
pub mod waterfall;

pub use attribute::{Attributes, IntoValue, attribute, value_to_json};
pub use config::Config;
pub use context::{Propagators, Remote, SpanContext};
pub use export::{DropReason, count_records};
pub use log::Log;
pub use metrics::DURATION_BUCKETS;
pub use pipeline::{Options, Service, Telemetry};
pub use span::{Span, now};

/// The OTLP messages that spans and logs are made of.
pub mod otlp {
    pub use opentelemetry_proto::tonic::common::v1::{AnyValue, ArrayValue, KeyValue, any_value};
    pub use opentelemetry_proto::tonic::logs::v1::{LogRecord, SeverityNumber as Severity};
    pub use opentelemetry_proto::tonic::metrics::v1::{Metric, metric, number_data_point};
    pub use opentelemetry_proto::tonic::trace::v1::span::{Event, Link, SpanKind};
    pub use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
    pub use opentelemetry_proto::tonic::trace::v1::{Span, Status};
}
