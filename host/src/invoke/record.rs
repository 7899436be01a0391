//! The last stage of a call: its outcome, span, metrics and audit record.

use std::time::Duration;

use belljar_telemetry::repeats::{Fingerprint, Looping, Mark};
use belljar_telemetry::{Span, attribute, names};
use rmcp::ErrorData;
use rmcp::model::{CallToolResult, ContentBlock};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::call::Accepted;
use super::failure::{Cause, Circumstances, refusals};
use super::history::Ended;
use super::operation::Operation;
use super::outcome::not_found;
use super::recording::Taping;
use super::{Failure, Finished, Host, Outcome, RequestInfo};
use crate::catalog::Item;
use crate::recorder::{ErrorType, Limit, OK, Privacy, ToolExit};
use crate::sandbox::{ClientState, Environment, Incidents, Stop, StoppedWrite};
use crate::source::{Answer, Fault, Request};

const STATE_LOST_NOW: &str = "The tool's state was lost; the next call starts a new instance.";
const STATE_LOST_BEFORE: &str =
    "The tool's state from earlier calls was lost, so this call ran in a new instance.";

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
            span.set(names::BELLJAR_CALL_ID, format!("{id:016x}"));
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

    /// Closes the environment, and adds to the outcome what happened in it.
    fn conclude(
        &mut self,
        call: &Accepted,
        environment: &Environment,
        mut ended: Result<Outcome, Cause>,
    ) -> (Outcome, Incidents) {
        let (sandbox, ran) = (&*environment.sandbox, self.started_running.is_some());
        let ending = match &ended {
            Err(Cause::Stopped(Stop::Timeout) | Cause::Cancelled) => ToolExit::Interrupted,
            Err(Cause::Stopped(_)) => ToolExit::Trapped,
            _ => ToolExit::Returned,
        };
        match &ended {
            Err(Cause::InvalidArguments(_)) => self.count_for_loops(call, true),
            Err(Cause::Looping(_)) => self.count_for_loops(call, false),
            _ => {}
        }
        let closed = environment.close().expect("only this closes it");
        let (recorded, mut incidents) = (closed.recorder.finish(ending), closed.incidents);
        if recorded.dropped > 0 {
            self.operation.span.set(names::BELLJAR_DROPPED, recorded.dropped);
        }
        let shortage = environment.usage.lock().shortage;
        shortage.into_iter().for_each(|_| incidents.hit(Limit::Memory));
        // However the tool puts it, the caller must not take a declined write for a done one.
        if let Some(StoppedWrite::Declined(_)) = incidents.stopped_write {
            ended = match ended {
                Ok(Outcome::Answered(Answer::Tool(mut result))) => {
                    (result.is_error, result.structured_content) = (Some(true), None);
                    Err(Cause::ErrorResult(result.into()))
                }
                Ok(_) => Err(Cause::NotApproved),
                failed => failed,
            };
        }
        let mut outcome = ended.unwrap_or_else(|cause| {
            cause.limit().into_iter().for_each(|limit| incidents.hit(limit));
            let (panic_text, redactor) = (&*recorded.panic_text, &*self.privacy.redactor);
            let known =
                Circumstances { sandbox, shortage, incidents: &incidents, panic_text, redactor };
            Outcome::Failed(cause.into_failure(&known))
        });
        let lost = environment.kept.as_ref().filter(|_| ran).and_then(|kept| {
            let lost_before = kept.take_lost().then_some(STATE_LOST_BEFORE);
            // Nobody reads the result of a cancelled call, so the next one is told.
            if matches!(&outcome, Outcome::Failed(it) if it.error_type == ErrorType::Cancelled) {
                kept.mark_lost();
            }
            let lost_now = (ending != ToolExit::Returned).then_some(STATE_LOST_NOW);
            lost_now.or(lost_before.filter(|_| !kept.is_shared))
        });
        match &mut outcome {
            Outcome::Answered(Answer::Tool(result)) => {
                let notes = lost.map(String::from).into_iter().chain(refusals(&incidents));
                result.content.extend(notes.map(ContentBlock::text));
            }
            Outcome::Failed(failure) => failure.message.extend(lost.map(|it| format!("\n{it}"))),
            _ => {}
        }
        (outcome, incidents)
    }

    fn describe(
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
    fn measure(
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

fn result_text(result: &CallToolResult) -> String {
    let texts =
        result.content.iter().map(|block| block.as_text().map_or("[not text]", |it| &it.text));
    texts.collect::<Vec<_>>().join("\n")
}
