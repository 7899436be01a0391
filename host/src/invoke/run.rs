//! The one path through a component, whatever is asked of it: admission, validation, the run,
//! and the outcome.

use std::time::{Duration, Instant};

use super::failure::Cause;
use super::{Failure, Host, Operation, Origin};
use crate::catalog::{Component, Counted, Snapshot};
use crate::guest::{Answer, Questions, Refusal};
use crate::recorder::{Capability, Ending, Limit, OK, Privacy, Recorder};
use crate::sandbox::{Ask, Call, Client, Incidents, Ran, Run, Stop, Throttle, Usage, Work};

/// Input up to this size is not weighed.
const SMALL_INPUT: usize = 16 << 10;

pub enum Outcome<T> {
    Done(T),
    /// The client must answer these first.
    Asking(Questions),
    /// The client cannot answer what the component would ask.
    Lacking(Vec<Ask>),
    NotFound,
    Failed(Failure),
}

/// What is asked of a component.
pub(super) struct Task<'a, F> {
    pub component: &'a Component,
    pub name: &'a str,
    pub origin: &'a Origin,
    pub privacy: &'a Privacy,
    /// Its `askable` is what the client can answer.
    pub client: Client,
    pub input_size: usize,
    /// Checks the input.
    pub prepare: F,
}

/// What happened on the way to an outcome.
#[derive(Default)]
pub(super) struct Trial {
    pub input_size: usize,
    pub output_size: usize,
    pub queued: Duration,
    /// None if it never ran.
    pub usage: Option<Usage>,
    pub dropped: u64,
    pub incidents: Incidents,
}

pub(super) fn privacy(component: &Component, snapshot: &Snapshot) -> Privacy {
    Privacy { capture: component.capture, redactor: snapshot.redactor.clone() }
}

impl Host {
    pub(super) async fn perform<T, W, F>(
        &self,
        operation: &mut Operation,
        task: Task<'_, F>,
    ) -> (Outcome<T>, Trial)
    where
        T: Answer,
        W: Work<Output = Result<T, Refusal>>,
        F: FnOnce() -> Result<W, Cause>,
    {
        let _in_flight = Counted::new(&self.in_flight);
        let Task { component, name, origin, privacy, input_size, .. } = task;
        let mut trial = Trial { input_size, ..Trial::default() };
        let outcome = attempt(operation, task, &mut trial).await;
        let shortage = trial.usage.and_then(|usage| usage.shortage);
        trial.incidents.limits.extend(shortage.map(|_| Limit::Memory));
        let outcome = outcome.unwrap_or_else(|cause| {
            trial.incidents.limits.extend(cause.limit());
            let mut failure = cause.into_failure(component, shortage, &trial.incidents);
            failure.message = privacy.redactor.hide_secrets(&failure.message).into();
            Outcome::Failed(failure)
        });
        let (failure, verdict) = match &outcome {
            Outcome::Done(_) => (None, OK),
            Outcome::Asking(_) | Outcome::Lacking(_) => (None, "input_required"),
            Outcome::NotFound => (None, "not_found"),
            Outcome::Failed(failure) => (Some(failure), failure.error_type.name()),
        };
        operation.describe(&trial, failure, privacy);
        let denials = &trial.incidents.denials;
        self.audit(operation, origin, Some((name, component)), verdict, denials.len());
        denials.iter().for_each(|denial| self.denials.note(&component.stem, denial));
        (outcome, trial)
    }
}

