//! A span under construction.

use std::time::{SystemTime, UNIX_EPOCH};

use opentelemetry::trace::SpanId;

use crate::fields::Fields;
use crate::otlp::{self, KeyValue, SpanKind, StatusCode};
use crate::{IntoValue, SpanContext, attribute, names};

/// Nanoseconds since the Unix epoch.
pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64)
}

/// The numbers of `otlp::Span`'s fields.
const TRACE_ID: u8 = 1;
const SPAN_ID: u8 = 2;
const PARENT_SPAN_ID: u8 = 4;
const ATTRIBUTES: u8 = 9;

/// An open span. [`Service::end`](crate::Service::end) exports it; dropping it does not.
#[derive(Debug)]
pub struct Span {
    context: SpanContext,
    pub parent: Option<SpanId>,
    /// False if it will not be exported, so that filling it in costs nothing.
    recording: bool,
    fields: Fields,
    /// What may still change. It has no ids, and none of what [`set`](Self::set) adds.
    pub data: Box<otlp::Span>,
}

impl Span {
    pub(crate) fn new(
        name: String,
        kind: SpanKind,
        context: SpanContext,
        parent: Option<&SpanContext>,
        recording: bool,
    ) -> Self {
        let (mut data, mut fields) = (Box::<otlp::Span>::default(), Fields::default());
        if recording {
            fields = Fields::roomy();
            data.flags = 1;
            data.name = name;
            data.kind = kind.into();
            data.start_time_unix_nano = now();
        }
        Self { context, parent: parent.map(|it| it.span_id), recording, fields, data }
    }

    /// Ends it now, unless it has an end time.
    pub(crate) fn encode(self) -> Vec<u8> {
        let Self { context, parent, mut fields, mut data, .. } = self;
        if data.end_time_unix_nano == 0 {
            data.end_time_unix_nano = now().max(data.start_time_unix_nano);
        }
        fields.add_bytes(TRACE_ID, &context.trace_id.to_bytes());
        fields.add_bytes(SPAN_ID, &context.span_id.to_bytes());
        parent.inspect(|parent| fields.add_bytes(PARENT_SPAN_ID, &parent.to_bytes()));
        fields.with(&data)
    }

    pub fn set_id(&mut self, id: SpanId) {
        self.context.span_id = id;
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
            self.fields.add_attribute(ATTRIBUTES, key, value);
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
        self.data.attributes.push(attribute(names::ERROR_TYPE, error_type));
        self.set_status(StatusCode::Error, String::new());
    }

    /// Adds an `exception` event. Pass a `message` only where content may be captured.
    pub fn exception(&mut self, exception_type: &str, message: Option<String>) {
        let mut attributes = vec![attribute(names::EXCEPTION_TYPE, exception_type)];
        attributes.extend(message.map(|text| attribute(names::EXCEPTION_MESSAGE, text)));
        self.event(names::event::EXCEPTION, attributes);
    }
}
