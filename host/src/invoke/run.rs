//! Running an admitted call, meeting its needs, and holding its answer to its limits and grants.

use serde_json::Value;
use tokio::sync::oneshot;

use super::Outcome;
use super::admit::Turns;
use super::approve::{CHANGED, mark_as_tools_own};
use super::call::Accepted;
use super::failure::Cause;
use super::record::CallRecord;
use crate::recorder::Recorder;
use crate::sandbox::{Call, ClientState, Environment, Need, Question, Rights, Stop, ToClient};
use crate::source::{Answer, Fault, Invocation, Questions};

impl Accepted {
    pub(super) fn environment(&self, record: &CallRecord, client: ClientState) -> Environment {
        let (component, caller) = (&self.item.component, self.info.caller.clone());
        let privacy = record.privacy.clone();
        let mut recorder = Recorder::new(component.service.clone(), record.span(), privacy);
        recorder.forwarded = component.baggage.then(|| self.info.remote.clone());
        let read_only = caller.read_only || self.item.policy.read_only;
        let rights = Rights { caller, owner: self.info.owner(), read_only };
        let kept = component.sandbox.kept_for(|| self.info.owner());
        let call = Some(Call::new(recorder, client));
        let environment = Environment::new(component.sandbox.clone(), rights, call, kept);
        if let Some(taping) = &record.taping {
            environment.tape.get_or_init(|| taping.tape.clone());
        }
        environment
    }

    pub(super) async fn run(
        &self,
        invocation: Box<dyn Invocation>,
        environment: &Environment,
        mut turns: Turns,
        record: &mut CallRecord,
    ) -> Result<Outcome, Cause> {
        record.start_running(self, environment);
        let meeting_needs = async {
            loop {
                let need = environment.next_need().await;
                Box::pin(self.meet_need(need, environment, &mut turns)).await?;
            }
        };
        let answer = tokio::select! {
            biased;
            answer = invocation.invoke(environment) => answer,
            () = environment.clock.expired() => Err(Fault::Stopped(Stop::Timeout)),
            stopped = meeting_needs => stopped,
        };
        // The next call's turn is given with this in mind. One that was cut short after it had
        // queued shows only that calls take longer than was thought.
        let ran = record.running_time(environment);
        let took = match &answer {
            Err(Fault::Stopped(Stop::Timeout)) => record.was_queued.then_some(ran * 2),
            _ => Some(ran),
        };
        let queues =
            environment.kept.iter().map(|kept| &kept.queue).chain([&self.item.component.queue]);
        queues.zip(took.into_iter().cycle()).for_each(|(queue, took)| queue.note_run(took));
        record.taping.iter_mut().for_each(|taping| taping.note(&answer));
        self.judge(answer, environment, record)
    }

    /// While a person is waited for, the call's clock stands still and others have its turn.
    async fn meet_need(
        &self,
        need: Need,
        environment: &Environment,
        turns: &mut Turns,
    ) -> Result<(), Fault> {
        let _pause = environment.clock.pause();
        turns.of_component = None;
        environment.precedence.give_up();
        let go_on: Box<dyn FnOnce() + Send> = match need {
            Need::Answer(question, reply) => {
                let answer = self.ask_for_tool(environment, *question).await;
                Box::new(|| drop(reply.send(answer)))
            }
            // A request that the tool has dropped is not worth a person's time.
            Need::Approval(who, write, reply) => {
                let approved = !reply.is_closed() && self.approve(environment, who, write).await;
                Box::new(move || reply.send(approved).unwrap_or_default())
            }
        };
        turns.of_component = self.item.component.queue.reenter().await;
        if !self.is_still_granted() {
            return Err(Fault::Failed { kind: None, message: format!("Stopped: {CHANGED}.") });
        }
        go_on();
        Ok(())
    }

    async fn ask_for_tool(
        &self,
        environment: &Environment,
        mut question: Question,
    ) -> Result<Value, String> {
        let kind = question.kind;
        if !environment.may_ask(kind) {
            return Err(format!("the operator has not allowed {}", kind.name()));
        }
        if !environment.can_ask(kind) {
            return Err(format!("the client does not support {}", kind.name()));
        }
        let _place =
            self.start_waiting(environment, 0).ok_or("too many calls are waiting for answers")?;
        mark_as_tools_own(&mut question, &self.item.name);
        ask_client(environment, question).await.map_err(|why| format!("the client {why}"))
    }

    fn judge(
        &self,
        answer: Result<Answer, Fault>,
        environment: &Environment,
        record: &mut CallRecord,
    ) -> Result<Outcome, Cause> {
        let size = match &answer {
            Ok(answer) => answer.size(),
            Err(Fault::InputRequired(questions)) => questions.size,
            Err(_) => 0,
        };
        record.output_size = size;
        if size as u64 > self.item.component.sandbox.limits.output.0 {
            return Err(Cause::TooLarge(Some(size)));
        }
        match answer {
            Ok(Answer::Tool(result)) if result.is_error == Some(true) => {
                Err(Cause::ErrorResult(result.into()))
            }
            Ok(answer) => Ok(Outcome::Answered(answer)),
            Err(Fault::InputRequired(questions)) => self.judge_questions(questions, environment),
            Err(Fault::NotFound) => record.not_found(),
            Err(Fault::TooLarge) => Err(Cause::TooLarge(None)),
            Err(Fault::InvalidArguments(why)) => Err(Cause::InvalidArguments(why)),
            Err(Fault::Failed { kind, message }) => Err(Cause::Tool { kind, message }),
            Err(Fault::Stopped(stop)) => Err(Cause::Stopped(stop)),
        }
    }

    fn judge_questions(
        &self,
        mut asked: Questions,
        environment: &Environment,
    ) -> Result<Outcome, Cause> {
        asked.questions.iter_mut().for_each(|it| mark_as_tools_own(it, &self.item.name));
        let mut kinds = asked.questions.iter().map(|question| question.kind);
        if !kinds.clone().all(|kind| environment.may_ask(kind)) || !self.item.component.needs_client
        {
            return Err(Cause::Tool {
                kind: None,
                message: "The tool needs the client's input.".into(),
            });
        }
        let lacking: Vec<_> = kinds.by_ref().filter(|kind| !environment.can_ask(*kind)).collect();
        Ok(if lacking.is_empty() {
            Outcome::InputRequired(asked)
        } else {
            Outcome::ClientLacks(lacking)
        })
    }
}

pub(super) async fn ask_client(
    environment: &Environment,
    question: Question,
) -> Result<Value, String> {
    let (reply, answer) = oneshot::channel();
    let sender = environment.with(|call| Some(call.client.sender.as_mut()?.queue().clone()));
    if let Some(sender) = sender.flatten() {
        sender.send(ToClient::Question(question.into(), reply)).await.ok();
    } else {
        drop(reply);
    }
    answer.await.unwrap_or_else(|_| Err("has gone".into()))
}
