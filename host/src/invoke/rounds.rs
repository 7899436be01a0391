//! A call that talks with its client: notices on the way, and questions.
//!
//! A component asks by returning its questions, and runs again with the answers. Anything else asks
//! in the middle of its run, and waits. Either way, a client from before 2026-07-28 or a terminal
//! answers in place, and a later client answers with its next request.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::approve::CHANGED;
use super::attend::{Running, Step, answer_in_time};
use super::call::Accepted;
use super::seal::{Seal, Sealed};
use super::spare_request::SpareRequest;
use super::{Client, Finished, Outcome};
use crate::sandbox::ClientState;
use crate::source::{Questions, Request};

const MAX_ROUNDS: usize = 16;
const UNASKED: &str = "inputResponses needs the requestState that came with the questions";

/// What a request brings from the round before.
#[derive(Default)]
pub struct Resumption {
    pub state: Option<String>,
    pub answers: BTreeMap<String, Value>,
}

impl Resumption {
    /// From a request's `requestState` and `inputResponses`.
    pub fn new(state: Option<String>, answers: Option<BTreeMap<String, Value>>) -> Self {
        Self { state, answers: answers.unwrap_or_default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.state.is_none() && self.answers.is_empty()
    }
}

impl Accepted {
    pub(super) async fn in_rounds(
        self: Arc<Self>,
        request: Request,
        resumption: Resumption,
        client: &impl Client,
    ) -> Finished {
        // MCP's conformance suite wants answers with no state to count. The source is run without
        // them, and gets only those that it then asks for. An approval is never one of those.
        let in_advance = resumption.state.is_none().then(|| resumption.answers.clone());
        let mut in_advance = in_advance.unwrap_or_default();
        let spare = SpareRequest::of(&request);
        let mut running = match self.resume(request, resumption, client) {
            Ok(running) => running,
            Err(why) => {
                let (request, refused) = (spare.restored(), Outcome::BadResumption(why));
                return self.host.record_refusal(&request, &self.info, Some(&self.item), refused);
            }
        };
        let mut progress = f64::MIN;
        for _ in 0..MAX_ROUNDS {
            let mut finished = match self.attend(&mut running, client, &mut progress).await {
                Step::Finished(finished) => finished,
                Step::Asking(question, reply) => {
                    let request = spare.restored();
                    let id = self.host.parked.park(running, question.key.clone(), reply);
                    let state = Some(Seal::new(&self, &request).close(&Sealed::Parked(id)));
                    let asked = Questions { questions: vec![*question], state, size: 0 };
                    return Finished::of(&request, Outcome::InputRequired(asked));
                }
            };
            let Outcome::InputRequired(asked) = &mut finished.outcome else { return finished };
            let (request, state) = (spare.restored(), asked.state.take());
            let mut answers = std::mem::take(&mut in_advance);
            answers.retain(|key, _| asked.questions.iter().any(|question| question.key == *key));
            let is_answered = !answers.is_empty() && answers.len() == asked.questions.len();
            if client.answers_in_next_request() && !is_answered {
                asked.state =
                    Some(Seal::new(&self, &request).close(&Sealed::Own(running.call_id, state)));
                return finished;
            }
            for question in asked.questions.iter().filter(|_| !is_answered) {
                let answer = Box::pin(answer_in_time(client, question));
                match self.info.cancel.run_until_cancelled(answer).await {
                    Some(Ok(answer)) => answers.insert(question.key.clone(), answer),
                    failed => {
                        let why = failed.and_then(Result::err).unwrap_or("did not answer".into());
                        let why = format!("The client's {} {why}", question.kind.name());
                        return Finished::of(&request, Outcome::Unanswered(why));
                    }
                };
            }
            if !self.is_still_granted() {
                return Finished::of(
                    &request,
                    Outcome::Unanswered(format!("Not done: {CHANGED}.")),
                );
            }
            let call_id = Some(running.call_id);
            let earlier = ClientState {
                answers,
                state,
                call_id,
                resumed: true,
                follows_in_place: true,
                ..ClientState::default()
            };
            running = self.start(request, client, earlier);
        }
        let why = format!("The tool asked for input over {MAX_ROUNDS} times");
        Finished::of(&spare.restored(), Outcome::Unanswered(why))
    }

    fn resume(
        self: &Arc<Self>,
        request: Request,
        Resumption { state, answers }: Resumption,
        client: &impl Client,
    ) -> Result<Running, &'static str> {
        if !answers.values().all(Value::is_object) {
            return Err("Each of inputResponses must be an object");
        }
        let Some(state) = state else {
            if !answers.is_empty() && self.item.component.sandbox.grants.ask.is_empty() {
                return Err(UNASKED);
            }
            return Ok(self.start(request, client, ClientState::default()));
        };
        match Seal::new(self, &request).open(&state)? {
            Sealed::Parked(id) => self.host.parked.resume(id, answers),
            Sealed::Own(call_id, state) => {
                let earlier = ClientState {
                    answers,
                    state,
                    call_id: Some(call_id),
                    resumed: true,
                    ..ClientState::default()
                };
                Ok(self.start(request, client, earlier))
            }
        }
    }
}
