//! The last stage of a call: its outcome, span, metrics and audit record.

mod conclude;
mod report;

use std::time::Duration;

use belljar_telemetry::repeats::{Fingerprint, Looping, Mark};
use belljar_telemetry::{Span, names};
use rmcp::ErrorData;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::call::Accepted;
use super::failure::Cause;
use super::history::Ended;
use super::operation::Operation;
use super::outcome::not_found;
use super::recording::Taping;
use super::{Finished, Host, Outcome, RequestInfo};
use crate::catalog::Item;
use crate::recorder::{ErrorType, OK, Privacy};
use crate::sandbox::{ClientState, Environment, Incidents};
use crate::source::{Answer, Fault, Request};

/// What is noted of a call as it goes through its stages.
pub(super) struct CallRecord {
    operation: Operation,
    pub privacy: Privacy,
    /// Set until the call has been counted for loop detection, if it is to be.
    pub fingerprint: Option<Fingerprint>,
    counted_as: Option<Fingerprint>,
    mark: Option<Mark>,
    pub taping: Option<Box<Taping>>,
    /// The answer if the source turns out not to have it. A tool has none.
    if_not_found: Option<Result<Answer, ErrorData>>,
    pub input_size: usize,
    pub output_size: usize,
    pub was_queued: bool,
    pub queued: Duration,
    /// On the call's clock. None if it never ran.
    started_running: Option<Duration>,
    _in_flight: TaskTrackerToken,
}

impl CallRecord {
    pub fn begin(call: &Accepted, request: &Request, client: &ClientState) -> Self {
        let (item, component) = (&call.item, &call.item.component);
        let privacy =
            Privacy { capture: component.capture, redactor: call.snapshot.redactor.clone() };
        let target = request.arguments().map(|_| item.name.as_str());
        let mut operation =
            Operation::begin(&component.service, request.method(), target, &call.info);
        if let Request::ReadResource { uri } = request {
            call.host.note_resource(&mut operation, uri);
        }
        let (span, mut fingerprint) = (&mut operation.span, None);
        if let Some(id) = client.call_id {
            let mut digits = [0; 16];
            hex::encode_to_slice(id.to_be_bytes(), &mut digits).expect("there is room");
            span.set(names::BELLJAR_CALL_ID, str::from_utf8(&digits).expect("they are ASCII"));
        }
        let if_not_found = match request {
            Request::CallTool { arguments, .. } => {
                span.set(names::GEN_AI_OPERATION_NAME, "execute_tool")
                    .set(names::GEN_AI_TOOL_NAME, &item.name);
                if let Some(text) =
                    privacy.content(|| serde_json::to_string(arguments).unwrap_or_default())
                {
                    span.set(names::GEN_AI_TOOL_CALL_ARGUMENTS, text);
                }
                let counts = !client.resumed && !call.info.caller.is_operator;
                fingerprint = counts.then(|| Fingerprint::of(&item.name, arguments));
                None
            }
            Request::GetPrompt { .. } => {
                span.set(names::GEN_AI_PROMPT_NAME, &item.name);
                Some(Err(not_found(request)))
            }
            Request::ReadResource { .. } => Some(Err(not_found(request))),
            Request::Complete(_) => Some(Ok(Answer::Completions(Vec::new()))),
        };
        Self {
            operation,
            privacy,
            fingerprint,
            counted_as: None,
            mark: None,
            taping: Taping::begin(call, request, client),
            if_not_found,
            input_size: request.size(),
            output_size: 0,
            was_queued: false,
            queued: Duration::ZERO,
            started_running: None,
            _in_flight: call.host.in_flight.token(),
        }
    }

    pub fn span(&self) -> &Span {
        &self.operation.span
    }

    pub fn start_running(&mut self, call: &Accepted, environment: &Environment) {
        self.started_running = Some(environment.clock.elapsed());
        self.count_for_loops(call, true);
    }

    pub fn running_time(&self, environment: &Environment) -> Duration {
        self.started_running.map_or(Duration::ZERO, |since| environment.clock.elapsed() - since)
    }

    /// What it means that the source does not have what it listed.
    pub fn not_found(&mut self) -> Result<Outcome, Cause> {
        let kind = Some("not-found".into());
        let own =
            || Cause::Tool { kind, message: "The tool did not find what was asked for.".into() };
        Ok(self
            .if_not_found
            .take()
            .ok_or_else(own)?
            .map_or_else(Outcome::Unknown, Outcome::Answered))
    }

