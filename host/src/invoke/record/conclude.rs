//! From how a call ended, and what happened in its environment, to its outcome.

use belljar_telemetry::names;
use rmcp::model::ContentBlock;

use super::CallRecord;
use crate::invoke::Outcome;
use crate::invoke::call::Accepted;
use crate::invoke::failure::{Cause, Circumstances, refusals};
use crate::recorder::{ErrorType, Limit, ToolExit};
use crate::sandbox::{Environment, Incidents, Stop, StoppedWrite};
use crate::source::Answer;

const STATE_LOST_NOW: &str = "The tool's state was lost; the next call starts a new instance.";
const STATE_LOST_BEFORE: &str =
    "The tool's state from earlier calls was lost, so this call ran in a new instance.";

impl CallRecord {
    /// Closes the environment, and adds to the outcome what happened in it.
    pub(super) fn conclude(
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
}
