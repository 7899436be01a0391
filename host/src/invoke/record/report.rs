//! What a finished call's span and metrics say of it.

use std::time::Duration;

use belljar_telemetry::{attribute, names};
use rmcp::model::CallToolResult;

use super::CallRecord;
use crate::invoke::call::Accepted;
use crate::invoke::{Failure, Outcome};
use crate::recorder::ErrorType;
use crate::sandbox::{Environment, Incidents};
use crate::source::Answer;

impl CallRecord {
    pub(super) fn describe(
        &mut self,
        environment: &Environment,
        outcome: &Outcome,
        error: Option<ErrorType>,
        incidents: &Incidents,
        took: Duration,
    ) {
        if !self.operation.span.is_recording() {
            return;
        }
        let usage = *environment.usage.lock();
        let (span, privacy) = (&mut self.operation.span, &self.privacy);
        span.set(names::BELLJAR_INPUT_SIZE, self.input_size);
        if let Some(ran) = self.started_running.map(|since| took - since) {
            span.set(names::BELLJAR_QUEUE_DURATION, self.queued.as_secs_f64())
                .set(names::BELLJAR_INSTANTIATE_DURATION, usage.instantiating.as_secs_f64())
                .set(
                    names::BELLJAR_RUN_DURATION,
                    ran.saturating_sub(usage.instantiating).as_secs_f64(),
                )
                .set(names::BELLJAR_MEMORY_PEAK, usage.memory)
                .set(names::BELLJAR_OUTPUT_SIZE, self.output_size);
        }
        for denial in &incidents.denials {
            let mut attributes =
                vec![attribute(names::BELLJAR_CAPABILITY, denial.capability.name())];
            attributes.extend(
                privacy.content(|| &denial.what).map(|it| attribute(names::BELLJAR_DENIED, it)),
            );
            span.event(names::event::BELLJAR_DENIAL, attributes);
        }
        for approval in &incidents.approvals {
            span.event(names::event::BELLJAR_APPROVAL, approval.attributes());
        }
        if !incidents.approvals.is_empty() {
            span.set(
                names::BELLJAR_APPROVAL_DURATION,
                environment.clock.paused_for().as_secs_f64(),
            );
        }
        for limit in &incidents.limits {
            span.event(
                names::event::BELLJAR_LIMIT,
                vec![attribute(names::BELLJAR_LIMIT, limit.name())],
            );
        }
        error.iter().for_each(|error| span.fail(error.name()));
        match (outcome, error) {
            (Outcome::Answered(Answer::Tool(result)), _) => {
                if let Some(text) = privacy.content(|| result_text(result)) {
                    span.set(names::GEN_AI_TOOL_CALL_RESULT, text);
                }
            }
            (Outcome::Failed(Failure { error_type, kind, message, .. }), _) => {
                let kind = kind.as_deref().map(|kind| privacy.redactor.redact(kind));
                span.exception(
                    kind.as_deref().unwrap_or(error_type.name()),
                    privacy.error_text(message),
                );
            }
            (_, Some(error)) => span.exception(error.name(), None),
            _ => {}
        }
    }

    /// A person's time is not the call's.
    pub(super) fn measure(
        &self,
        call: &Accepted,
        environment: &Environment,
        error: Option<ErrorType>,
        incidents: &Incidents,
        took: Duration,
    ) {
        let Some(meters) = &call.item.meters else {
            return call.host.meters.request(
                self.operation.method,
                call.item.prompt_name(),
                error.map(ErrorType::name),
                self.operation.code,
                took,
            );
        };
        if self.started_running.is_some() {
            meters.usage(self.queued, environment.usage.lock().memory);
        }
        incidents.limits.iter().for_each(|limit| meters.limit_hits(*limit, 1));
        incidents.denials.iter().for_each(|denial| meters.denials(denial.capability, 1));
        incidents.approvals.iter().for_each(|approval| meters.approvals(approval.decision, 1));
        meters.call(error, self.operation.code, took);
    }
}

fn result_text(result: &CallToolResult) -> String {
    let texts =
        result.content.iter().map(|block| block.as_text().map_or("[not text]", |it| &it.text));
    texts.collect::<Vec<_>>().join("\n")
}
