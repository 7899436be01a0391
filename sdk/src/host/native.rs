//! Stands in for the host outside a component, and remembers what each thread did.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::bindings::tracing::{Attribute, Level, SpanContext, SpanKind, Status, Value};
use crate::bindings::types::InputKind;
use crate::error::{Error, Result};
use crate::exchange::{DENIED, Request, Response};

/// Attributes by key.
pub type Attributes = BTreeMap<String, Value>;

/// A span that the code under test opened.
#[derive(Debug, Clone, PartialEq)]
pub struct RecordedSpan {
    /// Its name.
    pub name: String,
    /// Its role.
    pub kind: SpanKind,
    /// Its parent's name, unless that is the call's own span.
    pub parent: Option<String>,
    /// Its attributes.
    pub attributes: Attributes,
    /// Its events' names and attributes.
    pub events: Vec<(String, Attributes)>,
    /// Its links' targets and attributes.
    pub links: Vec<(SpanContext, Attributes)>,
    /// How it ended.
    pub status: Status,
    /// Whether it has ended.
    pub ended: bool,
}

/// A log record for the operator.
#[derive(Debug, Clone, PartialEq)]
pub struct RecordedLog {
    /// How serious it is.
    pub level: Level,
    /// Its text.
    pub message: String,
    /// Its attributes.
    pub attributes: Attributes,
    /// The name of the span that was current.
    pub span: Option<String>,
}

/// A progress report.
#[derive(Debug, Clone, PartialEq)]
pub struct RecordedProgress {
    /// How much is done.
    pub done: f64,
    /// How much there is to do.
    pub total: Option<f64>,
    /// What is going on.
    pub message: Option<String>,
}

pub type Server = Rc<dyn Fn(&Request) -> Result<Response>>;

#[derive(Default)]
pub struct State {
    pub spans: Vec<RecordedSpan>,
    pub logs: Vec<RecordedLog>,
    pub progress: Vec<RecordedProgress>,
    pub notifications: Vec<(Level, String)>,
    pub updated_resources: Vec<String>,
    pub requests: Vec<Request>,
    pub server: Option<Server>,
    pub baggage: Vec<(String, String)>,
    pub askable: Vec<InputKind>,
    pub answers: BTreeMap<String, String>,
    pub round_state: Option<String>,
    pub store: BTreeMap<String, Vec<u8>>,
    pub is_read_only: bool,
    open: Vec<usize>,
}

thread_local! {
    pub static STATE: RefCell<State> = RefCell::default();
}

impl State {
    fn name_of(&self, span: Option<usize>) -> Option<String> {
        Some(self.spans.get(span.or(self.open.last().copied())?)?.name.clone())
    }
}

/// A place in `State::spans`.
pub struct Span(usize);

impl Span {
    pub fn start(name: &str, kind: SpanKind, parent: Option<&Span>) -> Self {
        STATE.with_borrow_mut(|state| {
            let index = state.spans.len();
            state.spans.push(RecordedSpan {
                name: name.to_owned(),
                kind,
                parent: state.name_of(parent.map(|parent| parent.0)),
                attributes: Attributes::new(),
                events: Vec::new(),
                links: Vec::new(),
                status: Status::Unset,
                ended: false,
            });
            state.open.push(index);
            Self(index)
        })
    }

    pub fn context(&self) -> SpanContext {
        context_of(Some(self.0))
    }

    pub fn set_attributes(&self, attributes: &[Attribute]) {
        self.change(|span| span.attributes.extend(by_key(attributes)));
    }

    pub fn add_event(&self, name: &str, attributes: &[Attribute]) {
        self.change(|span| span.events.push((name.to_owned(), by_key(attributes))));
    }

    pub fn add_link(&self, target: &SpanContext, attributes: &[Attribute]) {
        self.change(|span| span.links.push((target.clone(), by_key(attributes))));
    }

    pub fn set_status(&self, status: &Status) {
        self.change(|span| span.status = status.clone());
    }

    fn change(&self, change: impl FnOnce(&mut RecordedSpan)) {
        STATE.with_borrow_mut(|state| state.spans.get_mut(self.0).map(change));
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        // A leaked `tracing` span is dropped as its thread ends, when the state may be gone.
        if STATE.try_with(|state| state.borrow_mut().open.retain(|open| *open != self.0)).is_ok() {
            self.change(|span| span.ended = true);
        }
    }
}

fn by_key(attributes: &[Attribute]) -> Attributes {
    attributes.iter().map(|attribute| (attribute.key.clone(), attribute.value.clone())).collect()
}

/// Id 1 is the call's own span.
fn context_of(span: Option<usize>) -> SpanContext {
    SpanContext {
        trace_id: format!("{:032x}", 1),
        span_id: format!("{:016x}", span.map_or(1, |index| index + 2)),
        sampled: true,
    }
}

pub fn current_context() -> SpanContext {
    context_of(STATE.with_borrow(|state| state.open.last().copied()))
}

pub fn baggage() -> Vec<(String, String)> {
    STATE.with_borrow(|state| state.baggage.clone())
}

pub fn log(level: Level, message: &str, attributes: &[Attribute]) {
    STATE.with_borrow_mut(|state| {
        let (message, span) = (message.to_owned(), state.name_of(None));
        state.logs.push(RecordedLog { level, message, attributes: by_key(attributes), span });
    });
}

pub fn progress(done: f64, total: Option<f64>, message: Option<&str>) {
    let report = RecordedProgress { done, total, message: message.map(str::to_owned) };
    STATE.with_borrow_mut(|state| state.progress.push(report));
}

pub fn notify(level: Level, message: &str) {
    STATE.with_borrow_mut(|state| state.notifications.push((level, message.to_owned())));
}

pub fn resource_updated(uri: &str) {
    STATE.with_borrow_mut(|state| state.updated_resources.push(uri.to_owned()));
}

pub fn can_ask(kind: InputKind) -> bool {
    STATE.with_borrow(|state| state.askable.contains(&kind))
}

pub fn answer(key: &str) -> Option<String> {
    STATE.with_borrow(|state| state.answers.get(key).cloned())
}

pub fn state() -> Option<String> {
    STATE.with_borrow(|state| state.round_state.clone())
}

pub fn send(request: &Request) -> Result<Response> {
    let server = STATE.with_borrow_mut(|state| {
        state.requests.push(request.clone());
        state.server.clone()
    });
    let refusal = "there is no network outside a component: reply with `TestHost::on_http`";
    server.ok_or_else(|| Error::new(DENIED, refusal))?(request)
}
