//! The host's metrics.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use belljar_telemetry::DURATION_BUCKETS;
use belljar_telemetry::names::{self, metric};
use belljar_telemetry::repeats::Mark;
use opentelemetry::KeyValue;
use opentelemetry::metrics::{BoundCounter, BoundHistogram, Counter, Gauge, Histogram, Meter};
use parking_lot::Mutex;

use super::{Capability, Decision, ErrorType, Limit};

pub const OK: &str = "ok";
pub const TOOLS_CALL: &str = "tools/call";

/// Tools whose rarer counters start at zero. With all 10,000, these would fill a metric's series.
const SEEDED_TOOLS: usize = 1000;

pub struct Meters {
    duration: Histogram<f64>,
    calls: Counter<u64>,
    denials: Counter<u64>,
    limit_hits: Counter<u64>,
    repeats: Counter<u64>,
    approvals: Counter<u64>,
    memory: Histogram<u64>,
    queue: Histogram<f64>,
    loads: Counter<u64>,
    failing: Gauge<u64>,
    settings_failing: Gauge<u64>,
    auth_failures: Counter<u64>,
    seeded: Mutex<HashSet<Arc<str>>>,
}

impl Meters {
    pub fn new(meter: &Meter, memory_in_use: impl Fn() -> u64 + Send + Sync + 'static) -> Self {
        let counter = |name, about| meter.u64_counter(name).with_description(about).build();
        let seconds = |name, about| {
            let histogram = meter.f64_histogram(name).with_description(about).with_unit("s");
            histogram.with_boundaries(DURATION_BUCKETS.into()).build()
        };
        meter
            .u64_observable_gauge(metric::BELLJAR_MEMORY_USAGE)
            .with_description("Memory that tools hold now")
            .with_unit("By")
            .with_callback(move |gauge| gauge.observe(memory_in_use(), &[]))
            .build();
        Self {
            seeded: Mutex::default(),
            duration: seconds(metric::MCP_SERVER_OPERATION_DURATION, "Time to answer a request"),
            calls: counter(metric::BELLJAR_TOOL_CALLS, "Tool calls, by outcome"),
            denials: counter(metric::BELLJAR_TOOL_DENIALS, "What the sandbox refused"),
            limit_hits: counter(metric::BELLJAR_TOOL_LIMIT_HITS, "Calls that reached a limit"),
            approvals: counter(metric::BELLJAR_TOOL_APPROVALS, "Held writes, by decision"),
            repeats: counter(metric::BELLJAR_TOOL_REPEATS, "Calls that were part of a loop"),
            memory: meter
                .u64_histogram(metric::BELLJAR_TOOL_MEMORY_PEAK)
                .with_description("The most memory that a call held")
                .with_unit("By")
                .with_boundaries((20..=32).map(|power| 2f64.powi(power)).collect())
                .build(),
            queue: seconds(metric::BELLJAR_TOOL_QUEUE_DURATION, "Time that a call waited its turn"),
            settings_failing: meter
                .u64_gauge(metric::BELLJAR_SETTINGS_FAILING)
                .with_description("1 while the settings file has an error")
                .build(),
            auth_failures: counter(
                metric::BELLJAR_AUTH_FAILURES,
                "Requests refused for their token",
            ),
            loads: counter(metric::BELLJAR_COMPONENT_LOADS, "Component loads, by outcome"),
            failing: meter
                .u64_gauge(metric::BELLJAR_COMPONENT_FAILING)
                .with_description("Components that have a load error now")
                .build(),
        }
    }

    /// A request that reached no tool. `prompt` is the catalog's name, never a client's.
    pub fn request(
        &self,
        method: &'static str,
        prompt: Option<&str>,
        error: Option<&str>,
        code: Option<i32>,
        took: Duration,
    ) {
        let mut labels = vec![KeyValue::new(names::MCP_METHOD_NAME, method)];
        labels.extend(prompt.map(|name| KeyValue::new(names::GEN_AI_PROMPT_NAME, name.to_owned())));
        labels.extend(code.map(status_code));
        labels.extend(error.map(|error| KeyValue::new(names::ERROR_TYPE, error.to_owned())));
        self.duration.record(took.as_secs_f64(), &labels);
    }

