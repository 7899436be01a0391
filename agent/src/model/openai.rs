//! OpenAI's Chat Completions API, which local servers speak too.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Endpoint, Failure, Model};
use crate::conversation::{Conversation, Message, Reply, ToolCall, Turn, Usage};

#[derive(Deserialize)]
struct Response {
    id: Option<String>,
    model: Option<String>,
    choices: Vec<Choice>,
    usage: Option<Tokens>,
}

#[derive(Deserialize)]
struct Choice {
    message: Said,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Said {
    content: Option<String>,
    refusal: Option<String>,
    tool_calls: Option<Vec<Call>>,
    /// How a single call was made before `tool_calls`.
    function_call: Option<Function>,
}

#[derive(Deserialize)]
struct Call {
    id: Option<String>,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    /// JSON in a string; some local servers send the object itself.
    #[serde(default)]
    arguments: Value,
}

#[derive(Default, Deserialize)]
struct Tokens {
    /// Includes the cached counts.
    prompt_tokens: Option<u32>,
    completion_tokens: Option<u32>,
    prompt_tokens_details: Option<Cached>,
}

#[derive(Default, Deserialize)]
struct Cached {
    cached_tokens: Option<u32>,
    cache_write_tokens: Option<u32>,
}

pub async fn chat(
    endpoint: &Endpoint,
    model: &Model,
    conversation: &Conversation,
) -> Result<Reply, Failure> {
    let request = request(model, conversation);
    let response: Response =
        endpoint.post(&request, |body, _| body["error"]["code"] == "insufficient_quota").await?;
    let choice = response.choices.into_iter().next();
    let choice = choice.ok_or_else(|| endpoint.misunderstood("it has no choices"))?;
    let refused = choice.message.refusal.as_ref().is_some_and(|text| !text.is_empty());
    let tokens = response.usage.unwrap_or_default();
    let cached = tokens.prompt_tokens_details.unwrap_or_default();
    let count = |tokens: Option<u32>| u64::from(tokens.unwrap_or(0));
    Ok(Reply {
        id: response.id.unwrap_or_default(),
        model: response.model.unwrap_or_default(),
        turn: turn(choice.message),
        finish_reason: if refused {
            "refusal".into()
        } else {
            choice.finish_reason.unwrap_or_default()
        },
        usage: Usage {
            input_tokens: count(tokens.prompt_tokens),
            output_tokens: count(tokens.completion_tokens),
            cache_read_tokens: count(cached.cached_tokens),
            cache_write_tokens: count(cached.cache_write_tokens),
        },
    })
}

fn turn(said: Said) -> Turn {
    let single = said.function_call.map(|function| Call { id: None, function });
    let calls = said.tool_calls.into_iter().flatten().chain(single).map(|call| ToolCall {
        id: call.id.unwrap_or_default(),
        name: call.function.name,
        arguments: match call.function.arguments {
            Value::String(text) => text,
            other => other.to_string(),
        },
    });
    let text = said.content.or(said.refusal).unwrap_or_default();
    Turn { text, calls: calls.collect(), ..Turn::default() }
}

fn request(model: &Model, conversation: &Conversation) -> Value {
    let mut messages = vec![json!({ "role": "system", "content": conversation.system })];
    for message in &conversation.messages {
        match message {
            Message::User(text) => messages.push(json!({ "role": "user", "content": text })),
            Message::Assistant(turn) => messages.push(assistant(turn)),
            Message::Results(results) => messages.extend(results.iter().map(|result| {
                // This API has no flag for an error.
                let label = if result.is_error { "Error: " } else { "" };
                let content = format!("{label}{}", result.text);
                json!({ "role": "tool", "tool_call_id": result.call_id, "content": content })
            })),
        }
    }
    let tools = conversation.tools.iter().map(|tool| {
        let function = json!({
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.schema,
        });
        json!({ "type": "function", "function": function })
    });
    json!({
        "model": model.name,
        "max_completion_tokens": model.max_tokens,
        "messages": messages,
        "tools": tools.collect::<Value>(),
    })
}

fn assistant(turn: &Turn) -> Value {
    let calls = turn.calls.iter().map(|call| {
        // Servers that parse the history refuse a request that holds broken arguments.
        let arguments = Value::from(call.parse_arguments().unwrap_or_default()).to_string();
        let function = json!({ "name": call.name, "arguments": arguments });
        json!({ "id": call.id, "type": "function", "function": function })
    });
    let mut message = json!({ "role": "assistant", "content": turn.text });
    if !turn.calls.is_empty() {
        message["tool_calls"] = calls.collect();
    }
    message
}
