//! One round under way: its notices and questions, passed on to its client as they come.

use std::pin::pin;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::Fuse;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::call::Accepted;
use super::finish_on_drop::FinishOnDrop;
use super::seal::ANSWER_TIME;
use super::{Client, Finished};
use crate::sandbox::{ClientReceiver, ClientState, Notice, Question, ToClient, client_channel};
use crate::source::Request;

/// Progress must grow, also while nothing happens.
const WAITING_STEP: f64 = 0.001;

pub(super) type AnswerSender = oneshot::Sender<Result<Value, String>>;

/// A round that has begun.
pub(super) struct Running {
    pub round: FinishOnDrop,
    from_call: ClientReceiver<ToClient>,
    cancel: CancellationToken,
    pub call_id: u64,
}

#[expect(clippy::large_enum_variant, reason = "nearly every step is the large one")]
pub(super) enum Step {
    Finished(Finished),
    /// The client must send its request again.
    Asking(Box<Question>, AnswerSender),
}

impl Accepted {
    pub(super) fn start(
        self: &Arc<Self>,
        request: Request,
        client: &impl Client,
        earlier: ClientState,
    ) -> Running {
        let (sender, from_call) = client_channel();
        let call_id = earlier.call_id.unwrap_or_else(rand::random);
        let state = ClientState {
            sender: Some(sender),
            can_answer: client.can_answer(),
            call_id: Some(call_id),
            ..earlier
        };
        // Its own token, since it may outlive this request.
        let cancel = CancellationToken::new();
        let round = self.clone().round(request, state, cancel.clone());
        Running { round: FinishOnDrop::new(round, cancel.clone()), from_call, cancel, call_id }
    }

    /// Passes on what the round says and asks, until it ends or needs another request. Most rounds
    /// say nothing, so what only talking needs is boxed.
    pub(super) async fn attend(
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
                    said = from_call.receive() => said?,
                };
                has_waited |=
                    matches!(said, ToClient::Question(..) | ToClient::Notice(Notice::Waiting(_)));
                match said {
                    ToClient::Notice(notice) => {
                        Box::pin(self.pass_on(notice, client, progress)).await
                    }
                    ToClient::Question(question, reply) if client.answers_in_next_request() => {
                        return Some((question, reply));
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
                Step::Finished(finished)
            }
            asking = &mut relaying => match asking {
                Some(Some((question, reply))) => Step::Asking(question, reply),
                Some(None) => Step::Finished(round.await),
                None => {
                    cancel.cancel();
                    Step::Finished(round.await)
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

pub(super) async fn answer_in_time(
    client: &impl Client,
    question: &Question,
) -> Result<Value, String> {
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
