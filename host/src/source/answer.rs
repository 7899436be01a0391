//! What a source's work comes to.

use rmcp::model::{CallToolResult, ContentBlock, GetPromptResult, ResourceContents};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::sandbox::{Question, Stop};

pub enum Answer {
    /// One that says `isError` counts as the tool's error.
    Tool(CallToolResult),
    Prompt(GetPromptResult),
    Resource(Vec<ResourceContents>),
    Completions(Vec<String>),
}

/// Every way for an invocation to end without an answer.
pub enum Fault {
    /// `kind` is exported, so it must be a name and never a message.
    Failed {
        kind: Option<String>,
        message: String,
    },
    InvalidArguments(String),
    NotFound,
    /// Not worth parsing.
    TooLarge,
    /// It is to be run again, with the answers.
    InputRequired(Questions),
    Stopped(Stop),
}

pub struct Questions {
    pub questions: Vec<Question>,
    pub state: Option<String>,
    /// Bytes.
    pub size: usize,
}

impl Answer {
    /// About how many bytes it takes to send, as the `output` limit sees it. Structured content
    /// that is only repeated as text counts once.
    pub fn size(&self) -> usize {
        match self {
            Self::Tool(result) => {
                let blocks: usize = result.content.iter().map(block_size).sum();
                blocks.max(result.structured_content.as_ref().map_or(0, json_size))
            }
            Self::Prompt(result) => result.messages.iter().map(|it| block_size(&it.content)).sum(),
            Self::Resource(contents) => contents.iter().map(serialized_size).sum(),
            Self::Completions(values) => values.iter().map(String::len).sum(),
        }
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
    use serde_json::json;

    use super::*;

    #[test]
    fn the_size_is_that_of_compact_json() {
        let value = json!({"a": [0, 10, -3, 1.5, null, true, false, [], {}], "é": {"b": "text"}});
        assert_eq!(json_size(&value), value.to_string().len());
    }
}
