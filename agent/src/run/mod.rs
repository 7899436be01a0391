//! One run: ask the model, make its calls, and go round until it answers or is stopped.

mod calls;
mod chat;
mod content;
mod delegate;
mod describe;
mod echo;
mod ending;
mod guardrails;

use std::time::Instant;

use anyhow::Result;
use belljar_telemetry::otlp::{Severity, SpanKind};
use belljar_telemetry::redact::Redactor;
use belljar_telemetry::repeats::History;
use belljar_telemetry::{Log, Service, Span, SpanContext, names, terminal};
use opentelemetry::trace::{SpanId, TraceId};
use tokio_util::sync::CancellationToken;

use crate::conversation::{Conversation, Message, Question, ToolSpec, Turn};
use crate::instructions::Instructions;
use crate::memory::{self, Memory};
use crate::metrics::Metrics;
use crate::model::Model;
use crate::options::RunOptions;
use crate::report::{Report, Termination};
use crate::toolbox::Tool;

pub use echo::words_to_hold;
use ending::{Ending, mock_notice};

/// What all runs share.
pub struct Agent {
    pub model: Model,
    pub instructions: Instructions,
    pub retries: u32,
    pub fallback_to_mock: bool,
    pub team: Option<String>,
    pub service: Service,
    pub metrics: Metrics,
    pub redactor: Redactor,
    /// Whether steps are written to stderr as they happen.
    pub show_steps: bool,
    /// Whether the model's words are written to stdout as they come.
    pub echo: bool,
    /// How far that lags, so that no part of a secret is shown.
    pub words_held: usize,
}

/// What a run's agent and its sub-agents share, budget included.
struct Run<'a> {
    agent: &'a Agent,
    options: &'a RunOptions,
    tools: &'a [Tool],
    allowed: Vec<ToolSpec>,
    interrupt: &'a CancellationToken,
    chosen: &'a Model,
    /// The chosen one, until the mock takes over.
    model: Model,
    root: Span,
    report: Report,
    sub_agents_left: u32,
}

/// One agent's own conversation.
struct Thread {
    span: SpanContext,
    conversation: Conversation,
    /// The question and all that followed it, which making room leaves whole.
    transcript: Vec<Message>,
    history: History,
    /// How many more tokens the model last counted than were estimated.
    underestimate: u64,
    is_main: bool,
}

impl Thread {
    fn add(&mut self, message: Message) {
        self.transcript.push(message.clone());
        self.conversation.messages.push(message);
    }
}

/// A run's root span takes its id from the trace's, so feedback needs only a trace id to find it.
pub fn root_of(trace_id: TraceId, sampled: bool) -> SpanContext {
    let low_half = u128::from_be_bytes(trace_id.to_bytes()) as u64;
    SpanContext { trace_id, span_id: SpanId::from(low_half.max(1)), sampled }
}

impl Agent {
    /// Fails only before anything is spent. Whatever goes wrong later is in the report.
    pub async fn ask(
        &self,
        question: &str,
        tools: &[Tool],
        options: &RunOptions,
        memory: Option<&mut Memory>,
        interrupt: &CancellationToken,
    ) -> Result<Report> {
        anyhow::ensure!(!question.trim().is_empty(), "the question is empty; ask something");
        let allowed = self.offer(tools, options)?;
        let started = Instant::now();
        let chosen = &self.model_for(options);
        let mut root =
            self.service.start(format!("invoke_agent {}", crate::NAME), SpanKind::Internal, None);
        let context = root_of(root.context().trace_id, root.context().sampled);
        root.set_id(context.span_id);
        let report = Report {
            cost_usd: Some(0.0),
            model: chosen.name.clone(),
            prompt_version: self.instructions.version(options.prompt),
            trace_id: context.trace_id.to_string(),
            conversation_id: memory.as_ref().map(|memory| memory.id.clone()),
            ..Report::default()
        };
        let mut run = Run {
            agent: self,
            options,
            tools,
            allowed,
            interrupt,
            chosen,
            model: chosen.clone(),
            root,
            report,
            sub_agents_left: options.sub_agents,
        };

        let mut thread = Thread { is_main: true, ..run.thread(context, question) };
        if options.sub_agents > 0 {
            thread.conversation.tools.push(delegate::spec(options.sub_agents));
        }
        if let Some(memory) = &memory {
            memory.recall(&mut thread.conversation, &chosen.identity(), options.token_budget.get());
        }
        let ending = run.converse(&mut thread).await;
        if let Some(memory) = memory {
            // A later model must not take an earlier question as open, or a script as its own word.
            if !matches!(ending, Ending::Answered(_)) {
                let note = format!("[No answer: {}]", ending.cause());
                thread.add(Message::Assistant(Turn::saying(note)));
            } else if let Some(Message::Assistant(answer)) = thread.transcript.last_mut()
                && !run.model.is_live()
            {
                answer.text.insert_str(0, "[From the mock, which follows a script] ");
            }
            memory.remember(thread.transcript);
        }
        Ok(run.finish(&ending, started))
    }

