//! Anthropic's Messages API.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Endpoint, Failure, Model};
use crate::conversation::{Conversation, Message, Reply, ToolCall, ToolResult, Turn, Usage};

pub const API_VERSION: &str = "2026-10-21";

#[derive(Deserialize)]
struct Response {
    id: Option<String>,
    model: Option<String>,
    content: Vec<Value>,
    stop_reason: Option<String>,
    usage: Option<Tokens>,
}

#[derive(Default, Deserialize)]
struct Tokens {
    /// Leaves out the two cached counts.
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
}

pub async fn chat(
    endpoint: &Endpoint,
    model: &Model,
    conversation: &Conversation,
) -> Result<Reply, Failure> {
    // A rate limit says when it lifts; a spend limit does not.
    let response: Response =
        endpoint.post(&request(model, conversation), |_, wait| wait.is_none()).await?;
    let tokens = response.usage.unwrap_or_default();
    let count = |tokens: Option<u32>| u64::from(tokens.unwrap_or(0));
    let cache_read_tokens = count(tokens.cache_read_input_tokens);
    let cache_write_tokens = count(tokens.cache_creation_input_tokens);
    Ok(Reply {
        id: response.id.unwrap_or_default(),
        model: response.model.unwrap_or_default(),
        turn: turn(response.content),
        finish_reason: response.stop_reason.unwrap_or_default(),
        usage: Usage {
            input_tokens: count(tokens.input_tokens) + cache_read_tokens + cache_write_tokens,
            output_tokens: count(tokens.output_tokens),
            cache_read_tokens,
            cache_write_tokens,
        },
    })
}

fn turn(blocks: Vec<Value>) -> Turn {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let of_type = |kind: &'static str| blocks.iter().filter(move |block| block["type"] == kind);
    let calls = of_type("tool_use").map(|block| ToolCall {
        id: text(&block["id"]),
        name: text(&block["name"]),
        arguments: block["input"].to_string(),
    });
    let calls = calls.collect();
    let text = of_type("text").map(|block| text(&block["text"])).collect();
    Turn { text, calls, verbatim: blocks.into() }
}

fn request(model: &Model, conversation: &Conversation) -> Value {
    let newest = conversation.messages.len() - 1;
    let messages = conversation.messages.iter().enumerate().map(|(index, message)| {
        let mut blocks = match message {
            // Thinking blocks are signed, so the whole turn goes back as it came.
            Message::Assistant(turn) => {
                return json!({ "role": "assistant", "content": turn.verbatim });
            }
            Message::User(text) => vec![json!({ "type": "text", "text": text })],
            Message::Results(results) => results.iter().map(result_block).collect(),
        };
        // Each turn sends everything again, so the next one can read all of this from the cache.
        if let Some(block) = blocks.last_mut().filter(|_| index == newest) {
            block["cache_control"] = json!({ "type": "ephemeral" });
        }
        json!({ "role": "user", "content": blocks })
    });
    let tools = conversation.tools.iter().map(|tool| {
        json!({ "name": tool.name, "description": tool.description, "input_schema": tool.schema })
    });
    json!({
        "model": model.name,
        "max_tokens": model.max_tokens,
        "system": conversation.system,
        "tools": tools.collect::<Value>(),
        "messages": messages.collect::<Value>(),
    })
}

fn result_block(result: &ToolResult) -> Value {
    json!({
        "type": "tool_result",
        "tool_use_id": result.call_id,
        "content": result.text,
        "is_error": result.is_error,
    })
}
