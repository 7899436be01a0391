//! One model turn: a `chat` span for each try, with retries and the fall-back to the mock.

use std::time::Instant;

use belljar_telemetry::otlp::{Severity, SpanKind};
use belljar_telemetry::redact::clip;
use belljar_telemetry::{Span, attribute, names};

use super::echo::Echo;
use super::{Ending, Run, Thread, content};
use crate::conversation::{Message, Reply, Usage};
use crate::model::{Failure, Model};
use crate::options::Behaviour;

const SHOWN_CHARS: usize = 200;

pub fn interrupted() -> Failure {
    Failure::new("cancelled", "it was interrupted")
}

impl Run<'_> {
    pub(super) async fn chat(&mut self, thread: &mut Thread) -> Result<Reply, Ending> {
        let agent = self.agent;
        let step = self.report.steps + 1;
        let mut attempt = 0;
        loop {
            let failure = match self.try_chat(thread, step, attempt).await {
                Ok(reply) => return Ok(reply),
                Err(failure) if self.interrupt.is_cancelled() => return Err(failure.into()),
                Err(failure) => failure,
            };
            if failure.overflow && self.make_room(thread, thread.tokens() / 2) {
                continue;
            }
            if let [Message::User(question)] = thread.transcript.as_mut_slice() {
                question.overflowed = failure.overflow;
            }
            if let Some(wait) = failure.wait(attempt).filter(|_| attempt < agent.retries) {
                self.check_limits(thread)?;
                let (error_type, seconds) = (&failure.error_type, wait.as_secs_f64());
                self.show(
                    step,
                    &format!("the model failed ({error_type}); trying again in {seconds:.1} s"),
                );
                let waited = self.interrupt.run_until_cancelled(tokio::time::sleep(wait)).await;
                waited.ok_or_else(interrupted)?;
                attempt += 1;
            } else if agent.fallback_to_mock && self.model.is_live() {
                let cause = vec![attribute(names::ERROR_TYPE, &failure.error_type)];
                self.root.event(names::event::LLM_FALLBACK_TO_MOCK, cause);
                self.show(step, "the model failed; the mock takes over");
                self.report.fallback_to_mock = Some(failure.message);
                self.model = Model::mock(Behaviour::Normal);
            } else {
                return Err(failure.into());
            }
        }
    }

    async fn try_chat(
        &mut self,
        thread: &mut Thread,
        step: u32,
        attempt: u32,
    ) -> Result<Reply, Failure> {
        let agent = self.agent;
        let mut span = self.open_chat(thread, step);
        let started = Instant::now();
        let mut echo = Echo::new(&agent.redactor, agent.words_held);
        let (echoes, mut first_token) = (agent.echo && thread.is_main, None);
        let mut listener = |text: &str| {
            first_token.get_or_insert_with(|| started.elapsed());
            if echoes {
                echo.hear(text);
            }
        };
        let request = self.model.chat(&thread.conversation, attempt, &mut listener);
        let result = self.interrupt.run_until_cancelled(request).await;
        let result = result.unwrap_or_else(|| Err(interrupted()));
        let took = started.elapsed();
        self.report.echoed = echo.finish();
        if let Some(wait) = first_token {
            span.set(names::GEN_AI_RESPONSE_TIME_TO_FIRST_CHUNK, wait.as_secs_f64());
        }

        let defect = result.as_ref().ok().and_then(Reply::defect);
        let failure = result.as_ref().err().or(defect.as_ref());
        if let Ok(reply) = &result {
            let estimate = thread.conversation.estimated_tokens();
            thread.underestimate = reply.usage.input_tokens.saturating_sub(estimate);
            self.note_reply(&mut span, step, reply);
        }
        if let Err(Failure { usage, .. }) = &result {
            if usage.total() > 0 {
                self.spend(&mut span, *usage);
            } else if first_token.is_some() {
                // A reply that broke off before its usage has at least cost its input.
                self.spend(&mut span, Usage { input_tokens: thread.tokens(), ..*usage });
            }
        }
        if let Some(Failure { error_type, message, .. }) = failure {
            agent.fail(&mut span, error_type, message);
            self.report.failed_model_calls += 1;
            self.log(
                Severity::Warn,
                format!("the model failed: {error_type}"),
                &span.context(),
                step,
            );
        }
        agent.metrics.model_call(&self.model, took, failure.map(|it| it.error_type.as_str()));
        agent.service.end(span);
        result
    }

    fn open_chat(&self, thread: &Thread, step: u32) -> Span {
        let model = &self.model;
        let mut span = self.agent.service.child(
            format!("chat {}", model.name),
            SpanKind::Client,
            &thread.span,
        );
        span.set(names::GEN_AI_OPERATION_NAME, "chat")
            .set(names::GEN_AI_PROVIDER_NAME, model.provider())
            .set(names::PEER_SERVICE, model.provider())
            .set(names::GEN_AI_REQUEST_MODEL, &model.name)
            .set(names::AGENT_STEP, step);
        if let Some(tokens) = model.max_tokens() {
            span.set(names::GEN_AI_REQUEST_MAX_TOKENS, tokens);
        }
        if model.streams() {
            span.set(names::GEN_AI_REQUEST_STREAM, true);
        }
        if let Some(id) = &self.report.conversation_id {
            span.set(names::GEN_AI_CONVERSATION_ID, id);
        }
        if let Some(messages) = self.agent.captured(|| content::input(&thread.conversation)) {
            span.set(names::GEN_AI_INPUT_MESSAGES, messages);
        }
        span
    }

    /// Counts one try's tokens, whether or not it failed.
    fn spend(&mut self, span: &mut Span, usage: Usage) {
        span.set(names::GEN_AI_USAGE_INPUT_TOKENS, usage.input_tokens)
            .set(names::GEN_AI_USAGE_OUTPUT_TOKENS, usage.output_tokens)
            .set(names::GEN_AI_USAGE_CACHE_READ_INPUT_TOKENS, usage.cache_read_tokens)
            .set(names::GEN_AI_USAGE_CACHE_CREATION_INPUT_TOKENS, usage.cache_write_tokens)
            .set(names::GEN_AI_USAGE_CACHE_WRITE_INPUT_TOKENS, usage.cache_write_tokens);
        if usage.reasoning_tokens > 0 {
            span.set(names::GEN_AI_USAGE_REASONING_OUTPUT_TOKENS, usage.reasoning_tokens);
        }
        let cost = self.model.cost(usage);
        self.report.usage += usage;
        if self.model.is_live() {
            self.report.cost_usd = self.report.cost_usd.zip(cost).map(|(sum, cost)| sum + cost);
            self.report.cost_is_upper_bound |= self.model.overstates(usage);
        } else {
            *self.report.pretend_cost_usd.get_or_insert(0.0) += cost.unwrap_or(0.0);
        }
        self.agent.metrics.spent(&self.model, usage, cost.unwrap_or(0.0));
    }

    fn note_reply(&mut self, span: &mut Span, step: u32, reply: &Reply) {
        let Reply { usage, turn, .. } = reply;
        span.set(names::GEN_AI_RESPONSE_ID, &reply.id)
            .set(names::GEN_AI_RESPONSE_MODEL, &reply.model)
            .set(names::GEN_AI_RESPONSE_FINISH_REASONS, vec![&reply.finish_reason]);
        if let Some(messages) = self.agent.captured(|| content::output(reply)) {
            span.set(names::GEN_AI_OUTPUT_MESSAGES, messages);
        }
        self.report.steps = step;
        self.spend(span, *usage);

        let tokens = format!("{} tokens in, {} out", usage.input_tokens, usage.output_tokens);
        let body = format!("step {step}: {tokens}, tool calls: {}", turn.calls.len());
        self.log(Severity::Info, body, &span.context(), step);
        let echoed = self.report.echoed;
        if echoed && turn.calls.is_empty() {
            return;
        }
        let said = self.agent.redactor.redact(turn.text.trim());
        let said = said.lines().next().filter(|_| !turn.calls.is_empty() && !echoed);
        let said = said.map(|line| format!(": {}", clip(line, SHOWN_CHARS))).unwrap_or_default();
        self.show(step, &format!("{} ({tokens}){said}", self.model.name));
    }
}