    fn model_for(&self, options: &RunOptions) -> Model {
        options.mock.map_or_else(|| self.model.clone(), Model::mock)
    }
}

impl Run<'_> {
    fn thread(&self, span: SpanContext, question: &str) -> Thread {
        let conversation = Conversation {
            system: self.agent.instructions.system_prompt(self.options.prompt),
            tools: self.allowed.clone(),
            messages: vec![Message::User(Question::now(question))],
        };
        let transcript = conversation.messages.clone();
        Thread {
            span,
            conversation,
            transcript,
            history: History::default(),
            underestimate: 0,
            is_main: false,
        }
    }

    fn finish(self, ending: &Ending, started: Instant) -> Report {
        let totals = self.totals();
        let Self { agent, chosen, mut root, mut report, .. } = self;
        agent.describe(&mut root, crate::NAME, chosen, &report, ending, totals);
        agent.service.end(root);
        report.termination_reason = ending.termination();
        report.answer = agent.redactor.redact(&ending.explain(&report.tool_calls));
        report.echoed &= report.termination_reason == Termination::Completed;
        report.mock = (!self.model.is_live()).then(|| mock_notice(&report, self.options));
        agent.metrics.run(chosen, &report, started.elapsed());
        report
    }

    async fn converse(&mut self, thread: &mut Thread) -> Ending {
        match self.take_turns(thread).await {
            Ok(answer) => Ending::Answered(answer),
            Err(ending) => {
                let body = format!("the agent stopped: {}", ending.termination().name());
                self.log(Severity::Warn, body, &thread.span, self.report.steps);
                ending
            }
        }
    }

    async fn take_turns(&mut self, thread: &mut Thread) -> Result<String, Ending> {
        // A paused turn goes on in the next one, so an answer may come in parts.
        let mut answer = String::new();
        loop {
            self.make_room(thread, self.options.context_tokens.get());
            self.check_limits(thread)?;
            let reply = self.chat(thread).await?;
            if let Some(mut failure) = reply.defect() {
                if !reply.turn.text.trim().is_empty() {
                    failure.message += &format!(". It said: {}", reply.turn.text.trim());
                }
                return Err(failure.into());
            }
            let (calls, is_paused) = (reply.turn.calls.clone(), reply.is_paused());
            answer += &reply.turn.text;
            let (model, follows) = (self.model.identity(), memory::digest(&thread.conversation));
            thread.add(Message::Assistant(Turn { model, follows, ..reply.turn }));
            if !calls.is_empty() {
                answer.clear();
                self.make_calls(thread, &calls).await?;
            } else if !is_paused {
                return Ok(answer);
            }
        }
    }

    /// Exports a record, which must hold no content.
    fn log(&self, severity: Severity, body: String, span: &SpanContext, step: u32) {
        let mut log = Log::new(severity, body, span);
        log.set(names::AGENT_STEP, step);
        self.agent.service.log(log);
    }

    fn show(&self, step: u32, line: &str) {
        if self.agent.show_steps {
            terminal::notice(format!("{step:>3}  {}", self.agent.redactor.redact(line)));
        }
    }
}
