//! What the agent and a model say to each other, in no provider's format.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const BYTES_PER_TOKEN: usize = 4;
/// The role markers around a message, call or result.
const FRAMING_TOKENS: u64 = 3;

/// The agent's own tool, which hands a `task` to a sub-agent.
pub const DELEGATE: &str = "delegate";

pub type Exchange<'a> = (&'a ToolCall, &'a ToolResult);

/// Everything that a model is sent.
pub struct Conversation {
    pub system: &'static str,
    pub tools: Vec<ToolSpec>,
    pub messages: Vec<Message>,
}

#[derive(Clone)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub schema: Map<String, Value>,
}

pub enum Message {
    User(String),
    Assistant(Turn),
    /// One for each call of the turn before, in the same order.
    Results(Vec<ToolResult>),
}

#[derive(Default)]
pub struct Turn {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// The provider's own blocks, where it wants them sent back unchanged.
    pub verbatim: Value,
}

#[derive(Clone)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, so perhaps not JSON.
    pub arguments: String,
}

pub struct ToolResult {
    pub call_id: String,
    pub text: String,
    pub is_error: bool,
}

pub struct Reply {
    pub id: String,
    pub model: String,
    pub turn: Turn,
    /// In the provider's words.
    pub finish_reason: String,
    pub usage: Usage,
}

/// Token counts. Input includes what was read from or written to the provider's cache.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
}

impl Usage {
    pub fn total(&self) -> u64 {
        self.input_tokens + self.output_tokens
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens += more.input_tokens;
        self.output_tokens += more.output_tokens;
        self.cache_read_tokens += more.cache_read_tokens;
        self.cache_write_tokens += more.cache_write_tokens;
    }
}

impl ToolCall {
    /// The arguments, or what to tell the model about them.
    pub fn parse_arguments(&self) -> Result<Map<String, Value>, String> {
        if self.arguments.trim().is_empty() {
            return Ok(Map::new());
        }
        serde_json::from_str::<Option<_>>(&self.arguments)
            .map(Option::unwrap_or_default)
            .map_err(|error| format!("The arguments must be one JSON object: {error}."))
    }
}

fn estimate(parts: &[&str]) -> u64 {
    let bytes: usize = parts.iter().map(|part| part.len()).sum();
    FRAMING_TOKENS + bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

impl Turn {
    pub fn estimated_tokens(&self) -> u64 {
        let calls = self.calls.iter().map(|call| estimate(&[&call.name, &call.arguments]));
        estimate(&[&self.text]) + calls.sum::<u64>()
    }
}

impl Conversation {
    /// What the mock bills, and what the budget plans with.
    pub fn estimated_tokens(&self) -> u64 {
        let tools = self.tools.iter().map(|tool| {
            estimate(&[
                &tool.name,
                &tool.description,
                &Value::from(tool.schema.clone()).to_string(),
            ])
        });
        let messages = self.messages.iter().map(|message| match message {
            Message::User(text) => estimate(&[text]),
            Message::Assistant(turn) => turn.estimated_tokens(),
            Message::Results(results) => results.iter().map(|it| estimate(&[&it.text])).sum(),
        });
        estimate(&[self.system]) + tools.chain(messages).sum::<u64>()
    }

    /// Each call so far, with its result.
    pub fn exchanges(&self) -> Vec<Exchange<'_>> {
        let pairs = self.messages.windows(2).filter_map(|pair| match pair {
            [Message::Assistant(turn), Message::Results(results)] => {
                Some(turn.calls.iter().zip(results))
            }
            _ => None,
        });
        pairs.flatten().collect()
    }
}
