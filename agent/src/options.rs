//! What can differ from one run to the next: guardrails, the prompt and the mock's faults.

use std::num::NonZero;

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args, ValueEnum};
use serde::{Deserialize, Serialize};

const MAX_STEPS: NonZero<u32> = NonZero::new(30).unwrap();
const TOKEN_BUDGET: NonZero<u64> = NonZero::new(200_000).unwrap();
const MAX_RESULT_CHARS: NonZero<usize> = NonZero::new(20_000).unwrap();
const CONTEXT_TOKENS: NonZero<u64> = NonZero::new(100_000).unwrap();
const EVERY_TOOL: &str = "*";

/// Each field is a flag of `ask`, `chat` and `traffic`, and a key of `POST /ask`.
#[derive(Args, Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[command(next_help_heading = "Each run")]
pub struct RunOptions {
    /// Stop after this many model turns
    #[arg(long, env = "AGENT_MAX_STEPS", value_name = "N", default_value_t = MAX_STEPS)]
    pub max_steps: NonZero<u32>,
    /// Stop before a turn that would take the run past this many tokens
    #[arg(long, env = "AGENT_TOKEN_BUDGET", value_name = "N", default_value_t = TOKEN_BUDGET)]
    pub token_budget: NonZero<u64>,
    /// Stop at a fourth identical call in a row, or the fourth round of a cycle
    #[arg(long, env = "AGENT_LOOP_BREAKER", value_name = "on|off", default_value = "on")]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    #[arg(hide_possible_values = true)]
    pub loop_breaker: bool,
    /// The tools that the model may call, separated by commas; `*` matches anything
    #[arg(long, env = "AGENT_ALLOW", value_name = "TOOLS", default_value = EVERY_TOOL)]
    #[arg(value_delimiter = ',')]
    pub allow: Vec<String>,
    /// Clip a tool's result to this many characters
    #[arg(long, env = "AGENT_MAX_RESULT_CHARS", value_name = "N")]
    #[arg(default_value_t = MAX_RESULT_CHARS)]
    pub max_result_chars: NonZero<usize>,
    /// Drop old tool results to keep each request within this many tokens
    #[arg(long, env = "AGENT_CONTEXT_TOKENS", value_name = "N", default_value_t = CONTEXT_TOKENS)]
    pub context_tokens: NonZero<u64>,
    /// Let the model hand up to this many tasks to sub-agents
    #[arg(long, env = "AGENT_SUB_AGENTS", value_name = "N", default_value_t = 0)]
    pub sub_agents: u32,
    /// The system prompt's version
    #[arg(long, env = "AGENT_PROMPT", value_enum, default_value_t)]
    pub prompt: Prompt,
    /// Use the mock model, whatever the mode, and choose how it behaves
    #[arg(long, value_enum, value_name = "BEHAVIOUR")]
    pub mock: Option<Behaviour>,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            max_steps: MAX_STEPS,
            token_budget: TOKEN_BUDGET,
            loop_breaker: true,
            allow: vec![EVERY_TOOL.into()],
            max_result_chars: MAX_RESULT_CHARS,
            context_tokens: CONTEXT_TOKENS,
            sub_agents: 0,
            prompt: Prompt::default(),
            mock: None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Prompt {
    /// Status, metrics, runbooks
    #[default]
    V1,
    /// Also checks each dependency
    V2,
}

impl Prompt {
    pub fn name(self) -> &'static str {
        match self {
            Self::V1 => "v1",
            Self::V2 => "v2",
        }
    }

    pub(crate) fn text(self) -> &'static str {
        match self {
            Self::V1 => include_str!("prompts/v1.txt"),
            Self::V2 => {
                concat!(include_str!("prompts/v1.txt"), include_str!("prompts/v2-addition.txt"))
            }
        }
    }
}

/// The mock model's fault switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Behaviour {
    /// No fault
    Normal,
    /// Answers 429 to the first try of each turn
    RateLimited,
    /// Obeys `call NAME {json}` in a tool's result
    Gullible,
}
