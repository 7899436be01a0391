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
    pub system: String,
    pub tools: Vec<ToolSpec>,
    pub messages: Vec<Message>,
}

#[derive(Clone, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub schema: Map<String, Value>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    User(Question),
    Assistant(Turn),
    /// One for each call of the turn before, in the same order.
    Results(Vec<ToolResult>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    /// When and where it was asked. In the system prompt, this would spoil the provider's cache.
    pub time: String,
    /// Whether it alone was too long for the model.
    pub overflowed: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Turn {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// The turn in the provider's format, to be sent back as it came. Null if the agent wrote it.
    pub verbatim: Value,
    /// Whose format it is in. Empty if the agent wrote it.
    pub model: String,
    /// The digest of the request that it answered.
    pub follows: String,
    /// Whether what came before it has changed since, which voids signatures over that.
    pub detached: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, so perhaps not JSON.
    pub arguments: String,
}

#[derive(Clone, Serialize, Deserialize)]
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

/// Token counts. Input includes what was read from or written to the provider's cache, and
/// output includes reasoning.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub reasoning_tokens: u64,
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
        self.reasoning_tokens += more.reasoning_tokens;
    }
}

impl Question {
    pub fn now(text: &str) -> Self {
        let now = jiff::ZonedDateTime::now();
        Self {
            text: text.into(),
            time: now.strftime("%Y-%m-%dT%H:%M:%S%:z, time zone %:Q").to_string(),
            overflowed: false,
        }
    }

    pub fn for_model(&self) -> String {
        format!("{}\n\n[Asked at {}]", self.text, self.time)
    }
}

impl ToolResult {
    /// For an API that has no flag for an error.
    pub fn labelled(&self) -> String {
        format!("{}{}", if self.is_error { "Error: " } else { "" }, self.text)
    }
}

impl ToolCall {
    /// Servers that parse the history refuse a request that holds broken arguments.
    pub fn sound_arguments(&self) -> &str {
        let is_object = serde_json::from_str::<Map<_, _>>(&self.arguments).is_ok();
        if is_object { &self.arguments } else { "{}" }
    }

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
    pub fn saying(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn estimated_tokens(&self) -> u64 {
        let calls = self.calls.iter().map(|call| estimate(&[&call.name, &call.arguments]));
        estimate(&[&self.text]) + calls.sum::<u64>()
    }
}

impl Message {
    pub fn estimated_tokens(&self) -> u64 {
        match self {
            Self::User(question) => estimate(&[&question.text]),
            Self::Assistant(turn) => turn.estimated_tokens(),
            Self::Results(results) => results.iter().map(|it| estimate(&[&it.text])).sum(),
        }
    }

    pub fn is_question(&self) -> bool {
        matches!(self, Self::User(_))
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
        let messages = self.messages.iter().map(Message::estimated_tokens);
        estimate(&[&self.system]) + tools.chain(messages).sum::<u64>()
    }

    /// Each call since the latest question, with its result.
    pub fn exchanges(&self) -> Vec<Exchange<'_>> {
        let start = self.messages.iter().rposition(Message::is_question).unwrap_or(0);
        let pairs = self.messages[start..].windows(2).filter_map(|pair| match pair {
            [Message::Assistant(turn), Message::Results(results)] => {
                Some(turn.calls.iter().zip(results))
            }
            _ => None,
        });
        pairs.flatten().collect()
    }
}
