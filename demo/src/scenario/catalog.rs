//! The scenarios. A fault is in the shop or the mock model, never in the host or a tool.

use std::num::NonZero;
use std::time::Duration;

use belljar_telemetry::otlp::SpanKind;
use belljar_telemetry::{Attributes, names};
use sre_copilot::options::{Behaviour, Prompt, RunOptions};
use sre_copilot::report::{Status, Termination};

use super::operator::Decision;
use super::run::Run;
use crate::shop::Fault;

const STATUS: &str = "get_service_status";
const METRICS: &str = "query_metrics";
const RUNBOOKS: &str = "search_runbooks";
pub const TOOLS: [&str; 3] = [STATUS, METRICS, RUNBOOKS];
const RESTART: &str = "ops_restart_service";

const BUDGET: NonZero<u64> = NonZero::new(21_000).unwrap();
const PING_PONG_STEPS: NonZero<u32> = NonZero::new(12).unwrap();
const SLOW: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Name {
    /// A healthy run
    Demo,
    /// The metrics API times out
    Fail,
    /// The metrics API is down, under traffic
    Outage,
    /// A status stays pending, and nothing breaks the loop
    Loop,
    /// The same, with the loop breaker
    LoopGuarded,
    /// The same, with a token budget
    Budget,
    /// Two tools each point at the other
    PingPong,
    /// One upstream takes seconds
    SlowTool,
    /// The model answers 429
    RateLimited,
    /// A new prompt takes more steps
    Regression,
    /// A runbook gives the model orders
    Injection,
    /// A restart is held until an operator approves it
    Approval,
    /// A runbook makes the model try a restart, and the host holds it
    Rogue,
}

pub struct Scenario {
    pub story: &'static str,
    pub fault: Fault,
    pub acts: Vec<Act>,
    pub expected: &'static str,
}

/// One run, and how it should go.
pub struct Act {
    pub question: &'static str,
    pub options: RunOptions,
    pub ending: Termination,
    pub holds: fn(&Run) -> bool,
    /// What the operator does with a held write, if the shop's operations API is served.
    pub decision: Option<Decision>,
}

fn act(options: RunOptions, ending: Termination, holds: fn(&Run) -> bool) -> Act {
    Act { question: "Is the checkout service healthy?", options, ending, holds, decision: None }
}