    /// A call that is refused as a loop counts, but does not keep the loop from being forgotten.
    fn count_for_loops(&mut self, call: &Accepted, renews: bool) {
        let Some(fingerprint) = self.fingerprint.take() else { return };
        self.counted_as = Some(fingerprint);
        if let Some(Looping { mark, .. }) = call.host.loops.observe(&call.info, fingerprint, renews)
        {
            self.mark = Some(mark);
            self.operation.span.set(mark.attribute(), true);
            call.item.meters.iter().for_each(|meters| meters.repeats(mark, 1));
        }
    }

    pub fn finish(
        mut self,
        call: &Accepted,
        environment: &Environment,
        ended: Result<Outcome, Cause>,
    ) -> Finished {
        let (host, component) = (&call.host, &call.item.component);
        if let (Some(taping), Err(Cause::InvalidArguments(why))) = (&mut self.taping, &ended) {
            taping.note(&Err(Fault::InvalidArguments(why.clone())));
        }
        let (outcome, incidents) = self.conclude(call, environment, ended);
        let (error, verdict) = match &outcome {
            Outcome::Failed(failure) => (Some(failure.error_type), failure.error_type.name()),
            Outcome::ClientLacks(_) => {
                (call.item.meters.as_ref().map(|_| ErrorType::ToolError), "input_required")
            }
            Outcome::InputRequired(_) => (None, "input_required"),
            Outcome::Unknown(_) => (None, "not_found"),
            _ => (None, OK),
        };
        self.operation.note_code(outcome.error_code(self.operation.method), &call.info);
        let took = environment.clock.elapsed();
        self.describe(environment, &outcome, error, &incidents, took);
        self.measure(call, environment, error, &incidents, took);
        // Only a repeat can follow a failure, so the first success has nothing to undo.
        if let Some(fingerprint) =
            self.counted_as.filter(|_| error.is_some() || self.mark.is_some())
        {
            host.loops.finish(&call.info, fingerprint, error.is_none());
        }
        host.audit(&self.operation, &call.info, Some(&call.item), verdict, &incidents);
        let denials: Vec<_> = incidents
            .denials
            .iter()
            .map(|it| host.denials.note(&component.stem, it, environment.rights.read_only))
            .collect();
        let ended = Ended {
            info: Some(&call.info),
            item: Some(&call.item),
            outcome: verdict,
            took,
            mark: self.mark,
            failure: if let Outcome::Failed(it) = &outcome {
                Some((it, &self.privacy))
            } else {
                None
            },
            denials: &denials,
            taped: self.taping.and_then(|it| it.finish(call, environment, error.is_some())),
        };
        host.remember(&self.operation, ended);
        let Operation { method, span, .. } = self.operation;
        let trace_id = span.context().trace_id;
        component.service.end(span);
        let size = if let Outcome::Answered(_) = outcome { self.output_size as u64 } else { 0 };
        let memory = Some(component.sandbox.holdings.account.charge(size));
        Finished { outcome, method, trace_id, denials, memory }
    }
}

impl Host {
    /// Records a request that reached no component. `item` is what it asked for, if that exists.
    pub(super) fn record_refusal(
        &self,
        request: &Request,
        info: &RequestInfo,
        item: Option<&Item>,
        outcome: Outcome,
    ) -> Finished {
        let mut operation = self.begin(request.method(), info);
        operation.note_code(outcome.error_code(request.method()), info);
        if let Request::ReadResource { uri } = request {
            self.note_resource(&mut operation, uri);
        }
        let (verdict, error) = match &outcome {
            Outcome::Failed(failure) => {
                (failure.error_type.name(), ErrorData::internal_error("", None))
            }
            Outcome::Unknown(error) if item.is_none() => ("not_found", error.clone()),
            Outcome::Unknown(error) => ("forbidden", error.clone()),
            _ => ("forbidden", ErrorData::invalid_params("", None)),
        };
        self.audit(&operation, info, item, verdict, &Incidents::default());
        let trace_id = operation.span.context().trace_id;
        let ended = Ended { info: Some(info), item, outcome: verdict, ..Ended::default() };
        self.end_as(operation, Some(&error), ended);
        Finished { trace_id, ..Finished::of(request, outcome) }
    }
}
