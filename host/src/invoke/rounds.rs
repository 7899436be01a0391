//! A call that talks with its client: notices on the way, and questions.
//!
//! A component asks by returning its questions, and runs again with the answers. Anything else asks
//! in the middle of its run, and waits. Either way, a client from before 2026-07-28 or a terminal
//! answers in place, and a later client answers with its next request.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::Fuse;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::approve::CHANGED;
use super::call::Accepted;
use super::finish_on_drop::FinishOnDrop;
use super::seal::{ANSWER_TIME, Seal, Sealed};
use super::{Finished, Outcome};
use crate::sandbox::{Ask, ClientState, Notice, Question, ToClient};
use crate::source::{Questions, Request};

const MAX_ROUNDS: usize = 16;
const UNASKED: &str = "inputResponses needs the requestState that came with the questions";
const WAITING_NOTICES: usize = 1024;
/// Progress must grow, also while nothing happens.
const WAITING_STEP: f64 = 0.001;

pub(super) type AnswerSender = oneshot::Sender<Result<Value, String>>;

/// Whoever made a request.
pub trait Client: Sync {
    fn can_answer(&self) -> Vec<Ask>;

    /// Whether it answers by sending the request again, with a `requestState`.
    fn answers_in_next_request(&self) -> bool;

    /// The error says why there is no answer.
    fn answer(&self, question: &Question) -> impl Future<Output = Result<Value, String>> + Send;

    fn hear(&self, component: &str, notice: Notice) -> impl Future<Output = ()> + Send;

    /// Ends if it hangs up on a request that goes on all the same.
    fn hung_up(&self) -> impl Future<Output = ()> + Send {
        std::future::pending()
    }
}

/// A client that hears and answers nothing.
pub struct NoClient;

impl Client for NoClient {
    fn can_answer(&self) -> Vec<Ask> {
        Vec::new()
    }

    fn answers_in_next_request(&self) -> bool {
        false
    }

    async fn answer(&self, _: &Question) -> Result<Value, String> {
        Err("nobody can be asked".into())
    }

    async fn hear(&self, _: &str, _: Notice) {}
}

/// What a request brings from the round before.
#[derive(Default)]
pub struct Resumption {
    pub state: Option<String>,
    pub answers: BTreeMap<String, Value>,
}

impl Resumption {
    pub(super) fn is_empty(&self) -> bool {
        self.state.is_none() && self.answers.is_empty()
    }
}

/// A round that has begun.
pub(super) struct Running {
    pub round: FinishOnDrop,
    from_call: mpsc::Receiver<ToClient>,
    cancel: CancellationToken,
    call_id: u64,
}

