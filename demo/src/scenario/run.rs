//! One run of the agent, and the questions that a scenario asks about it.

use std::sync::Arc;

use belljar_telemetry::otlp::{Span, SpanKind};
use belljar_telemetry::store::Stored;
use sre_copilot::report::{Report, Status};

pub struct Run {
    pub report: Report,
    /// What the processes exported. A running stack's go to its collector, so this is empty.
    pub spans: Vec<Arc<Stored<Span>>>,
    /// How many the shop saw meanwhile.
    pub restarts: u64,
}

impl Run {
    /// The tool of each failed call.
    pub fn failures(&self) -> impl Iterator<Item = &str> {
        let failed = self.report.tool_calls.iter().filter(|call| call.status == Status::Error);
        failed.map(|call| call.tool.as_str())
    }

    /// Whether it took this many steps, and no call failed.
    pub fn is_clean(&self, steps: u32) -> bool {
        self.report.steps == steps && self.failures().next().is_none()
    }

    pub fn marked(&self, mark: &str) -> usize {
        self.report.tool_calls.iter().filter(|call| call.mark.as_deref() == Some(mark)).count()
    }

    /// Whether the spans at hand have one root, and a SERVER span for each call that was sent.
    pub fn is_one_tree(&self) -> bool {
        let has = |id: &Vec<u8>| self.spans.iter().any(|span| span.span_id == *id);
        let roots = self.spans.iter().filter(|span| !has(&span.parent_span_id)).count();
        let served = self.spans.iter().filter(|span| span.kind() == SpanKind::Server).count();
        let sent = self.report.tool_calls.iter().filter(|call| call.status != Status::Refused);
        self.spans.is_empty() || (roots == 1 && served == sent.count())
    }
}
