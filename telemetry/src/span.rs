//! A span under construction.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::otlp::{self, KeyValue, SpanKind, StatusCode};
use crate::{IntoValue, SpanContext, attribute, names};

/// Nanoseconds since the Unix epoch.
pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64)
}

/// An open span. [`Service::end`](crate::Service::end) exports it; dropping it does not.
#[derive(Debug)]
pub struct Span {
    context: SpanContext,
    /// False if it will not be exported, so that filling it in costs nothing.
    recording: bool,
    pub data: otlp::Span,
}

impl Span {
    pub(crate) fn new(
        name: String,
        kind: SpanKind,
        context: SpanContext,
        parent: Option<&SpanContext>,
        recording: bool,
    ) -> Self {
        let mut data = otlp::Span::default();
        if recording {
            data.trace_id = context.trace_id.to_bytes().into();
            data.span_id = context.span_id.to_bytes().into();
            data.parent_span_id = parent.map_or_else(Vec::new, |it| it.span_id.to_bytes().into());
            data.flags = 1;
            data.name = name;
            data.kind = kind.into();
            data.start_time_unix_nano = now();
        }
        Self { context, recording, data }
    }

    pub fn context(&self) -> SpanContext {
        self.context
    }

    pub fn is_recording(&self) -> bool {
        self.recording
    }

    /// Adds an attribute. Set each key once.
    pub fn set(&mut self, key: &str, value: impl IntoValue) -> &mut Self {
        if self.recording {
            self.data.attributes.push(attribute(key, value));
        }
        self
    }

    pub fn event(&mut self, name: impl Into<String>, attributes: Vec<KeyValue>) {
        if self.recording {
            let name = name.into();
            let event =
                otlp::Event { time_unix_nano: now(), name, attributes, ..Default::default() };
            self.data.events.push(event);
        }
    }

    pub fn link(&mut self, target: &SpanContext, attributes: Vec<KeyValue>) {
        if self.recording {
            self.data.links.push(otlp::Link {
                trace_id: target.trace_id.to_bytes().into(),
                span_id: target.span_id.to_bytes().into(),
                flags: target.sampled.into(),
                attributes,
                ..Default::default()
            });
        }
    }

    pub fn set_status(&mut self, code: StatusCode, message: String) {
        self.data.status = Some(otlp::Status { code: code.into(), message });
    }

    /// Undoes [`fail`](Self::fail).
    pub fn recover(&mut self) {
        if self.data.status.take().is_some() {
            self.data.attributes.retain(|it| it.key != names::ERROR_TYPE);
        }
    }

    /// Sets status ERROR and `error.type`, replacing any earlier one.
    pub fn fail(&mut self, error_type: &str) {
        self.recover();
        self.set(names::ERROR_TYPE, error_type);
        self.set_status(StatusCode::Error, String::new());
    }

    /// Adds an `exception` event. Pass a `message` only where content may be captured.
    pub fn exception(&mut self, exception_type: &str, message: Option<String>) {
        let mut attributes = vec![attribute(names::EXCEPTION_TYPE, exception_type)];
        attributes.extend(message.map(|text| attribute(names::EXCEPTION_MESSAGE, text)));
        self.event(names::event::EXCEPTION, attributes);
    }
}
