//! What a run says of itself in its spans.

use belljar_telemetry::{Span, names};

use super::{Agent, Ending, Run};
use crate::conversation::Usage;
use crate::model::Model;
use crate::report::Report;

/// What has been spent.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    steps: u32,
    pub calls: usize,
    usage: Usage,
    cost: f64,
    pretend_cost: f64,
}

impl Totals {
    pub fn since(self, before: Self) -> Self {
        Self {
            steps: self.steps - before.steps,
            calls: self.calls - before.calls,
            usage: Usage {
                input_tokens: self.usage.input_tokens - before.usage.input_tokens,
                output_tokens: self.usage.output_tokens - before.usage.output_tokens,
                ..Usage::default()
            },
            cost: self.cost - before.cost,
            pretend_cost: self.pretend_cost - before.pretend_cost,
        }
    }
}

impl Run<'_> {
    pub(super) fn totals(&self) -> Totals {
        let report = &self.report;
        Totals {
            steps: report.steps,
            calls: report.tool_calls.len(),
            usage: report.usage,
            cost: report.cost_usd.unwrap_or(0.0),
            pretend_cost: report.pretend_cost_usd.unwrap_or(0.0),
        }
    }
}

impl Agent {
    /// Fills in an `invoke_agent` span.
    pub(super) fn describe(
        &self,
        span: &mut Span,
        name: &str,
        model: &Model,
        report: &Report,
        ending: &Ending,
        totals: Totals,
    ) {
        span.set(names::GEN_AI_OPERATION_NAME, "invoke_agent")
            .set(names::GEN_AI_PROVIDER_NAME, model.provider())
            .set(names::GEN_AI_AGENT_NAME, name)
            .set(names::GEN_AI_AGENT_VERSION, crate::VERSION)
            .set(names::AGENT_PROMPT_VERSION, &report.prompt_version)
            .set(names::GEN_AI_REQUEST_MODEL, &report.model)
            .set(names::AGENT_STEPS, totals.steps)
            .set(names::AGENT_TOOL_CALL_COUNT, totals.calls)
            .set(names::GEN_AI_USAGE_INPUT_TOKENS, totals.usage.input_tokens)
            .set(names::GEN_AI_USAGE_OUTPUT_TOKENS, totals.usage.output_tokens)
            .set(names::AGENT_TERMINATION_REASON, ending.termination().name());
        if report.cost_usd.is_some() {
            span.set(names::AGENT_COST_USD, totals.cost);
        }
        if report.pretend_cost_usd.is_some() {
            span.set(names::AGENT_PRETEND_COST_USD, totals.pretend_cost);
        }
        if let Some(id) = &report.conversation_id {
            span.set(names::GEN_AI_CONVERSATION_ID, id);
        }
        if let Some(team) = &self.team {
            span.set(names::AGENT_TEAM, team);
        }
        match ending {
            Ending::Answered(_) => {}
            Ending::Stopped(reason, _) => span.fail(reason.name()),
            Ending::Failed { error_type, message } => self.fail(span, error_type, message),
        }
    }

    /// Marks a span as failed. The message is content.
    pub(super) fn fail(&self, span: &mut Span, error_type: &str, message: &str) {
        span.fail(error_type);
        span.exception(error_type, self.captured(|| message.into()));
    }

    /// Content for a span, if capture is on.
    pub(super) fn captured(&self, text: impl FnOnce() -> String) -> Option<String> {
        self.service.config().capture.then(|| self.redactor.content(&text()))
    }
}
