//! A log record under construction.

use opentelemetry::trace::TraceId;

use crate::fields::Fields;
use crate::otlp::any_value::Value;
use crate::otlp::{LogRecord, Severity};
use crate::{IntoValue, SpanContext, now};

/// The numbers of `LogRecord`'s fields.
const SEVERITY_TEXT: u8 = 3;
const ATTRIBUTES: u8 = 6;
const TRACE_ID: u8 = 9;
const SPAN_ID: u8 = 10;

/// [`Service::log`](crate::Service::log) exports it, whether or not its trace is sampled.
#[derive(Debug)]
pub struct Log {
    pub(crate) trace_id: TraceId,
    fields: Fields,
    /// It has no ids, and none of what [`set`](Self::set) adds.
    pub data: LogRecord,
}

impl Log {
    pub fn new(severity: Severity, body: impl IntoValue, span: &SpanContext) -> Self {
        let time = now();
        let data = LogRecord {
            time_unix_nano: time,
            observed_time_unix_nano: time,
            severity_number: severity.into(),
            body: Some(body.into_value()),
            flags: span.sampled.into(),
            ..Default::default()
        };
        let mut fields = Fields::roomy();
        let severity = severity.as_str_name().strip_prefix("SEVERITY_NUMBER_").unwrap_or_default();
        fields.add_bytes(SEVERITY_TEXT, severity.as_bytes());
        fields.add_bytes(TRACE_ID, &span.trace_id.to_bytes());
        fields.add_bytes(SPAN_ID, &span.span_id.to_bytes());
        Self { trace_id: span.trace_id, fields, data }
    }

    /// The body, if it is text.
    pub fn text(&self) -> &str {
        match self.data.body.as_ref().and_then(|body| body.value.as_ref()) {
            Some(Value::StringValue(text)) => text,
            _ => "",
        }
    }

    /// Adds an attribute. Set each key once.
    pub fn set(&mut self, key: &str, value: impl IntoValue) -> &mut Self {
        self.fields.add_attribute(ATTRIBUTES, key, value);
        self
    }

    pub(crate) fn encode(self) -> Vec<u8> {
        self.fields.with(&self.data)
    }
}