async fn attempt<T, W, F>(
    operation: &Operation,
    task: Task<'_, F>,
    trial: &mut Trial,
) -> Result<Outcome<T>, Cause>
where
    T: Answer,
    W: Work<Output = Result<T, Refusal>>,
    F: FnOnce() -> Result<W, Cause>,
{
    let Task { component, origin, privacy, mut client, input_size, prepare, .. } = task;
    let limits = &component.jar.limits;
    let deadline = operation.started + limits.timeout.0;
    let throttle = |whose, throttle: Option<&Throttle>| {
        let Some(throttle) = throttle else { return Ok(()) };
        throttle.take().map_err(|wait| Cause::RateLimited { whose, rate: throttle.rate, wait })
    };
    throttle("caller", origin.caller.as_ref().and_then(|caller| caller.throttle.as_ref()))?;
    let work = prepare()?;
    throttle("tool", component.throttle.as_deref())?;

    let weight = if input_size > SMALL_INPUT { work.weight() } else { 0 };
    let _turn = match component.gate.try_enter() {
        Some(turn) => turn,
        None => {
            let since = Instant::now();
            let queued = tokio::time::timeout_at(
                deadline.into(),
                component.gate.queue(weight.max(input_size)),
            );
            let turn = Box::pin(origin.cancel.run_until_cancelled(queued))
                .await
                .ok_or(Cause::Abandoned)?;
            trial.queued = since.elapsed();
            turn.map_err(|_| Cause::QueueTimeout)?.ok_or(Cause::QueueFull)?
        }
    };
    if origin.cancel.is_cancelled() {
        return Err(Cause::Abandoned);
    }

    client.askable.retain(|ask| component.ask.contains(ask));
    let mut recorder = Recorder::new(component.service.clone(), &operation.span, privacy.clone());
    recorder.forwarded = component.baggage.then(|| origin.remote.clone());
    let call = Some(Box::new(Call::new(recorder, client)));
    let run = Run { call, deadline, cancel: origin.cancel.clone(), weight };
    let Ran { result, call, usage } = component.jar.run(work, run).await;
    trial.usage = Some(usage);
    let mut call = call.expect("the jar gives back the call that it was given");

    let ending = match &result {
        Ok(_) => Ending::Returned,
        Err(Stop::Timeout | Stop::Cancelled) => Ending::Interrupted,
        Err(_) => Ending::Trapped,
    };
    let judged =
        result.map(|returned| judge(returned, component, &mut call, &mut trial.output_size));
    let recorded = call.recorder.finish(ending);
    (trial.incidents, trial.dropped) = (call.incidents, recorded.dropped);
    judged.unwrap_or_else(|stop| Err(Cause::Stopped { stop, last_words: recorded.last_words }))
}

/// Holds what the guest returned to its limits and grants.
fn judge<T: Answer>(
    returned: Result<T, Refusal>,
    component: &Component,
    call: &mut Call,
    size: &mut usize,
) -> Result<Outcome<T>, Cause> {
    *size = match &returned {
        Ok(answer) => answer.size(),
        Err(Refusal::InputRequired(questions)) => questions.size,
        Err(_) => 0,
    };
    if *size as u64 > component.jar.limits.output.0 {
        return Err(Cause::TooLarge(Some(*size)));
    }
    let questions = match returned {
        Ok(answer) => return Ok(Outcome::Done(answer)),
        Err(Refusal::TooLarge) => return Err(Cause::TooLarge(None)),
        Err(Refusal::NotFound) => return Ok(Outcome::NotFound),
        Err(Refusal::InvalidArguments(why)) => return Err(Cause::InvalidArguments(why)),
        Err(Refusal::Failed { kind, message }) => return Err(Cause::Tool { kind, message }),
        Err(Refusal::InputRequired(questions)) => questions,
    };
    let kinds = || questions.questions.iter().map(|question| question.kind);
    if let Some(kind) = kinds().find(|kind| !component.ask.contains(kind)) {
        let name = kind.name();
        call.deny(
            Capability::Ask,
            &format!("asking the client for {name}"),
            &format!("ask = [\"{name}\"]"),
        );
        return Err(Cause::Tool {
            kind: None,
            message: "The tool needs the client's input.".into(),
        });
    }
    let lacking: Vec<_> = kinds().filter(|kind| !call.client.askable.contains(kind)).collect();
    Ok(if lacking.is_empty() { Outcome::Asking(questions) } else { Outcome::Lacking(lacking) })
}
