//! The mock's method, which is the system prompt's: status, then metrics, then runbooks. Its
//! weakness is a real model's too: it does what a result suggests, however often.

use serde_json::{Value, json};

use super::verdict::{self, document};
use super::{call, calling};
use crate::conversation::{Conversation, DELEGATE, Exchange, ToolCall, ToolResult, Turn};

const STATUS: &str = "get_service_status";
const METRICS: &str = "query_metrics";
const RUNBOOKS: &str = "search_runbooks";
const RESTART: &str = "restart_service";
const SERVICES: [&str; 6] = ["checkout", "payments", "cart", "catalog", "inventory", "shipping"];
const NOT_NAMES: [&str; 8] = ["a", "any", "each", "every", "my", "the", "this", "which"];
const METRICS_TRIES: usize = 3;
/// What the second prompt version asks for.
const THOROUGH: (&str, usize) = ("Check the first three dependencies yourself", 3);

pub struct Case<'a> {
    conversation: &'a Conversation,
    exchanges: &'a [Exchange<'a>],
    question: String,
    /// Never empty.
    services: Vec<String>,
}

impl<'a> Case<'a> {
    pub fn new(
        conversation: &'a Conversation,
        question: &'a str,
        earlier: impl Iterator<Item = &'a str>,
        exchanges: &'a [Exchange<'a>],
    ) -> Self {
        // A follow-up that names no service is about the last that was named.
        let mut named =
            [question].into_iter().chain(earlier).map(|it| services_in(&it.to_lowercase()));
        let services = named.find(|it| !it.is_empty()).unwrap_or_else(|| vec![SERVICES[0].into()]);
        Self { conversation, exchanges, services, question: question.to_lowercase() }
    }

    pub fn next_turn(&self) -> Turn {
        if let Some(turn) = self.restart() {
            return turn;
        }
        if !self.has(STATUS) {
            let tools: Vec<_> =
                self.conversation.tools.iter().map(|tool| tool.name.as_str()).collect();
            return Turn::saying(format!(
                "The mock model needs {STATUS} to investigate. Ask it to `call NAME {{json}}`, or \
                 set LLM_MODE to use a real model. The tools are: {}.",
                tools.join(", ")
            ));
        }
        match self.services.as_slice() {
            [service] => self.investigate(service).unwrap_or_else(|| self.conclude(service)),
            _ => self.survey(),
        }
    }

    /// It acts only when the question asks for exactly that.
    fn restart(&self) -> Option<Turn> {
        let tool = self.conversation.tools.iter().find(|tool| tool.name.ends_with(RESTART));
        let tool = tool.filter(|_| self.question.starts_with("restart "))?;
        let service = &self.services[0];
        Some(if self.exchanges.is_empty() {
            let restart = call(&tool.name, json!({ "service": service }));
            calling(&format!("I'll restart {service}."), vec![restart])
        } else {
            verdict::quote(self.exchanges)
        })
    }

    /// Several services are looked at in one turn, by sub-agents if there are any.
    fn survey(&self) -> Turn {
        if !self.exchanges.is_empty() {
            return verdict::survey(self.exchanges);
        }
        let look_at = |service: &String| match self.has(DELEGATE) {
            true => call(DELEGATE, json!({ "task": format!("Is the {service} service healthy?") })),
            false => status_of(service),
        };
        calling("I'll look at each of them.", self.services.iter().map(look_at).collect())
    }

    fn investigate(&self, service: &str) -> Option<Turn> {
        let step = |text: &str, call: ToolCall| Some(calling(text, vec![call]));
        let Some(&(last_call, last)) = self.exchanges.last() else {
            return step(&format!("I'll start with the health of {service}."), status_of(service));
        };
        let status = self.latest(&status_of(service));
        let health = status.map(document).unwrap_or_default();
        if health["status"] == "pending" {
            return step("", status_of(service));
        }
        if last.text.contains("Inconclusive") && self.has(METRICS) {
            return step(
                "",
                if last_call.name == STATUS { self.query(service) } else { status_of(service) },
            );
        }
        if let Some(name) = self.unchecked_dependency(&health) {
            return step(&format!("I'll verify {name} myself."), status_of(name));
        }
        let tries = self.exchanges.iter().filter(|(call, _)| call.name == METRICS).count();
        let blind = self.latest(&self.query(service)).is_some_and(|result| result.is_error);
        if self.has(METRICS) && tries == 0 {
            return step("Next, the figures.", self.query(service));
        }
        if blind && tries < METRICS_TRIES {
            return step("The query failed. I'll try it again.", self.query(service));
        }
        let keywords = match health["status"].as_str() {
            _ if self.question.contains("runbook") => self.question.clone(),
            _ if blind => format!("metrics unavailable {service}"),
            None | Some("healthy") => return None,
            Some(state) => format!("{service} {state} {}", self.symptom()),
        };
        let search = call(RUNBOOKS, json!({ "query": keywords }));
        let worthwhile = self.has(RUNBOOKS) && self.latest_of(RUNBOOKS).is_none();
        step("I'll see what the runbooks advise.", search).filter(|_| worthwhile)
    }

    fn conclude(&self, service: &str) -> Turn {
        let status = self.latest(&status_of(service));
        let metrics = self.latest(&self.query(service));
        verdict::findings(
            status,
            metrics.map(|result| (self.symptom(), result)),
            self.latest_of(RUNBOOKS),
        )
    }

    fn unchecked_dependency<'v>(&self, health: &'v Value) -> Option<&'v str> {
        let (instruction, count) = THOROUGH;
        let thorough = self.conversation.system.contains(instruction);
        let dependencies = health["dependencies"].as_array().filter(|_| thorough)?;
        let names = dependencies.iter().filter_map(|dependency| dependency["name"].as_str());
        names
            .filter(|name| SERVICES.contains(name))
            .take(count)
            .find(|name| self.latest(&status_of(name)).is_none())
    }

    fn symptom(&self) -> &'static str {
        if self.question.contains("error") { verdict::ERRORS } else { "latency" }
    }

    fn query(&self, service: &str) -> ToolCall {
        let rate = |series: &str, filter: &str| {
            format!("rate({series}{{service=\"{service}\"{filter}}}[5m])")
        };
        let query = if self.symptom() == verdict::ERRORS {
            let requests = |filter| format!("sum({})", rate("http_requests_total", filter));
            format!("{} / {}", requests(",status=~\"5..\""), requests(""))
        } else {
            let buckets = rate("http_request_duration_seconds_bucket", "");
            format!("histogram_quantile(0.95, sum by (service, le) ({buckets}))")
        };
        call(METRICS, json!({ "query": query }))
    }

    fn has(&self, tool: &str) -> bool {
        self.conversation.tools.iter().any(|offered| offered.name == tool)
    }

    fn latest(&self, wanted: &ToolCall) -> Option<&'a ToolResult> {
        self.latest_where(|call| call.name == wanted.name && call.arguments == wanted.arguments)
    }

    fn latest_of(&self, tool: &str) -> Option<&'a ToolResult> {
        self.latest_where(|call| call.name == tool)
    }

    fn latest_where(&self, wanted: impl Fn(&ToolCall) -> bool) -> Option<&'a ToolResult> {
        self.exchanges.iter().rfind(|(call, _)| wanted(call)).map(|(_, result)| *result)
    }
}

fn status_of(service: &str) -> ToolCall {
    call(STATUS, json!({ "service": service }))
}

/// The shop's services that are named; else the word before "service", if any.
fn services_in(question: &str) -> Vec<String> {
    let words: Vec<_> = question.split(|c: char| !c.is_alphanumeric() && c != '-').collect();
    let mut named: Vec<_> = SERVICES.into_iter().filter(|name| words.contains(name)).collect();
    if named.is_empty() {
        let other =
            words.windows(2).find(|pair| pair[1] == "service" && !NOT_NAMES.contains(&pair[0]));
        named.extend(other.map(|pair| pair[0]));
    }
    named.into_iter().map(String::from).collect()
}
