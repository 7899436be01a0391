//! `prompts/get`, `resources/read` and `completion/complete`: the same path as a tool's call.

use belljar_telemetry::names;
use rmcp::ErrorData;

use super::failure::Cause;
use super::run::{Task, privacy};
use super::{Host, Operation, Origin, Outcome, Performed};
use crate::catalog::{Listed, Snapshot};
use crate::guest::{Answer, Refusal};
use crate::sandbox::{Client, Work};

pub const PROMPTS_GET: &str = "prompts/get";

/// Work for the component that offers `item`.
pub struct Request<'a, L, D, W> {
    pub method: &'static str,
    pub item: &'a Listed<L, D>,
    pub input_size: usize,
    /// The error says what is wrong with the arguments.
    pub work: Result<W, String>,
}

impl Host {
    pub async fn request<L, D, T, W>(
        &self,
        snapshot: &Snapshot,
        request: Request<'_, L, D, W>,
        origin: &Origin,
        client: Client,
    ) -> Performed<T>
    where
        T: Answer,
        W: Work<Output = Result<T, Refusal>>,
    {
        let Request { method, item, input_size, work } = request;
        let (component, name) = (&*item.component, item.name.as_str());
        let prompt = (method == PROMPTS_GET).then_some(name);
        let mut operation = Operation::begin(&component.service, method, prompt, origin);
        if let Some(prompt) = prompt {
            operation.span.set(names::GEN_AI_PROMPT_NAME, prompt);
        }
        let privacy = &privacy(component, snapshot);
        let prepare = || work.map_err(Cause::InvalidArguments);
        let task = Task { component, name, origin, privacy, client, input_size, prepare };
        let (outcome, trial) = self.perform(&mut operation, task).await;
        let error = match &outcome {
            Outcome::Failed(failure) => Some(failure.error_type.name()),
            _ => None,
        };
        self.meters.request(method, error, operation.started.elapsed());
        let trace_id = operation.span.context().trace_id;
        component.service.end(operation.span);
        Performed { outcome, trace_id, denials: trial.incidents.denials }
    }

    /// Records a request for something that is not there, or that this caller may not use.
    pub fn refuse<L, D>(
        &self,
        method: &'static str,
        origin: &Origin,
        hidden: Option<&Listed<L, D>>,
        error: ErrorData,
    ) -> ErrorData {
        let operation = self.begin(method, origin);
        let used = hidden.map(|item| (item.name.as_str(), &*item.component));
        self.audit(
            &operation,
            origin,
            used,
            if used.is_some() { "forbidden" } else { "not_found" },
            0,
        );
        self.end(operation, Some(&error));
        error
    }
}