    pub fn load(&self, component: &str, succeeded: bool) {
        for (outcome, happened) in [(OK, succeeded), ("failed", !succeeded)] {
            let component = KeyValue::new(names::BELLJAR_COMPONENT, component.to_owned());
            let outcome = KeyValue::new(names::BELLJAR_OUTCOME, outcome);
            self.loads.add(happened.into(), &[component, outcome]);
        }
    }

    pub fn auth_failures(&self, count: u64) {
        self.auth_failures.add(count, &[]);
    }

    pub fn failing(&self, components: usize, settings: bool) {
        self.settings_failing.record(settings.into(), &[]);
        self.failing.record(components as u64, &[]);
    }
}

fn status_code(code: i32) -> KeyValue {
    KeyValue::new(names::RPC_RESPONSE_STATUS_CODE, code.to_string())
}

/// One tool's series. What every call records is bound once, here.
pub struct ToolMeters {
    all: Arc<Meters>,
    tool: KeyValue,
    succeeded: BoundCounter<u64>,
    duration: BoundHistogram<f64>,
    memory: BoundHistogram<u64>,
    queue: BoundHistogram<f64>,
}

impl ToolMeters {
    /// Creates the counters at zero, so that their first event is an increase.
    pub fn new(all: &Arc<Meters>, tool: &str) -> Self {
        let name = Arc::<str>::from(tool);
        let tool = KeyValue::new(names::GEN_AI_TOOL_NAME, name.clone());
        let with = |key, value| [tool.clone(), KeyValue::new(key, value)];
        let meters = Self {
            succeeded: all.calls.bind(&with(names::BELLJAR_OUTCOME, OK)),
            duration: all.duration.bind(&with(names::MCP_METHOD_NAME, TOOLS_CALL)),
            memory: all.memory.bind(std::slice::from_ref(&tool)),
            queue: all.queue.bind(std::slice::from_ref(&tool)),
            all: all.clone(),
            tool,
        };
        meters.succeeded.add(0);
        let mut seeded = all.seeded.lock();
        if seeded.len() == SEEDED_TOOLS || !seeded.insert(name) {
            return meters;
        }
        ErrorType::ALL.iter().for_each(|error| meters.failures(*error, 0));
        Capability::ALL.iter().for_each(|capability| meters.denials(*capability, 0));
        Limit::ALL.iter().for_each(|limit| meters.limit_hits(*limit, 0));
        Decision::ALL.iter().for_each(|decision| meters.approvals(*decision, 0));
        Mark::ALL.iter().for_each(|mark| meters.repeats(*mark, 0));
        meters
    }

    pub fn call(&self, error: Option<ErrorType>, code: Option<i32>, took: Duration) {
        let Some(error) = error else {
            self.succeeded.add(1);
            return self.duration.record(took.as_secs_f64());
        };
        self.failures(error, 1);
        let mut labels = vec![
            self.tool.clone(),
            KeyValue::new(names::MCP_METHOD_NAME, TOOLS_CALL),
            KeyValue::new(names::ERROR_TYPE, error.name()),
        ];
        labels.extend(code.map(status_code));
        self.all.duration.record(took.as_secs_f64(), &labels);
    }

    pub fn usage(&self, queued: Duration, peak_memory: u64) {
        self.queue.record(queued.as_secs_f64());
        self.memory.record(peak_memory);
    }

    pub fn denials(&self, capability: Capability, count: u64) {
        self.add(&self.all.denials, names::BELLJAR_CAPABILITY, capability.name(), count);
    }

    pub fn limit_hits(&self, limit: Limit, count: u64) {
        self.add(&self.all.limit_hits, names::BELLJAR_LIMIT, limit.name(), count);
    }

    pub fn approvals(&self, decision: Decision, count: u64) {
        self.add(&self.all.approvals, names::BELLJAR_DECISION, decision.name(), count);
    }

    pub fn repeats(&self, mark: Mark, count: u64) {
        self.add(&self.all.repeats, names::BELLJAR_REPEAT, mark.name(), count);
    }

    fn failures(&self, error: ErrorType, count: u64) {
        self.add(&self.all.calls, names::BELLJAR_OUTCOME, error.name(), count);
    }

    fn add(&self, counter: &Counter<u64>, key: &'static str, value: &'static str, count: u64) {
        counter.add(count, &[self.tool.clone(), KeyValue::new(key, value)]);
    }
}
