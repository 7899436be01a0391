//! A log record under construction.

use crate::otlp::any_value::Value;
use crate::otlp::{LogRecord, Severity};
use crate::{IntoValue, SpanContext, attribute, now};

/// [`Service::log`](crate::Service::log) exports it, whether or not its trace is sampled.
#[derive(Debug)]
pub struct Log {
    pub data: LogRecord,
}

impl Log {
    pub fn new(severity: Severity, body: impl IntoValue, span: &SpanContext) -> Self {
        let time = now();
        let data = LogRecord {
            time_unix_nano: time,
            observed_time_unix_nano: time,
            severity_number: severity.into(),
            severity_text: severity.as_str_name().trim_start_matches("SEVERITY_NUMBER_").into(),
            body: Some(body.into_value()),
            trace_id: span.trace_id.to_bytes().into(),
            span_id: span.span_id.to_bytes().into(),
            flags: span.sampled.into(),
            ..Default::default()
        };
        Self { data }
    }

    /// The body, if it is text.
    pub fn text(&self) -> &str {
        match self.data.body.as_ref().and_then(|body| body.value.as_ref()) {
            Some(Value::StringValue(text)) => text,
            _ => "",
        }
    }

    #[must_use]
    pub fn with(mut self, key: &str, value: impl IntoValue) -> Self {
        self.data.attributes.push(attribute(key, value));
        self
    }
}
