//! The tool calls of one turn: checked in order, then made side by side.

use std::time::{Duration, Instant};

use belljar_telemetry::otlp::{Severity, SpanKind};
use belljar_telemetry::redact::clip;
use belljar_telemetry::repeats::{Fingerprint, Mark};
use belljar_telemetry::{Span, SpanContext, names};
use futures::future::join_all;
use serde_json::{Map, Value};

use super::chat::interrupted;
use super::{Ending, Run, Thread};
use crate::conversation::{Message, ToolCall, ToolResult};
use crate::report::{Call, Status, Termination};
use crate::toolbox::{self, Outcome, Tool};

const NAME_CHARS: usize = 128;
const ARGUMENT_CHARS: usize = 200;
const EXCERPT_CHARS: usize = 300;

/// A call that the model asked for, and what is known of it before it is made.
struct Request<'a> {
    call: &'a ToolCall,
    step: u32,
    /// `None` if no server has it.
    tool: Option<&'a Tool>,
    fingerprint: Fingerprint,
    mark: Option<Mark>,
}

enum Plan<'a> {
    Send(&'a Tool, Map<String, Value>),
    Reject(Outcome),
    Delegate(String),
}

enum Progress {
    Done(Outcome, Duration),
    /// Sub-agents take turns, so that each sees what the last has spent.
    Waiting(String),
}

impl<'a> Run<'a> {
    /// Adds a result for every call however it ends, so that a follow-up knows what was done.
    pub(super) async fn make_calls(
        &mut self,
        thread: &mut Thread,
        calls: &[ToolCall],
    ) -> Result<(), Ending> {
        let (requests, plans): (Vec<_>, Vec<_>) =
            calls.iter().map(|call| self.plan(thread, call)).unzip();
        let mut started = Vec::new();
        for (request, plan) in requests.iter().zip(plans) {
            started.push(self.start(thread.span, request, plan));
        }
        let progress = join_all(started).await;

        let (mut results, mut ending) = (Vec::new(), None);
        for (request, progress) in requests.iter().zip(progress) {
            let (outcome, took) = match progress {
                Progress::Done(outcome, took) => (outcome, took),
                Progress::Waiting(_) if ending.is_some() => {
                    (Outcome::refused("cancelled", "Not begun.".into()), Duration::ZERO)
                }
                Progress::Waiting(task) => {
                    let started = Instant::now();
                    (self.delegate(thread.span, &task).await, started.elapsed())
                }
            };
            thread.history.finish(request.fingerprint, outcome.status == Status::Ok);
            self.note_call(request, &outcome, took);
            ending = ending.or_else(|| ending_of(&outcome));
            let is_error = outcome.status != Status::Ok;
            results.push(ToolResult {
                call_id: request.call.id.clone(),
                text: outcome.text,
                is_error,
            });
        }
        thread.add(Message::Results(results));
        ending.map_or(Ok(()), Err)
    }

