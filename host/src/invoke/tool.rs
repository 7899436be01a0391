//! `tools/call`.

use anyhow::{Result, bail};
use belljar_telemetry::names;
use belljar_telemetry::repeats::Fingerprint;
use rmcp::model::{CallToolResult, ContentBlock, MetaObject};
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use super::denials::Denial;
use super::failure::{Cause, refused};
use super::run::{Task, privacy};
use super::{Failure, Host, Operation, Origin, Outcome};
use crate::catalog::{Snapshot, Tool};
use crate::config::did_you_mean;
use crate::guest::object_size;
use crate::recorder::{ErrorType, TOOLS_CALL};
use crate::sandbox::{Client, Mount};

/// A request's outcome, and what the operator may want to know of it.
pub struct Performed<T> {
    pub outcome: Outcome<T>,
    pub trace_id: opentelemetry::trace::TraceId,
    pub(super) denials: Vec<crate::sandbox::Denial>,
}

/// A call that the operator made.
pub struct Finished {
    pub result: CallToolResult,
    pub trace_id: String,
    pub denials: Vec<Denial>,
    /// An unmounted path fails inside the guest, where the host cannot see it.
    pub mounts: Vec<String>,
}

impl Failure {
    /// The keys that go into an error's `_meta` or `data`.
    pub fn meta(&self, trace_id: impl ToString) -> Map<String, Value> {
        Map::from_iter([
            (names::meta::ERROR_TYPE.into(), self.error_type.name().into()),
            (names::meta::TRACE_ID.into(), trace_id.to_string().into()),
        ])
    }

    pub fn into_result(self, trace_id: impl ToString) -> CallToolResult {
        let meta = MetaObject(self.meta(trace_id));
        let mut result = CallToolResult::error(vec![ContentBlock::text(self.message)]);
        result.meta = Some(meta);
        result
    }
}

impl Host {
    pub async fn call_tool(
        &self,
        snapshot: &Snapshot,
        tool: &Tool,
        arguments: Map<String, Value>,
        origin: &Origin,
        client: Client,
    ) -> Performed<CallToolResult> {
        let (component, meters) = (&*tool.component, &tool.detail.meters);
        let privacy = privacy(component, snapshot);
        let mut operation =
            Operation::begin(&component.service, TOOLS_CALL, Some(&tool.name), origin);
        let span = &mut operation.span;
        span.set(names::GEN_AI_OPERATION_NAME, "execute_tool")
            .set(names::GEN_AI_TOOL_NAME, &tool.name);
        if let Some(text) =
            privacy.content(|| serde_json::to_string(&arguments).unwrap_or_default())
        {
            span.set(names::GEN_AI_TOOL_CALL_ARGUMENTS, text);
        }

        let fingerprint = Fingerprint::of(&tool.name, &arguments);
        let looping = if client.resumed { None } else { self.loops.observe(origin, fingerprint) };
        if let Some(looping) = looping {
            span.set(looping.mark.attribute(), true);
            meters.repeats(looping.mark, 1);
        }
        let allowed_rounds = snapshot.settings.loops.refuse_after.map_or(u32::MAX, |it| it.get());
        let input_size = object_size(&arguments);
        let prepare = || match looping.filter(|looping| looping.round > allowed_rounds) {
            Some(looping) => Err(Cause::Looping(looping)),
            None => tool
                .detail
                .callable
                .prepare(&component.guest, arguments)
                .map_err(Cause::InvalidArguments),
        };
        let task = Task {
            component,
            name: &tool.name,
            origin,
            privacy: &privacy,
            client,
            input_size,
            prepare,
        };
        let (mut outcome, trial) = self.perform(&mut operation, task).await;

        let denials = trial.incidents.denials;
        let error = match &mut outcome {
            Outcome::Done(result) => {
                result.content.extend(refused(&denials).map(ContentBlock::text));
                if let Some(text) = privacy.content(|| result_text(result)) {
                    operation.span.set(names::GEN_AI_TOOL_CALL_RESULT, text);
                }
                None
            }
            Outcome::Failed(failure) => Some(failure.error_type),
            Outcome::Asking(_) => None,
            Outcome::Lacking(_) | Outcome::NotFound => {
                operation.span.fail(ErrorType::ToolError.name());
                operation.span.exception(ErrorType::ToolError.name(), None);
                Some(ErrorType::ToolError)
            }
        };
        self.loops.finish(origin, fingerprint, error.is_none());
        trial.usage.iter().for_each(|usage| meters.usage(trial.queued, usage.memory));
        trial.incidents.limits.iter().for_each(|limit| meters.limit_hits(*limit, 1));
        denials.iter().for_each(|denial| meters.denials(denial.capability, 1));
        meters.call(error, operation.started.elapsed());
        let trace_id = operation.span.context().trace_id;
        component.service.end(operation.span);
        Performed { outcome, trace_id, denials }
    }

    /// A call from the command line or the console. The error is for an unknown tool.
    pub async fn call_as_operator(
        &self,
        name: &str,
        arguments: Map<String, Value>,
        cancel: CancellationToken,
    ) -> Result<Finished> {
        let (snapshot, origin) =
            (self.catalog.with_tool(name).await, Origin { cancel, ..Origin::default() });
        let Some(tool) = snapshot.tools.get(name) else {
            bail!(unknown_tool(&snapshot, name, &origin))
        };
        let called = self.call_tool(&snapshot, tool, arguments, &origin, Client::default()).await;
        let result = match called.outcome {
            Outcome::Done(result) => result,
            Outcome::Failed(failure) => failure.into_result(called.trace_id),
            Outcome::NotFound => bail!("`{name}` is listed, but its component does not know it"),
            Outcome::Asking(_) | Outcome::Lacking(_) => {
                bail!("`{name}` asks its client for input; call it from an MCP client")
            }
        };
        let component = &tool.component;
        Ok(Finished {
            result,
            trace_id: called.trace_id.to_string(),
            denials: called
                .denials
                .iter()
                .map(|denial| Denial::new(&component.stem, denial))
                .collect(),
            mounts: component.jar.grants.mounts.iter().map(Mount::to_string).collect(),
        })
    }
}

/// Suggests only what the caller may see.
pub fn unknown_tool(snapshot: &Snapshot, name: &str, origin: &Origin) -> String {
    let visible = snapshot.tools.values().filter(|tool| origin.may_use(tool));
    let hint = did_you_mean(name, visible.map(|tool| tool.name.as_str()));
    format!("Unknown tool `{}`{hint}", belljar_telemetry::redact::clip(name, 128))
}

fn result_text(result: &CallToolResult) -> String {
    let texts =
        result.content.iter().map(|block| block.as_text().map_or("[not text]", |it| &it.text));
    texts.collect::<Vec<_>>().join("\n")
}