enum Step {
    Finished(Box<Finished>),
    /// The client must send its request again.
    Asking(Box<Question>, AnswerSender),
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
        let mut running = match self.resume(&request, resumption, client) {
            Ok(running) => running,
            Err(why) => {
                let refused = Outcome::BadResumption(why);
                return self.host.record_refusal(&request, &self.info, Some(&self.item), refused);
            }
        };
        let mut progress = f64::MIN;
        for _ in 0..MAX_ROUNDS {
            let mut finished = match self.attend(&mut running, client, &mut progress).await {
                Step::Finished(finished) => *finished,
                Step::Asking(question, reply) => {
                    let id = self.host.parked.park(running, question.key.clone(), reply);
                    let state = Some(Seal::new(&self, &request).close(&Sealed::Parked(id)));
                    let asked = Questions { questions: vec![*question], state, size: 0 };
                    return Finished::of(&request, Outcome::InputRequired(asked));
                }
            };
            let Outcome::InputRequired(asked) = &mut finished.outcome else { return finished };
            let state = asked.state.take();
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
            running = self.start(&request, client, earlier);
        }
        let why = format!("The tool asked for input over {MAX_ROUNDS} times");
        Finished::of(&request, Outcome::Unanswered(why))
    }

    fn resume(
        self: &Arc<Self>,
        request: &Request,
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
        match Seal::new(self, request).open(&state)? {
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

    fn start(
        self: &Arc<Self>,
        request: &Request,
        client: &impl Client,
        earlier: ClientState,
    ) -> Running {
        let (sender, from_call) = mpsc::channel(WAITING_NOTICES);
        let call_id = earlier.call_id.unwrap_or_else(rand::random);
        let state = ClientState {
            sender: Some(sender),
            can_answer: client.can_answer(),
            call_id: Some(call_id),
            ..earlier
        };
        // Its own token, since it may outlive this request.
        let cancel = CancellationToken::new();
        let round = self.clone().round(request.clone(), state, cancel.clone());
        Running { round: FinishOnDrop::new(round, cancel.clone()), from_call, cancel, call_id }
    }

    /// Passes on what the round says and asks, until it ends or needs another request. Most rounds
    /// say nothing, so what only talking needs is boxed.
    async fn attend(
        &self,
        running: &mut Running,
        client: &impl Client,
        progress: &mut f64,
    ) -> Step {
        let Running { round, from_call, cancel, .. } = running;
        let relaying = async {
            let (mut answering, mut has_waited) = (pin!(Fuse::terminated()), false);
            loop {
                let said = tokio::select! {
                    biased;
                    () = &mut answering => continue,
                    () = client.hung_up(), if has_waited => {
                        cancel.cancel();
                        return None;
                    }
                    said = from_call.recv() => said?,
                };
                has_waited |=
                    matches!(said, ToClient::Question(..) | ToClient::Notice(Notice::Waiting(_)));
                match said {
                    ToClient::Notice(notice) => {
                        Box::pin(self.pass_on(notice, client, progress)).await
                    }
                    ToClient::Question(question, reply) if client.answers_in_next_request() => {
                        return Some(Step::Asking(question, reply));
                    }
                    ToClient::Question(question, reply) => {
                        answering.set(Box::pin(reply_in_place(client, question, reply)).fuse());
                    }
                }
            }
        };
        let mut relaying = pin!(self.info.cancel.run_until_cancelled(relaying));
        tokio::select! {
            biased;
            finished = &mut *round => {
                relaying.await;
                Step::Finished(finished.into())
            }
            asking = &mut relaying => match asking {
                Some(Some(step)) => step,
                Some(None) => Step::Finished(round.await.into()),
                None => {
                    cancel.cancel();
                    Step::Finished(round.await.into())
                }
            },
        }
    }

    async fn pass_on(&self, notice: Notice, client: &impl Client, progress: &mut f64) {
        let stem = &self.item.component.stem;
        let notice = match notice {
            Notice::ResourceUpdated(uri) => {
                let snapshot = self.host.catalog.snapshot();
                if snapshot.resource(&uri).is_some_and(|owner| owner.component.stem == *stem) {
                    self.host.updates.send(uri).ok();
                }
                return;
            }
            Notice::Waiting(why) => {
                let done = progress.max(0.0) + WAITING_STEP;
                Notice::Progress { done, total: None, message: Some(why) }
            }
            other => other,
        };
        if let Notice::Progress { done, .. } = notice {
            if !done.is_finite() || done <= *progress {
                return;
            }
            *progress = done;
        }
        client.hear(stem, notice).await;
    }
}

async fn answer_in_time(client: &impl Client, question: &Question) -> Result<Value, String> {
    let answer = tokio::time::timeout(ANSWER_TIME, client.answer(question)).await;
    answer.unwrap_or_else(|_| Err("did not answer".into()))
}

/// Stops asking if the call no longer wants the answer.
async fn reply_in_place(client: &impl Client, question: Box<Question>, mut reply: AnswerSender) {
    tokio::select! {
        answer = answer_in_time(client, &question) => drop(reply.send(answer)),
        () = reply.closed() => {}
    }
}
