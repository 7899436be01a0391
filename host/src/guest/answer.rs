//! What a guest's work comes to.

use rmcp::model::{CallToolResult, ContentBlock, InputRequest, PromptMessage, ResourceContents};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::sandbox::Ask;
use crate::sandbox::bindings::types;

const MAX_QUESTION_BYTES: usize = 1 << 20;
const MAX_KIND_CHARS: usize = 64;

/// A result, as the `output` limit sees it.
pub trait Answer: Serialize + Send + 'static {
    /// About how many bytes it takes to send.
    fn size(&self) -> usize;
}

/// Every way for a guest to return without a result.
pub enum Refusal {
    Failed {
        kind: Option<String>,
        message: String,
    },
    InvalidArguments(String),
    NotFound,
    /// Not worth parsing.
    TooLarge,
    InputRequired(Questions),
}

pub struct Questions {
    pub questions: Vec<Question>,
    pub state: Option<String>,
    /// Bytes.
    pub size: usize,
}

pub struct Question {
    pub key: String,
    pub kind: Ask,
    pub request: InputRequest,
}

impl Refusal {
    /// The guest broke its own contract.
    pub(super) fn broken(message: String) -> Self {
        Self::Failed { kind: None, message }
    }
}

impl From<types::Error> for Refusal {
    fn from(error: types::Error) -> Self {
        match error {
            types::Error::Failed(types::Failure { kind, message }) => {
                Self::Failed { kind: kind.filter(|kind| is_name(kind)), message }
            }
            types::Error::InvalidArguments(message) => Self::InvalidArguments(message),
            types::Error::NotFound => Self::NotFound,
            types::Error::InputRequired(types::InputRequired { requests, state }) => {
                let sizes = requests.iter().map(|it| it.key.len() + it.params.len());
                let size = sizes.chain(state.as_ref().map(String::len)).sum();
                if size > MAX_QUESTION_BYTES {
                    return Self::TooLarge;
                }
                match requests.into_iter().map(question).collect() {
                    Ok(questions) => Self::InputRequired(Questions { questions, state, size }),
                    Err(error) => {
                        Self::broken(format!("The tool asked a malformed question: {error}"))
                    }
                }
            }
        }
    }
}

/// A kind is exported, so it must not be able to carry error text.
fn is_name(kind: &str) -> bool {
    (1..=MAX_KIND_CHARS).contains(&kind.len())
        && kind.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}

fn question(asked: types::InputRequest) -> serde_json::Result<Question> {
    let kind = Ask::from(asked.kind);
    let method = match kind {
        Ask::Elicitation => "elicitation/create",
        Ask::Sampling => "sampling/createMessage",
        Ask::Roots => "roots/list",
    };
    let params: Value = serde_json::from_str(&asked.params)?;
    let request = serde_json::from_value(json!({"method": method, "params": params}))?;
    Ok(Question { key: asked.key, kind, request })
}

impl Answer for CallToolResult {
    /// Structured content that is only repeated as text counts once.
    fn size(&self) -> usize {
        let blocks: usize = self.content.iter().map(block_size).sum();
        blocks.max(self.structured_content.as_ref().map_or(0, json_size))
    }
}

impl Answer for Vec<PromptMessage> {
    fn size(&self) -> usize {
        self.iter().map(|message| block_size(&message.content)).sum()
    }
}

impl Answer for Vec<ResourceContents> {
    fn size(&self) -> usize {
        self.iter().map(serialized_size).sum()
    }
}

impl Answer for Vec<String> {
    fn size(&self) -> usize {
        self.iter().map(String::len).sum()
    }
}

/// An empty block still costs something, so that their number is bounded too.
fn block_size(block: &ContentBlock) -> usize {
    match block {
        ContentBlock::Text(block) => block.text.len().max(1),
        ContentBlock::Image(block) => block.data.len() + block.mime_type.len() + 1,
        ContentBlock::Audio(block) => block.data.len() + block.mime_type.len() + 1,
        other => serialized_size(other),
    }
}

fn serialized_size(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |bytes| bytes.len())
}

/// Its length as compact JSON, not counting escapes.
pub fn object_size(object: &Map<String, Value>) -> usize {
    let members = object.iter().map(|(key, value)| key.len() + 4 + json_size(value));
    1 + members.sum::<usize>().max(1)
}

fn json_size(value: &Value) -> usize {
    match value {
        Value::Null | Value::Bool(true) => 4,
        Value::Bool(false) => 5,
        Value::Number(number) => match number.as_u64() {
            Some(whole) => whole.checked_ilog10().unwrap_or(0) as usize + 1,
            None => number.to_string().len(),
        },
        Value::String(text) => text.len() + 2,
        Value::Array(items) => 1 + items.iter().map(|it| json_size(it) + 1).sum::<usize>().max(1),
        Value::Object(object) => object_size(object),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_is_that_of_compact_json() {
        let value = json!({"a": [0, 10, -3, 1.5, null, true, false, [], {}], "é": {"b": "text"}});
        assert_eq!(json_size(&value), value.to_string().len());
    }
}
