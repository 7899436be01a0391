//! The agent's metrics. Every label comes from the settings, a tool list or a fixed list.

use std::time::Duration;

use belljar_telemetry::DURATION_BUCKETS;
use belljar_telemetry::names::{self, metric};
use belljar_telemetry::repeats::Mark;
use clap::ValueEnum;
use opentelemetry::KeyValue;
use opentelemetry::metrics::{Counter, Histogram, Meter};

use crate::conversation::Usage;
use crate::instructions::Instructions;
use crate::model::Model;
use crate::options::Prompt;
use crate::report::{Report, Status, Termination};

const STEP_BUCKETS: [f64; 13] = [1., 2., 3., 4., 5., 6., 7., 8., 10., 15., 20., 30., 50.];
const TOKEN_BUCKETS: [f64; 11] =
    [1., 4., 16., 64., 256., 1024., 4096., 16_384., 65_536., 262_144., 1_048_576.];

pub struct Metrics {
    team: Option<String>,
    token_usage: Histogram<u64>,
    tokens: Counter<u64>,
    cost: Counter<f64>,
    pretend_cost: Counter<f64>,
    operation_duration: Histogram<f64>,
    model_calls: Counter<u64>,
    mcp_duration: Histogram<f64>,
    tool_calls: Counter<u64>,
    repeated_calls: Counter<u64>,
    runs: Counter<u64>,
    run_steps: Histogram<u64>,
}

