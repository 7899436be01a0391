//! The limits on a run: steps, tokens, loops and which tools it may call.

use anyhow::{Result, ensure};
use belljar_telemetry::repeats::{Looping, Mark};
use belljar_telemetry::{attribute, names};
use wildmatch::WildMatch;

use super::{Agent, Ending, Run, Thread};
use crate::conversation::ToolSpec;
use crate::memory;
use crate::options::RunOptions;
use crate::report::Termination;
use crate::toolbox::{Outcome, Tool};

/// Three identical calls leave room for two retries.
const REFUSED_ROUND: u32 = 4;

/// The tools that `patterns` match. A pattern that matches none is most likely mistyped.
fn allowed(tools: &[Tool], patterns: &[String]) -> Result<Vec<ToolSpec>> {
    let names: Vec<_> = tools.iter().map(|tool| tool.spec.name.as_str()).collect();
    let patterns = patterns.iter().map(|pattern| pattern.trim()).filter(|it| !it.is_empty());
    let patterns: Vec<_> = patterns.map(WildMatch::new).collect();
    ensure!(!patterns.is_empty(), "the allow-list is empty; name a tool");
    for pattern in &patterns {
        let known = names.iter().any(|name| pattern.matches(name));
        ensure!(
            known,
            "`{pattern}` in the allow-list matches no tool; there are: {}",
            names.join(", ")
        );
    }
    let specs = tools.iter().map(|tool| &tool.spec);
    Ok(specs.filter(|spec| patterns.iter().any(|it| it.matches(&spec.name))).cloned().collect())
}

impl Agent {
    /// The tools that a run with these options offers the model.
    pub fn offer(&self, tools: &[Tool], options: &RunOptions) -> Result<Vec<ToolSpec>> {
        let allowed = allowed(tools, &options.allow)?;
        let count = allowed.len() + usize::from(options.sub_agents > 0);
        let limit = self.model_for(options).max_tools().unwrap_or(usize::MAX);
        ensure!(
            count <= limit,
            "there are {count} tools, and this API takes at most {limit}; choose some with --allow"
        );
        Ok(allowed)
    }
}

impl Thread {
    /// The size of the next request.
    pub fn tokens(&self) -> u64 {
        self.conversation.estimated_tokens() + self.underestimate
    }
}

impl Run<'_> {
    /// Lets old results give way until the next request has about `limit` tokens. False if none did.
    pub(super) fn make_room(&self, thread: &mut Thread, limit: u64) -> bool {
        let fixed = thread.tokens() - memory::size(&thread.conversation.messages);
        let made =
            memory::make_room(&mut thread.conversation.messages, limit.saturating_sub(fixed), 1);
        if made {
            memory::mark_detached(&mut thread.conversation);
            self.show(self.report.steps + 1, "old results are dropped, to make room");
        }
        made
    }

    /// Whether there may be another turn.
    pub(super) fn check_limits(&mut self, thread: &Thread) -> Result<(), Ending> {
        let (steps, budget) = (self.options.max_steps.get(), self.options.token_budget.get());
        if self.report.steps >= steps {
            self.trigger("max_steps");
            let why = format!("all {steps} steps are used. To go further, raise --max-steps.");
            return Err(Ending::Stopped(Termination::MaxSteps, why));
        }
        let used = self.report.usage.total();
        let next = thread.tokens();
        if used + next > budget {
            self.trigger("token_budget");
            let why = format!(
                "{used} of {budget} tokens are used, and the next step needs about {next}. \
                 To go further, raise --token-budget."
            );
            return Err(Ending::Stopped(Termination::BudgetExceeded, why));
        }
        Ok(())
    }

    /// The refusal of a call that has come round too often.
    pub(super) fn break_loop(&mut self, looping: Option<Looping>) -> Option<Outcome> {
        let looping =
            looping.filter(|it| self.options.loop_breaker && it.round >= REFUSED_ROUND)?;
        self.trigger("loop_breaker");
        let what = match looping.mark {
            Mark::Cycle => "began a fourth round of the same calls",
            Mark::Repeat | Mark::Retry => "made the same call four times in a row",
        };
        let why = format!("the model {what}. To let it poll, use --loop-breaker off.");
        Some(Outcome { fatal: true, ..Outcome::refused(Termination::LoopDetected.name(), why) })
    }

    /// The refusal of a tool that is not on the allow-list. The run goes on.
    pub(super) fn forbid(&mut self, tool: &str) -> Option<Outcome> {
        if self.allowed.iter().any(|spec| spec.name == tool) {
            return None;
        }
        self.trigger("allow_list");
        let why =
            format!("{tool} is not allowed in this run. Use only the tools that you were given.");
        Some(Outcome::refused("not_allowed", why))
    }

    fn trigger(&mut self, guardrail: &str) {
        let attributes = vec![
            attribute(names::GUARDRAIL_NAME, guardrail),
            attribute(names::GUARDRAIL_TOKENS, self.report.usage.total()),
        ];
        self.root.event(names::event::GUARDRAIL_TRIGGERED, attributes);
        self.report.guardrails.push(guardrail.into());
    }
}