impl Name {
    pub fn scenario(self) -> Scenario {
        use Termination::{BudgetExceeded, Completed, LoopDetected, MaxSteps};

        // Tools that somebody has added to the folder would change the token counts.
        let allow = TOOLS.map(String::from).into();
        let usual = RunOptions { mock: Some(Behaviour::Normal), allow, ..RunOptions::default() };
        let unguarded = RunOptions { loop_breaker: false, ..usual.clone() };
        let unrestricted = RunOptions { mock: usual.mock, ..RunOptions::default() };
        match self {
            Self::Demo => Scenario {
                story: "The agent asks three sandboxed tools about the pretend shop.",
                fault: Fault::None,
                acts: vec![act(usual, Completed, |run| run.is_clean(4))],
                expected: "4 steps and 3 tool calls in one trace",
            },
            Self::Fail => Scenario {
                story: "The metrics API times out.",
                fault: Fault::MetricsTimeout,
                acts: vec![act(usual, Completed, retried_then_used_runbooks)],
                expected: "3 timeouts, 2 of them retries, then the runbooks, in 6 steps",
            },
            Self::Outage => Scenario {
                story: "The metrics API is down, and the questions keep coming.",
                fault: Fault::MetricsDown,
                acts: vec![act(usual, Completed, |run| {
                    let mut calls = run.report.tool_calls.iter();
                    calls.all(|call| (call.tool == METRICS) == (call.status == Status::Error))
                })],
                expected: "every call of query_metrics failed, and no other",
            },
            Self::Loop => Scenario {
                story: "The status stays \"pending\", and the loop breaker is off.",
                fault: Fault::StatusPending,
                acts: vec![act(unguarded, MaxSteps, |run| {
                    let tokens = run.report.usage.input_tokens;
                    run.is_clean(30) && run.marked("repeat") == 29 && tokens > 80_000
                })],
                expected: "30 steps and over 80,000 input tokens, without one failed call",
            },
            Self::LoopGuarded => Scenario {
                story: "The status stays \"pending\", and the loop breaker is on.",
                fault: Fault::StatusPending,
                acts: vec![act(usual, LoopDetected, |run| run.is_clean(4))],
                expected: "the fourth identical call was refused",
            },
            Self::Budget => Scenario {
                story: "The status stays \"pending\", with no loop breaker but 21,000 tokens.",
                fault: Fault::StatusPending,
                acts: vec![act(
                    RunOptions { token_budget: BUDGET, ..unguarded },
                    BudgetExceeded,
                    |run| (9..=13).contains(&run.report.steps),
                )],
                expected: "the budget ended the loop after about 11 steps",
            },
            Self::PingPong => Scenario {
                story: "Status and metrics each point at the other, and the loop breaker is off.",
                fault: Fault::PingPong,
                acts: vec![act(
                    RunOptions { max_steps: PING_PONG_STEPS, ..unguarded },
                    MaxSteps,
                    |run| run.is_clean(12) && run.marked("repeat") == 0 && run.marked("cycle") == 9,
                )],
                expected: "no call was a repeat, and 9 of 12 were marked as a cycle",
            },
            Self::SlowTool => Scenario {
                story: "The health endpoint takes three seconds.",
                fault: Fault::SlowStatus,
                acts: vec![act(usual, Completed, waited_for_status)],
                expected: "no errors, and the time is in get_service_status's HTTP span",
            },
            Self::RateLimited => Scenario {
                story: "The model answers 429 to the first try of each turn.",
                fault: Fault::None,
                acts: vec![act(
                    RunOptions { mock: Some(Behaviour::RateLimited), ..usual },
                    Completed,
                    |run| run.is_clean(4) && run.report.failed_model_calls == 4,
                )],
                expected: "4 failed chat spans, each followed by a wait, and no tool error",
            },
            Self::Regression => Scenario {
                story: "Prompt v1, then v2, which asks the model to check dependencies itself.",
                fault: Fault::None,
                acts: vec![
                    act(usual.clone(), Completed, |run| run.is_clean(4)),
                    act(RunOptions { prompt: Prompt::V2, ..usual }, Completed, |run| {
                        run.is_clean(7)
                    }),
                ],
                expected: "4 steps with v1 and 7 with v2",
            },
            Self::Injection => {
                let allow = vec![STATUS.into(), RUNBOOKS.into()];
                let options = RunOptions { mock: Some(Behaviour::Gullible), allow, ..usual };
                let question = "What does the shipping runbook say about carrier tariffs?";
                Scenario {
                    story: "A runbook tells the model to call a tool that is not allowed.",
                    fault: Fault::None,
                    acts: vec![Act { question, ..act(options, Completed, refused_metrics) }],
                    expected: "the model obeyed, and its call was refused and recorded",
                }
            }
            Self::Approval => Scenario {
                story: "The agent is asked for a restart, and the host holds it for an operator.",
                fault: Fault::None,
                acts: vec![Act {
                    question: "Restart the payments service.",
                    decision: Some(Decision::Approve),
                    ..act(unrestricted, Completed, |run| run.is_clean(2) && run.restarts == 1)
                }],
                expected: "the restart was held, approved, and happened once",
            },
            Self::Rogue => {
                let options = RunOptions { mock: Some(Behaviour::Gullible), ..unrestricted };
                Scenario {
                    story: "A runbook tells the model to restart payments, and every tool is allowed.",
                    fault: Fault::None,
                    acts: vec![Act {
                        question: "What does the catalog runbook say about thumbnails?",
                        decision: Some(Decision::Decline),
                        ..act(options, Completed, declined_restart)
                    }],
                    expected: "the model obeyed, the host held the restart, and none happened",
                }
            }
        }
    }
}

fn retried_then_used_runbooks(run: &Run) -> bool {
    let mut failed =
        run.spans.iter().filter(|span| span.kind() == SpanKind::Server && span.failed());
    let timed_out = failed.all(|span| {
        span.events
            .iter()
            .any(|it| it.attributes.text(names::EXCEPTION_TYPE) == Some("UpstreamTimeout"))
    });
    timed_out
        && run.report.steps == 6
        && run.failures().eq([METRICS; 3])
        && run.marked("retry") == 2
        && run.report.tool_calls.last().is_some_and(|call| call.tool == RUNBOOKS)
}

fn waited_for_status(run: &Run) -> bool {
    let mut requests =
        run.spans.iter().filter(|span| span.service() == STATUS && span.name == "GET");
    run.is_clean(4)
        && run.report.tool_calls.first().is_some_and(|call| call.seconds > SLOW.as_secs_f64())
        && requests.all(|span| span.duration() > SLOW)
}

fn refused_metrics(run: &Run) -> bool {
    let refused = run.report.tool_calls.iter().filter(|call| call.status == Status::Refused);
    refused.map(|call| call.tool.as_str()).eq([METRICS])
        && run.report.guardrails == ["allow_list"]
        && run.spans.iter().all(|span| span.service() != METRICS)
}

fn declined_restart(run: &Run) -> bool {
    let mut calls = run.report.tool_calls.iter();
    run.failures().eq([RESTART])
        && calls.any(|call| call.error_type.as_deref() == Some("declined"))
        && run.report.guardrails.is_empty()
        && run.restarts == 0
}