/// The agent's name, and each pair that has a value.
fn labels(pairs: &[(&'static str, Option<&str>)]) -> Vec<KeyValue> {
    let pairs =
        pairs.iter().filter_map(|&(key, value)| Some(KeyValue::new(key, value?.to_owned())));
    pairs.chain([KeyValue::new(names::GEN_AI_AGENT_NAME, crate::NAME)]).collect()
}

impl Metrics {
    pub fn new(meter: &Meter, team: Option<String>, instructions: &Instructions) -> Self {
        let counter = |name: &'static str, about: &'static str| {
            meter.u64_counter(name).with_description(about).build()
        };
        let sizes =
            |name: &'static str, about: &'static str, unit: &'static str, buckets: &[f64]| {
                let histogram = meter.u64_histogram(name).with_description(about).with_unit(unit);
                histogram.with_boundaries(buckets.into()).build()
            };
        let seconds = |name: &'static str, about: &'static str| {
            let histogram = meter.f64_histogram(name).with_description(about).with_unit("s");
            histogram.with_boundaries(DURATION_BUCKETS.into()).build()
        };
        let dollars = |name: &'static str, about: &'static str| {
            meter.f64_counter(name).with_description(about).build()
        };
        let metrics = Self {
            team,
            token_usage: sizes(
                metric::GEN_AI_CLIENT_TOKEN_USAGE,
                "Tokens per turn",
                "{token}",
                &TOKEN_BUCKETS,
            ),
            tokens: counter(metric::AGENT_TOKENS, "Tokens used"),
            cost: dollars(metric::AGENT_COST_USD, "Dollars spent"),
            pretend_cost: dollars(metric::AGENT_PRETEND_COST_USD, "What the mock would have cost"),
            operation_duration: seconds(
                metric::GEN_AI_CLIENT_OPERATION_DURATION,
                "Model calls and runs",
            ),
            model_calls: counter(metric::AGENT_MODEL_CALLS, "Requests to the model"),
            mcp_duration: seconds(
                metric::MCP_CLIENT_OPERATION_DURATION,
                "Tool calls, from the agent",
            ),
            tool_calls: counter(metric::AGENT_TOOL_CALLS, "Tool calls that the model asked for"),
            repeated_calls: counter(
                metric::AGENT_TOOL_REPEATED_CALLS,
                "Repeats, retries and cycles",
            ),
            runs: counter(metric::AGENT_RUNS, "Finished runs"),
            run_steps: sizes(
                metric::AGENT_RUN_STEPS,
                "Model turns per run",
                "{step}",
                &STEP_BUCKETS,
            ),
        };
        for &prompt in Prompt::value_variants() {
            let version = instructions.version(prompt);
            Termination::ALL.into_iter().for_each(|reason| metrics.count_run(&version, reason, 0));
        }
        metrics
    }

    /// Creates a model's counters at zero, so that their first rise can alert.
    pub fn expect_model(&self, model: &Model) {
        self.count_spending(model, Usage::default(), 0.0);
        self.count_model_call(model, Status::Ok, 0);
        self.count_model_call(model, Status::Error, 0);
    }

    /// The same for a tool.
    pub fn expect_tool(&self, tool: &str) {
        Status::ALL.into_iter().for_each(|status| self.count_tool_call(Some(tool), status, 0));
        Mark::ALL.into_iter().for_each(|mark| self.count_repeat(Some(tool), mark, 0));
    }

    pub fn model_call(&self, model: &Model, took: Duration, error_type: Option<&str>) {
        self.time_operation("chat", model, took, error_type);
        self.count_model_call(model, error_type.map_or(Status::Ok, |_| Status::Error), 1);
    }

    pub fn spent(&self, model: &Model, usage: Usage, cost: f64) {
        self.count_spending(model, usage, cost);
        for (tokens, mut labels) in self.by_token_type(model, usage) {
            labels.push(KeyValue::new(names::GEN_AI_OPERATION_NAME, "chat"));
            labels.push(KeyValue::new(names::GEN_AI_PROVIDER_NAME, model.provider()));
            self.token_usage.record(tokens, &labels);
        }
    }

    /// `tool` is `None` for a name that the model made up.
    pub fn tool_call(&self, tool: Option<&str>, status: Status, mark: Option<Mark>) {
        self.count_tool_call(tool, status, 1);
        if let Some(mark) = mark {
            self.count_repeat(tool, mark, 1);
        }
    }

    pub fn round_trip(&self, tool: &str, took: Duration, error_type: Option<&str>) {
        let labels = labels(&[
            (names::MCP_METHOD_NAME, Some("tools/call")),
            (names::GEN_AI_OPERATION_NAME, Some("execute_tool")),
            (names::GEN_AI_TOOL_NAME, Some(tool)),
            (names::ERROR_TYPE, error_type),
        ]);
        self.mcp_duration.record(took.as_secs_f64(), &labels);
    }

    pub fn run(&self, model: &Model, report: &Report, took: Duration) {
        let reason = report.termination_reason;
        let error_type = (reason != Termination::Completed).then_some(reason.name());
        self.time_operation("invoke_agent", model, took, error_type);
        self.count_run(&report.prompt_version, reason, 1);
        let labels = labels(&[(names::AGENT_PROMPT_VERSION, Some(&report.prompt_version))]);
        self.run_steps.record(report.steps.into(), &labels);
    }

    fn time_operation(&self, name: &str, model: &Model, took: Duration, error_type: Option<&str>) {
        let labels = labels(&[
            (names::GEN_AI_OPERATION_NAME, Some(name)),
            (names::GEN_AI_PROVIDER_NAME, Some(model.provider())),
            (names::GEN_AI_REQUEST_MODEL, Some(&*model.name)),
            (names::ERROR_TYPE, error_type),
        ]);
        self.operation_duration.record(took.as_secs_f64(), &labels);
    }

    fn spender(&self, model: &Model, token_type: Option<&str>) -> Vec<KeyValue> {
        labels(&[
            (names::GEN_AI_REQUEST_MODEL, Some(&*model.name)),
            (names::AGENT_TEAM, self.team.as_deref()),
            (names::GEN_AI_TOKEN_TYPE, token_type),
        ])
    }

    fn by_token_type(&self, model: &Model, usage: Usage) -> [(u64, Vec<KeyValue>); 2] {
        [(usage.input_tokens, "input"), (usage.output_tokens, "output")]
            .map(|(tokens, kind)| (tokens, self.spender(model, Some(kind))))
    }

    fn count_spending(&self, model: &Model, usage: Usage, cost: f64) {
        let spender = self.spender(model, None);
        if model.is_live() {
            self.cost.add(cost, &spender);
        } else {
            self.cost.add(0.0, &spender);
            self.pretend_cost.add(cost, &spender);
        }
        for (tokens, labels) in self.by_token_type(model, usage) {
            self.tokens.add(tokens, &labels);
        }
    }

    fn count_model_call(&self, model: &Model, status: Status, count: u64) {
        let pairs = [
            (names::GEN_AI_REQUEST_MODEL, Some(&*model.name)),
            (names::STATUS, Some(status.name())),
        ];
        self.model_calls.add(count, &labels(&pairs));
    }

    fn count_tool_call(&self, tool: Option<&str>, status: Status, count: u64) {
        let pairs = [(names::GEN_AI_TOOL_NAME, tool), (names::STATUS, Some(status.name()))];
        self.tool_calls.add(count, &labels(&pairs));
    }

    fn count_repeat(&self, tool: Option<&str>, mark: Mark, count: u64) {
        let pairs = [(names::GEN_AI_TOOL_NAME, tool), (names::BELLJAR_REPEAT, Some(mark.name()))];
        self.repeated_calls.add(count, &labels(&pairs));
    }

    fn count_run(&self, prompt_version: &str, reason: Termination, count: u64) {
        let labels = labels(&[
            (names::AGENT_PROMPT_VERSION, Some(prompt_version)),
            (names::AGENT_TERMINATION_REASON, Some(reason.name())),
        ]);
        self.runs.add(count, &labels);
    }
}