    fn plan<'c>(&mut self, thread: &mut Thread, call: &'c ToolCall) -> (Request<'c>, Plan<'c>)
    where
        'a: 'c,
    {
        let arguments = call.parse_arguments();
        let fingerprint = match &arguments {
            Ok(arguments) => Fingerprint::of(&call.name, arguments),
            Err(_) => Fingerprint::of(&format!("{} {}", call.name, call.arguments), &Map::new()),
        };
        let looping = thread.history.observe(fingerprint);
        let tool = self.tools.iter().find(|tool| tool.spec.name == call.name);
        let offered: Vec<_> = thread.conversation.tools.iter().map(|it| it.name.as_str()).collect();
        let refusal =
            self.break_loop(looping).or_else(|| tool.and_then(|_| self.forbid(&call.name)));
        let plan = match (refusal, tool, arguments) {
            (Some(refusal), ..) => Plan::Reject(refusal),
            (_, None, _) if !offered.contains(&call.name.as_str()) => {
                let why = format!("There is no such tool. The tools are: {}.", offered.join(", "));
                Plan::Reject(Outcome::error("unknown_tool", why))
            }
            (.., Err(why)) => Plan::Reject(Outcome::error("invalid_arguments", why)),
            (_, Some(tool), Ok(arguments)) => Plan::Send(tool, arguments),
            (_, None, Ok(arguments)) => {
                self.admit_task(&arguments).map_or_else(Plan::Reject, Plan::Delegate)
            }
        };
        let mark = looping.map(|it| it.mark);
        (Request { call, step: self.report.steps, tool, fingerprint, mark }, plan)
    }

    async fn start(&self, parent: SpanContext, request: &Request<'_>, plan: Plan<'_>) -> Progress {
        let agent = self.agent;
        let started = Instant::now();
        let (mut span, mut outcome) = match plan {
            Plan::Delegate(task) => return Progress::Waiting(task),
            Plan::Reject(outcome) => (self.open_call(&parent, request), outcome),
            Plan::Send(tool, arguments) => {
                let span = self.open_call(&parent, request);
                let outcome = self.send(span.context(), tool, arguments).await;
                agent.metrics.round_trip(
                    &tool.name,
                    started.elapsed(),
                    outcome.error_type.as_deref(),
                );
                (span, outcome)
            }
        };
        let name = request.tool.map(|tool| tool.name.as_str());
        agent.metrics.tool_call(name, outcome.status, request.mark);
        if let Some(error_type) = &outcome.error_type {
            agent.fail(&mut span, error_type, &outcome.text);
            if error_type.starts_with('-') {
                // JSON-RPC's own codes, and those that it leaves to servers, are negative.
                span.set(names::RPC_RESPONSE_STATUS_CODE, error_type);
            }
            let body = format!("{} failed: {error_type}", name.unwrap_or("a tool call"));
            self.log(Severity::Warn, body, &span.context(), request.step);
        } else if let Some(result) = agent.captured(|| outcome.text.clone()) {
            span.set(names::GEN_AI_TOOL_CALL_RESULT, result);
        }
        agent.service.end(span);
        if !outcome.fatal {
            outcome.clip(self.options.max_result_chars.get());
        }
        Progress::Done(outcome, started.elapsed())
    }

    async fn send(&self, span: SpanContext, tool: &Tool, arguments: Map<String, Value>) -> Outcome {
        let meta = toolbox::meta_of(&self.agent.service, &span);
        let call = tool.connection.call(&tool.name, arguments, meta);
        self.interrupt.run_until_cancelled(call).await.unwrap_or_else(|| {
            let failure = interrupted();
            Outcome::fatal(&failure.error_type, failure.message)
        })
    }

    fn open_call(&self, parent: &SpanContext, request: &Request) -> Span {
        let Request { call, tool, .. } = request;
        // A name that the model made up would give span names no bound.
        let name = tool.map_or("tools/call".into(), |tool| format!("tools/call {}", tool.name));
        let mut span = self.agent.service.child(name, SpanKind::Client, parent);
        let tool_name =
            tool.map_or_else(|| self.shortened(&call.name, NAME_CHARS), |it| it.name.clone());
        span.set(names::GEN_AI_OPERATION_NAME, "execute_tool")
            .set(names::MCP_METHOD_NAME, "tools/call")
            .set(names::GEN_AI_TOOL_NAME, tool_name)
            .set(names::GEN_AI_TOOL_TYPE, "function")
            .set(names::GEN_AI_TOOL_CALL_ID, self.shortened(&call.id, NAME_CHARS))
            .set(names::AGENT_STEP, request.step);
        if let Some(Tool { connection, .. }) = tool {
            span.set(names::NETWORK_TRANSPORT, connection.transport);
            if let Some(version) = &connection.protocol_version {
                span.set(names::MCP_PROTOCOL_VERSION, version);
            }
        }
        if let Some(mark) = request.mark {
            span.set(mark.attribute(), true);
        }
        if let Some(arguments) = self.agent.captured(|| call.arguments.clone()) {
            span.set(names::GEN_AI_TOOL_CALL_ARGUMENTS, arguments);
        }
        span
    }

    fn note_call(&mut self, request: &Request, outcome: &Outcome, took: Duration) {
        let call = Call {
            step: request.step,
            tool: self.shortened(&request.call.name, NAME_CHARS),
            arguments: self.shortened(&request.call.arguments, ARGUMENT_CHARS),
            status: outcome.status,
            error_type: outcome.error_type.clone(),
            mark: request.mark.map(|mark| mark.name().into()),
            seconds: took.as_secs_f64(),
            excerpt: self.shortened(&outcome.text, EXCERPT_CHARS),
        };
        let Call { tool, arguments, status, mark, excerpt, .. } = &call;
        let mark = mark.as_ref().map(|mark| format!(", a {mark}")).unwrap_or_default();
        let why = if *status == Status::Ok { String::new() } else { format!(": {excerpt}") };
        let (status, millis) = (status.name(), took.as_millis());
        self.show(
            request.step,
            &format!("  {tool} {arguments} → {status} in {millis} ms{mark}{why}"),
        );
        self.report.tool_calls.push(call);
    }

    /// On one line, and free of secrets.
    fn shortened(&self, text: &str, chars: usize) -> String {
        clip(&self.agent.redactor.redact(text), chars).replace(['\r', '\n'], " ")
    }
}

fn ending_of(outcome: &Outcome) -> Option<Ending> {
    let error_type = outcome.error_type.clone().filter(|_| outcome.fatal)?;
    let message = outcome.text.clone();
    Some(match outcome.status {
        Status::Refused => Ending::Stopped(Termination::LoopDetected, message),
        _ => Ending::Failed { error_type, message },
    })
}
