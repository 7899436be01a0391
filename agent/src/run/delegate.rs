//! Sub-agents: a fresh conversation with the same tools, paid for from the same budget.

use belljar_telemetry::SpanContext;
use belljar_telemetry::otlp::SpanKind;
use futures::future::BoxFuture;
use serde_json::{Map, Value, json};

use super::{Ending, Run};
use crate::conversation::{DELEGATE, ToolSpec};
use crate::report::Termination;
use crate::toolbox::Outcome;

const NAME: &str = "investigator";

pub fn spec(limit: u32) -> ToolSpec {
    let description = format!(
        "Hands a task to a sub-agent, which has your other tools, and returns its answer. Use it \
         for a separate line of inquiry, up to {limit} times."
    );
    let task = json!({ "type": "string", "description": "All that it will be told." });
    let schema = [
        ("type", json!("object")),
        ("properties", json!({ "task": task })),
        ("required", json!(["task"])),
    ];
    let schema = schema.into_iter().map(|(key, value)| (key.into(), value)).collect();
    ToolSpec { name: DELEGATE.into(), description, schema }
}

impl Run<'_> {
    /// Takes one of the run's sub-agents for the task in `arguments`.
    pub(super) fn admit_task(&mut self, arguments: &Map<String, Value>) -> Result<String, Outcome> {
        let task = arguments.get("task").and_then(Value::as_str).filter(|it| !it.trim().is_empty());
        let task = task.ok_or_else(|| {
            Outcome::error("invalid_arguments", "task: expected a string.".into())
        })?;
        self.sub_agents_left = self.sub_agents_left.checked_sub(1).ok_or_else(|| {
            Outcome::refused("not_allowed", "No sub-agent is left. Do the task yourself.".into())
        })?;
        Ok(task.into())
    }

    /// Boxed, since it is reached from the conversation that it starts another of.
    pub(super) fn delegate<'s>(
        &'s mut self,
        parent: SpanContext,
        task: &'s str,
    ) -> BoxFuture<'s, Outcome> {
        Box::pin(async move {
            let agent = self.agent;
            let mut span =
                agent.service.child(format!("invoke_agent {NAME}"), SpanKind::Internal, &parent);
            let before = self.totals();
            let mut thread = self.thread(span.context(), task);
            let ending = self.converse(&mut thread).await;
            let totals = self.totals().since(before);
            agent.describe(&mut span, NAME, self.chosen, &self.report, &ending, totals);
            agent.service.end(span);
            let text = ending.explain(&self.report.tool_calls[before.calls..]);
            match ending {
                Ending::Answered(_) => Outcome::ok(text),
                // The parent's own check then ends the run, unless it can afford one more turn.
                Ending::Stopped(
                    reason @ (Termination::MaxSteps | Termination::BudgetExceeded),
                    _,
                ) => Outcome::error(reason.name(), text),
                Ending::Stopped(reason, why) => {
                    Outcome { fatal: true, ..Outcome::refused(reason.name(), why) }
                }
                Ending::Failed { error_type, message } => Outcome::fatal(&error_type, message),
            }
        })
    }
}
