//! What a run did: printed by `ask`, and its `--json`.

use std::fmt;

use belljar_telemetry::terminal::{inert, inert_lines};
use serde::{Deserialize, Serialize};

pub use crate::conversation::Usage;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// The model's answer, or for a stopped run a summary of what it found.
    pub answer: String,
    pub termination_reason: Termination,
    /// Model turns, those of sub-agents included.
    pub steps: u32,
    #[serde(flatten)]
    pub usage: Usage,
    /// What a live model cost. `None` if it has no prices.
    pub cost_usd: Option<f64>,
    /// Whether cached input was charged at the full price, for want of its own.
    pub cost_is_upper_bound: bool,
    /// What the mock's turns would have cost. Nobody pays it.
    pub pretend_cost_usd: Option<f64>,
    /// If the answer is the mock's, a sentence that says so.
    pub mock: Option<String>,
    pub model: String,
    pub prompt_version: String,
    pub trace_id: String,
    pub conversation_id: Option<String>,
    /// Why the mock took over from a live model, if it did.
    pub fallback_to_mock: Option<String>,
    pub failed_model_calls: u32,
    /// The name of each guardrail that triggered.
    pub guardrails: Vec<String>,
    pub tool_calls: Vec<Call>,
    /// The trace as text, if it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waterfall: Option<String>,
    /// Whether the answer was shown as it was written.
    #[serde(skip)]
    pub echoed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Termination {
    Completed,
    MaxSteps,
    LoopDetected,
    BudgetExceeded,
    #[default]
    Error,
}

impl Termination {
    pub const ALL: [Self; 5] =
        [Self::Completed, Self::MaxSteps, Self::LoopDetected, Self::BudgetExceeded, Self::Error];

    pub fn name(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::MaxSteps => "max_steps",
            Self::LoopDetected => "loop_detected",
            Self::BudgetExceeded => "budget_exceeded",
            Self::Error => "error",
        }
    }
}

/// A tool call that the model asked for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub step: u32,
    pub tool: String,
    pub arguments: String,
    pub status: Status,
    pub error_type: Option<String>,
    /// `repeat`, `retry` or `cycle`.
    pub mark: Option<String>,
    pub seconds: f64,
    /// The start of what the model was told.
    pub excerpt: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Error,
    /// By a guardrail; the server never saw it.
    Refused,
}

impl Status {
    pub const ALL: [Self; 3] = [Self::Ok, Self::Error, Self::Refused];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Error => "error",
            Self::Refused => "refused",
        }
    }
}

impl Report {
    /// The totals, and what went wrong with the model or a server, on one line.
    pub fn brief(&self) -> String {
        let fallback =
            self.fallback_to_mock.as_ref().map(|cause| format!("The mock took over: {cause}"));
        let failed = self.termination_reason == Termination::Error;
        let problem = self.answer.lines().next().filter(|_| failed).or(fallback.as_deref());
        problem.map_or_else(|| self.totals(), |it| format!("{}. {}", self.totals(), inert(it)))
    }

    fn totals(&self) -> String {
        let Usage { input_tokens, output_tokens, cache_read_tokens, .. } = self.usage;
        let cached = match cache_read_tokens {
            0 => String::new(),
            tokens => format!(" ({tokens} cached)"),
        };
        let real = match self.cost_usd {
            None => "cost unknown (set LLM_PRICE_INPUT and LLM_PRICE_OUTPUT)".into(),
            Some(cost) if self.cost_is_upper_bound => {
                format!("at most ${cost:.4} (set LLM_PRICE_CACHE_READ)")
            }
            Some(cost) => format!("${cost:.4}"),
        };
        let cost = match self.pretend_cost_usd {
            None => real,
            Some(cost) if self.fallback_to_mock.is_none() => format!("mock (a pretend ${cost:.4})"),
            Some(_) => format!("{real} and then the mock"),
        };
        format!(
            "{}: {} step{}, {input_tokens} tokens in{cached}, {output_tokens} out, {cost}, \
             trace {}",
            self.termination_reason.name(),
            self.steps,
            if self.steps == 1 { "" } else { "s" },
            self.trace_id,
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.echoed {
            writeln!(out, "{}\n", inert_lines(self.answer.trim()))?;
        }
        self.mock.iter().try_for_each(|notice| writeln!(out, "{}", inert(notice)))?;
        writeln!(out, "{}", self.totals())?;
        self.waterfall.iter().try_for_each(|waterfall| write!(out, "\n{waterfall}"))
    }
}
