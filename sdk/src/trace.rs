//! Spans and logs in the caller's trace.

use crate::bindings::tracing::{Attribute, Level, SpanContext, SpanKind, Status, Value};
use crate::host;

/// Opens a span under the current one. It ends when the guard is dropped.
pub fn span(name: &str) -> Span {
    Span::start(name, SpanKind::Internal)
}

/// Writes a log record under the current span, for the operator.
pub fn log(level: Level, message: &str, attributes: &[(&str, Value)]) {
    host::log(level, message, &named(attributes));
}

/// The current span's place in the trace.
pub fn current_context() -> SpanContext {
    host::current_context()
}

/// The caller's baggage. Empty unless the manifest says `baggage = true`.
pub fn baggage() -> Vec<(String, String)> {
    host::baggage()
}

/// A timed piece of work. While it is the newest open span, new spans, HTTP requests and logs go
/// under it.
#[must_use = "a span ends when it is dropped: keep it with `let _span = …`"]
pub struct Span(host::Span);

impl Span {
    /// Opens a span of any kind under the current one.
    pub fn start(name: &str, kind: SpanKind) -> Self {
        Self(host::Span::start(name, kind, None))
    }

    /// Opens a span under this one, whichever is current.
    pub fn child(&self, name: &str, kind: SpanKind) -> Self {
        Self(host::Span::start(name, kind, Some(&self.0)))
    }

    /// Sets an attribute. It is always exported: wrap a user's text in [`Value::content`].
    pub fn set(&self, key: &str, value: impl Into<Value>) -> &Self {
        self.0.set_attributes(&[Attribute { key: key.to_owned(), value: value.into() }]);
        self
    }

    /// Notes that something happened now.
    pub fn event(&self, name: &str, attributes: &[(&str, Value)]) -> &Self {
        self.0.add_event(name, &named(attributes));
        self
    }

    /// Points at a related span, in any trace.
    pub fn link(&self, target: &SpanContext, attributes: &[(&str, Value)]) -> &Self {
        self.0.add_link(target, &named(attributes));
        self
    }

    /// Says how the work ended.
    pub fn status(&self, status: Status) -> &Self {
        self.0.set_status(&status);
        self
    }

    /// Marks the work as failed. The text is exported only where content capture is on.
    pub fn fail(&self, error: impl std::fmt::Display) -> &Self {
        self.status(Status::Error(error.to_string()))
    }

    /// This span's place in the trace.
    pub fn context(&self) -> SpanContext {
        self.0.context()
    }

    /// Ends the span before the end of its scope.
    pub fn end(self) {}
}

fn named(attributes: &[(&str, Value)]) -> Vec<Attribute> {
    attributes
        .iter()
        .map(|(key, value)| Attribute { key: (*key).to_owned(), value: value.clone() })
        .collect()
}

impl Value {
    /// Text that may hold a user's data. It is exported only where content capture is on.
    pub fn content(text: impl Into<String>) -> Self {
        Self::Content(text.into())
    }
}

macro_rules! values_from {
    ($($case:ident: $($source:ty),+;)+) => {$($(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$case(value.into())
            }
        }
    )+)+};
}

values_from! {
    Text: &str, String, &String;
    Integer: i8, i16, i32, i64, u8, u16, u32;
    Real: f32, f64;
    Boolean: bool;
    Texts: Vec<String>;
    Integers: Vec<i64>;
    Reals: Vec<f64>;
    Booleans: Vec<bool>;
}

/// OpenTelemetry's integers are signed, so the upper half of the range saturates.
impl From<u64> for Value {
    fn from(value: u64) -> Self {
        Self::Integer(value.try_into().unwrap_or(i64::MAX))
    }
}

impl From<usize> for Value {
    fn from(value: usize) -> Self {
        (value as u64).into()
    }
}
