//! One run: ask the model, make its calls, and go round until it answers or is stopped.

mod calls;
mod chat;
mod content;
mod delegate;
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

use crate::conversation::{Conversation, Message, ToolSpec};
use crate::metrics::Metrics;
use crate::model::Model;
use crate::options::RunOptions;
use crate::report::{Report, Usage};
use crate::toolbox::Tool;

use ending::Ending;
pub use guardrails::allowed;

/// What all runs share.
pub struct Agent {
    pub model: Model,
    pub retries: u32,
    pub fallback_to_mock: bool,
    pub team: Option<String>,
    pub service: Service,
    pub metrics: Metrics,
    pub redactor: Redactor,
    /// Whether steps are written to stderr as they happen.
    pub show_steps: bool,
    /// Ends every run, as on Ctrl-C.
    pub interrupt: CancellationToken,
}

/// What a run's agent and its sub-agents share, budget included.
struct Run<'a> {
    agent: &'a Agent,
    options: &'a RunOptions,
    tools: &'a [Tool],
    allowed: Vec<ToolSpec>,
    model: Model,
    root: Span,
    report: Report,
    sub_agents_left: u32,
}

/// One agent's own conversation.
struct Thread {
    span: SpanContext,
    conversation: Conversation,
    history: History,
    /// How many more tokens the model last counted than were estimated.
    underestimate: u64,
}

/// What has been spent.
#[derive(Clone, Copy, Default)]
struct Totals {
    steps: u32,
    calls: usize,
    usage: Usage,
    cost: f64,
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
    ) -> Result<Report> {
        anyhow::ensure!(!question.trim().is_empty(), "the question is empty; ask something");
        let allowed = allowed(tools, &options.allow)?;
        let started = Instant::now();
        let model = options.mock.map_or_else(|| self.model.clone(), Model::mock);
        let mut root =
            self.service.start(format!("invoke_agent {}", crate::NAME), SpanKind::Internal, None);
        let context = root_of(root.context().trace_id, root.context().sampled);
        root.data.span_id = context.span_id.to_bytes().into();
        let report = Report {
            cost_usd: Some(0.0),
            model: model.name.clone(),
            prompt_version: options.prompt.name().into(),
            trace_id: context.trace_id.to_string(),
            ..Report::default()
        };
        let sub_agents_left = options.sub_agents;
        let mut run =
            Run { agent: self, options, tools, allowed, model, root, report, sub_agents_left };

        let mut thread = run.thread(context, question);
        if sub_agents_left > 0 {
            thread.conversation.tools.push(delegate::spec(sub_agents_left));
        }
        let ending = run.converse(&mut thread).await;

        let totals = run.totals();
        let Run { mut root, mut report, .. } = run;
        report.termination_reason = ending.termination();
        report.answer = self.redactor.redact(&ending.explain(&report.tool_calls));
        self.describe(&mut root, crate::NAME, &report, &ending, totals);
        self.service.end(root);
        let reason = report.termination_reason;
        self.metrics.run(&report.model, options.prompt, reason, report.steps, started.elapsed());
        Ok(report)
    }

    /// Fills in an `invoke_agent` span.
    fn describe(
        &self,
        span: &mut Span,
        name: &str,
        report: &Report,
        ending: &Ending,
        totals: Totals,
    ) {
        span.set(names::GEN_AI_OPERATION_NAME, "invoke_agent")
            .set(names::GEN_AI_AGENT_NAME, name)
            .set(names::GEN_AI_AGENT_VERSION, crate::VERSION)
            .set(names::AGENT_PROMPT_VERSION, &report.prompt_version)
            .set(names::GEN_AI_REQUEST_MODEL, &report.model)
            .set(names::AGENT_STEPS, totals.steps)
            .set(names::AGENT_TOOL_CALL_COUNT, totals.calls)
            .set(names::GEN_AI_USAGE_INPUT_TOKENS, totals.usage.input_tokens)
            .set(names::GEN_AI_USAGE_OUTPUT_TOKENS, totals.usage.output_tokens)
            .set(names::AGENT_TERMINATION_REASON, ending.termination().name());
        if report.cost_usd.is_some() {
            span.set(names::AGENT_COST_USD, totals.cost);
        }
        if let Some(team) = &self.team {
            span.set(names::AGENT_TEAM, team);
        }
        match ending {
            Ending::Answered(_) => {}
            Ending::Stopped(reason, _) => span.fail(reason.name()),
            Ending::Failed { error_type, message } => self.fail(span, error_type, message),
        }
    }

    /// Marks a span as failed. The message is content.
    fn fail(&self, span: &mut Span, error_type: &str, message: &str) {
        span.fail(error_type);
        span.exception(error_type, self.captured(|| message.into()));
    }

    /// Content for a span, if capture is on.
    fn captured(&self, text: impl FnOnce() -> String) -> Option<String> {
        self.service.config().capture.then(|| self.redactor.content(&text()))
    }
}

impl Run<'_> {
    fn thread(&self, span: SpanContext, question: &str) -> Thread {
        let conversation = Conversation {
            system: self.options.prompt.text(),
            tools: self.allowed.clone(),
            messages: vec![Message::User(question.into())],
        };
        Thread { span, conversation, history: History::default(), underestimate: 0 }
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
            self.check_limits(thread)?;
            let reply = self.chat(thread).await?;
            if let Some(mut failure) = reply.defect() {
                if !reply.turn.text.trim().is_empty() {
                    failure.message += &format!(". It said: {}", reply.turn.text.trim());
                }
                return Err(failure.into());
            }
            let mut results = None;
            if reply.turn.calls.is_empty() {
                answer += &reply.turn.text;
                if !reply.is_paused() {
                    return Ok(answer);
                }
            } else {
                answer.clear();
                results = Some(Message::Results(self.make_calls(thread, &reply.turn.calls).await?));
            }
            thread.conversation.messages.push(Message::Assistant(reply.turn));
            thread.conversation.messages.extend(results);
        }
    }

    fn totals(&self) -> Totals {
        let Report { steps, usage, cost_usd, ref tool_calls, .. } = self.report;
        Totals { steps, calls: tool_calls.len(), usage, cost: cost_usd.unwrap_or(0.0) }
    }

    /// Exports a record, which must hold no content.
    fn log(&self, severity: Severity, body: String, span: &SpanContext, step: u32) {
        self.agent.service.log(Log::new(severity, body, span).with(names::AGENT_STEP, step));
    }

    fn show(&self, step: u32, line: &str) {
        if self.agent.show_steps {
            terminal::notice(format!("{step:>3}  {}", self.agent.redactor.redact(line)));
        }
    }
}
