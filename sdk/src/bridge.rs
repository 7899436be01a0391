//! Forwards the `tracing` crate's spans and events to the host.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Once;

use tracing_core::field::{Field, Visit};
use tracing_core::span::{Attributes, Current, Id, Record};
use tracing_core::{Dispatch, Event, LevelFilter, Metadata, Subscriber, dispatcher};

use crate::bindings::tracing::{Attribute, Level, SpanKind, Status, Value};
use crate::host;

/// Libraries use `TRACE` in their inner loops, which would spend a call's whole budget.
const FINEST: LevelFilter = LevelFilter::DEBUG;

pub fn install() {
    static INSTALL: Once = Once::new();
    // A test program may have a subscriber already, and then keeps it.
    INSTALL.call_once(|| drop(dispatcher::set_global_default(Dispatch::new(Bridge))));
}

struct Bridge;

#[derive(Default)]
struct Spans {
    last_id: u64,
    open: BTreeMap<u64, Open>,
    entered: Vec<u64>,
}

struct Open {
    span: host::Span,
    metadata: &'static Metadata<'static>,
    handles: usize,
}

thread_local! {
    static SPANS: RefCell<Spans> = RefCell::default();
}

impl Spans {
    fn get(&self, id: &Id) -> Option<&host::Span> {
        self.open.get(&id.into_u64()).map(|open| &open.span)
    }

    fn current(&self) -> Option<(Id, &Open)> {
        let id = *self.entered.last()?;
        Some((Id::from_u64(id), self.open.get(&id)?))
    }
}

impl Subscriber for Bridge {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        *metadata.level() <= FINEST
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(FINEST)
    }

    fn new_span(&self, attributes: &Attributes<'_>) -> Id {
        let mut fields = Fields::of_span();
        attributes.record(&mut fields);
        let metadata = attributes.metadata();
        SPANS.with_borrow_mut(|spans| {
            let parent = attributes.parent().and_then(|parent| spans.get(parent));
            let span = host::Span::start(metadata.name(), SpanKind::Internal, parent);
            span.set_attributes(&fields.attributes);
            spans.last_id += 1;
            spans.open.insert(spans.last_id, Open { span, metadata, handles: 1 });
            Id::from_u64(spans.last_id)
        })
    }

    fn record(&self, id: &Id, values: &Record<'_>) {
        let mut fields = Fields::of_span();
        values.record(&mut fields);
        SPANS.with_borrow(|spans| {
            if let Some(span) = spans.get(id) {
                span.set_attributes(&fields.attributes);
            }
        });
    }

    fn record_follows_from(&self, id: &Id, cause: &Id) {
        SPANS.with_borrow(|spans| {
            if let (Some(span), Some(cause)) = (spans.get(id), spans.get(cause)) {
                span.add_link(&cause.context(), &[]);
            }
        });
    }

    fn event(&self, event: &Event<'_>) {
        let mut fields = Fields::of_event();
        event.record(&mut fields);
        let level = level(event.metadata());
        if let (Level::Error, Some(error)) = (level, fields.bare_error()) {
            SPANS.with_borrow(|spans| {
                if let Some((_, open)) = spans.current() {
                    open.span.set_status(&Status::Error(error.to_owned()));
                }
            });
        }
        let message = fields.message.as_deref().unwrap_or(event.metadata().target());
        host::log(level, message, &fields.attributes);
    }

    fn enter(&self, id: &Id) {
        SPANS.with_borrow_mut(|spans| spans.entered.push(id.into_u64()));
    }

    fn exit(&self, id: &Id) {
        SPANS.with_borrow_mut(|spans| {
            if let Some(place) = spans.entered.iter().rposition(|open| *open == id.into_u64()) {
                spans.entered.remove(place);
            }
        });
    }

    fn current_span(&self) -> Current {
        SPANS.with_borrow(|spans| {
            spans.current().map_or_else(Current::none, |(id, open)| Current::new(id, open.metadata))
        })
    }

    fn clone_span(&self, id: &Id) -> Id {
        SPANS.with_borrow_mut(|spans| {
            spans.open.entry(id.into_u64()).and_modify(|open| open.handles += 1);
        });
        id.clone()
    }

    fn try_close(&self, id: Id) -> bool {
        SPANS.with_borrow_mut(|spans| {
            let Some(open) = spans.open.get_mut(&id.into_u64()) else { return false };
            open.handles -= 1;
            open.handles == 0 && spans.open.remove(&id.into_u64()).is_some()
        })
    }
}

fn level(metadata: &Metadata<'_>) -> Level {
    match *metadata.level() {
        tracing_core::Level::ERROR => Level::Error,
        tracing_core::Level::WARN => Level::Warn,
        tracing_core::Level::INFO => Level::Info,
        tracing_core::Level::DEBUG => Level::Debug,
        _ => Level::Trace,
    }
}

struct Fields {
    is_span: bool,
    message: Option<String>,
    attributes: Vec<Attribute>,
}

impl Fields {
    fn of_span() -> Self {
        Self { is_span: true, message: None, attributes: Vec::new() }
    }

    fn of_event() -> Self {
        Self { is_span: false, ..Self::of_span() }
    }

    /// The text of an event that has an `error` and nothing else, as `#[instrument(err)]` makes.
    fn bare_error(&self) -> Option<&str> {
        match (&self.message, self.attributes.as_slice()) {
            (None, [Attribute { key, value: Value::Content(text) }]) if key == "error" => {
                Some(text)
            }
            _ => None,
        }
    }

    fn push(&mut self, field: &Field, value: impl Into<Value>) {
        self.attributes.push(Attribute { key: field.name().to_owned(), value: value.into() });
    }

    /// `#[instrument]` records arguments, results and errors unasked, so those count as content.
    fn push_text(&mut self, field: &Field, text: String) {
        if self.is_span || matches!(field.name(), "error" | "return") {
            self.push(field, Value::Content(text));
        } else if field.name() == "message" {
            self.message = Some(text);
        } else {
            self.push(field, text);
        }
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.push_text(field, format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.push_text(field, value.to_owned());
    }

    fn record_error(&mut self, field: &Field, value: &(dyn std::error::Error + 'static)) {
        self.push(field, Value::Content(value.to_string()));
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.push(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.push(field, value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.push(field, value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.push(field, value);
    }
}
