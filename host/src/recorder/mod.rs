//! One call's spans and logs, and the host's metrics. The host picks every id; a tool only
//! supplies text, which passes through the [`filter`].

mod filter;
mod labels;
mod meters;
mod printed;

use belljar_telemetry::otlp::{Severity, SpanKind, StatusCode};
use belljar_telemetry::{DropReason, Log, Remote, Service, Span, SpanContext, names, terminal};

pub use self::filter::{Capture, Given, Privacy};
use self::filter::{Filter, MAX_ITEMS};
pub use self::labels::{Capability, Decision, ErrorType, Limit};
pub use self::meters::{Meters, OK, TOOLS_CALL, ToolMeters};
use self::printed::Printed;
pub use self::printed::Stream;

pub const MAX_SPANS: usize = 1000;
const MAX_LOGS: usize = 10_000;

/// One of a call's spans.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpanIndex(pub usize);

/// How the tool stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ToolExit {
    Returned,
    Trapped,
    /// By a timeout or a cancellation.
    Interrupted,
}

/// What is left of a recorder after its call.
#[derive(Default)]
pub struct Recorded {
    pub dropped: u64,
    /// What the tool printed as it trapped.
    pub panic_text: String,
}

pub struct Recorder {
    service: Service,
    root: SpanContext,
    started: u64,
    /// The caller's baggage and `tracestate`, if the tool may see them.
    pub forwarded: Option<Remote>,
    filter: Filter,
    /// The span is gone once it has ended.
    spans: Vec<(SpanContext, Option<Span>)>,
    /// The tool's own open spans, oldest first.
    stack: Vec<SpanIndex>,
    tool_spans: usize,
    logs: usize,
    printed: Printed,
}

impl Recorder {
    pub fn new(service: Service, root: &Span, privacy: Privacy) -> Self {
        Self {
            service,
            root: root.context(),
            started: root.data.start_time_unix_nano,
            forwarded: None,
            filter: Filter::new(privacy),
            spans: Vec::new(),
            stack: Vec::new(),
            tool_spans: 0,
            logs: 0,
            printed: Printed::default(),
        }
    }

    pub fn service(&self) -> &Service {
        &self.service
    }

    pub fn privacy(&self) -> &Privacy {
        &self.filter.privacy
    }

    /// The SERVER span.
    pub fn root(&self) -> SpanContext {
        self.root
    }

    /// When the SERVER span began, in nanoseconds since the Unix epoch.
    pub fn started(&self) -> u64 {
        self.started
    }

    pub fn current(&self) -> SpanContext {
        self.context(self.stack.last().copied())
    }

    /// A span that was dropped has the SERVER span's context.
    pub fn context(&self, span: Option<SpanIndex>) -> SpanContext {
        span.and_then(|span| self.spans.get(span.0)).map_or(self.root, |(context, _)| *context)
    }

    /// Opens a span of the tool's, which becomes the current one.
    pub fn open(&mut self, name: &str, kind: SpanKind, parent: SpanContext) -> Option<SpanIndex> {
        self.filter.admit(self.tool_spans < MAX_SPANS).then_some(())?;
        let name = self.filter.name(name)?;
        let span = self.open_own(name, kind, parent);
        self.tool_spans += 1;
        self.stack.push(span);
        Some(span)
    }

    /// Opens a span of the host's, which no tool's budget can crowd out. Nothing goes under it.
    pub fn open_own(
        &mut self,
        name: impl Into<String>,
        kind: SpanKind,
        parent: SpanContext,
    ) -> SpanIndex {
        let span = self.service.child(name, kind, &parent);
        self.spans.push((span.context(), Some(span)));
        SpanIndex(self.spans.len() - 1)
    }

    /// An open span, unfiltered: for what the host itself knows.
    pub fn span(&mut self, span: SpanIndex) -> Option<&mut Span> {
        self.spans.get_mut(span.0)?.1.as_mut()
    }

    fn edit(&mut self, span: SpanIndex, change: impl FnOnce(&mut Span, &mut Filter)) {
        if let Some((_, Some(span))) = self.spans.get_mut(span.0)
            && span.is_recording()
        {
            change(span, &mut self.filter);
        }
    }

    pub fn rename(&mut self, span: SpanIndex, name: &str) {
        self.edit(span, |span, filter| {
            if let Some(name) = filter.name(name) {
                span.data.name = name;
            }
        });
    }

    pub fn set_attributes(&mut self, span: SpanIndex, given: Vec<Given>) {
        self.edit(span, |span, filter| filter.merge(&mut span.data.attributes, given));
    }

    pub fn add_event(&mut self, span: SpanIndex, name: &str, given: Vec<Given>) {
        self.edit(span, |span, filter| {
            if filter.admit(span.data.events.len() < MAX_ITEMS)
                && let Some(name) = filter.name(name)
            {
                span.event(name, filter.attributes(given));
            }
        });
    }

    pub fn add_link(&mut self, span: SpanIndex, target: &SpanContext, given: Vec<Given>) {
        self.edit(span, |span, filter| {
            if filter.admit(span.data.links.len() < MAX_ITEMS) {
                span.link(target, filter.attributes(given));
            }
        });
    }

    pub fn set_status(&mut self, span: SpanIndex, code: StatusCode, error_text: &str) {
        self.edit(span, |span, filter| {
            let text = filter.privacy.error_text(error_text).and_then(|text| filter.text(&text));
            span.set_status(code, text.unwrap_or_default());
        });
    }

    pub fn end(&mut self, span: SpanIndex) {
        if let Some(ended) = self.spans.get_mut(span.0).and_then(|(_, span)| span.take()) {
            self.stack.retain(|open| *open != span);
            self.service.end(ended);
        }
    }

    pub fn log(&mut self, severity: Severity, message: &str, given: Vec<Given>, span: SpanContext) {
        if let Some(mut log) = self.new_log(severity, message, span) {
            log.data.attributes = self.filter.attributes(given);
            self.emit(log);
        }
    }

    fn new_log(&mut self, severity: Severity, message: &str, span: SpanContext) -> Option<Log> {
        if self.privacy().capture == Capture::Nothing || !self.filter.admit(self.logs < MAX_LOGS) {
            return None;
        }
        self.logs += 1;
        Some(Log::new(severity, self.filter.text(message)?, &span))
    }

    /// With nowhere to export to, the operator reads a tool's logs on stderr.
    fn emit(&self, log: Log) {
        if !self.service.keeps_logs() {
            terminal::notice(format!("[{}] {}", self.service.name(), log.text()));
        }
        self.service.log(log);
    }

    /// Ends whatever is still open.
    pub fn finish(mut self, ending: ToolExit) -> Recorded {
        let panic_text = self.finish_printing(ending);
        for mut span in self.spans.into_iter().rev().filter_map(|(_, span)| span) {
            if ending != ToolExit::Returned {
                span.set(names::BELLJAR_SPAN_UNFINISHED, true);
                span.set_status(StatusCode::Error, String::new());
            }
            self.service.end(span);
        }
        let dropped = self.filter.dropped;
        if dropped > 0 {
            self.service.count_dropped(DropReason::Budget, dropped);
        }
        Recorded { dropped, panic_text }
    }
}
