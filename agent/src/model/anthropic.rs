//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::api::{Api, Piece, Settings, count, items, of_type, text};
use super::deltas::join;
use crate::conversation::{Conversation, Message, Reply, ToolCall, ToolResult, Turn, Usage};

pub const API_VERSION: &str = "2026-10-21";
/// Where a streamed call's arguments gather, as text.
const PARTIAL: &str = "partial_json";

pub static API: Api = Api {
    provider: "anthropic",
    route: "/messages",
    max_tools: None,
    request,
    absorb,
    is_whole: |document| document["stop_reason"].is_string(),
    reply,
    usage,
};

fn absorb(document: &mut Value, event: Value) -> Piece {
    if event["type"] == "message_start" {
        let message = &event["message"];
        *document =
            json!({ "id": message["id"], "model": message["model"], "content": [], "usage": {} });
    }
    let Some(blocks) = document.get_mut("content").and_then(Value::as_array_mut) else {
        return Piece::Nothing;
    };
    match event["type"].as_str().unwrap_or_default() {
        "content_block_start" => {
            blocks.push(event["content_block"].clone());
            return Piece::Tokens(text(&event["content_block"]["text"]));
        }
        "content_block_delta" => {
            let block = blocks.get_mut(count(&event["index"]) as usize);
            if let (Some(block), Some(mut delta)) = (block, event["delta"].as_object().cloned()) {
                delta.shift_remove("type");
                join(block, delta.into());
            }
            return Piece::Tokens(text(&event["delta"]["text"]));
        }
        "message_delta" => document["stop_reason"] = event["delta"]["stop_reason"].clone(),
        "message_stop" if (API.is_whole)(document) => return Piece::End,
        _ => {}
    }
    // Each count is the total so far.
    let counts = event.get("message").unwrap_or(&event)["usage"].as_object();
    for (key, value) in counts.into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        document["usage"][key] = value.clone();
    }
    Piece::Nothing
}

fn reply(document: &Value) -> Option<Reply> {
    let mut blocks = document["content"].as_array()?.clone();
    let mut calls = Vec::new();
    for block in blocks.iter_mut().filter(|block| block["type"] == "tool_use") {
        let streamed = block.as_object_mut()?.shift_remove(PARTIAL).filter(|it| *it != "");
        let arguments = streamed.as_ref().map_or_else(|| block["input"].to_string(), text);
        let call = ToolCall { id: text(&block["id"]), name: text(&block["name"]), arguments };
        if streamed.is_some() {
            block["input"] = call.parse_arguments().unwrap_or_default().into();
        }
        calls.push(call);
    }
    let said: String = of_type(&document["content"], "text").map(|it| text(&it["text"])).collect();
    Some(Reply {
        id: text(&document["id"]),
        model: text(&document["model"]),
        turn: Turn { calls, verbatim: blocks.into(), ..Turn::saying(said) },
        finish_reason: text(&document["stop_reason"]),
        usage: usage(&document["usage"]),
    })
}

fn usage(usage: &Value) -> Usage {
    let cache_read_tokens = count(&usage["cache_read_input_tokens"]);
    let cache_write_tokens = count(&usage["cache_creation_input_tokens"]);
    Usage {
        // This API's count leaves out the two cached ones.
        input_tokens: count(&usage["input_tokens"]) + cache_read_tokens + cache_write_tokens,
        output_tokens: count(&usage["output_tokens"]),
        cache_read_tokens,
        cache_write_tokens,
        reasoning_tokens: count(&usage["output_tokens_details"]["thinking_tokens"]),
    }
}

fn request(settings: &Settings, conversation: &Conversation) -> Value {
    let newest = conversation.messages.len() - 1;
    let messages = conversation.messages.iter().enumerate().map(|(index, message)| {
        let mut blocks = match message {
            Message::Assistant(turn) => return assistant(turn),
            Message::User(question) => vec![text_block(&question.for_model())],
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
    let mut request = json!({
        "model": settings.model,
        "max_tokens": settings.max_tokens,
        "system": conversation.system,
        "tools": tools.collect::<Value>(),
        "messages": messages.collect::<Value>(),
        "stream": settings.stream,
    });
    if let Some(effort) = &settings.effort {
        request["output_config"] = json!({ "effort": effort });
    }
    request
}

/// Thinking is signed along with all that came before it, and is refused once that has changed.
/// The API also refuses the empty text that it sometimes sends.
fn assistant(turn: &Turn) -> Value {
    let sendable = items(&turn.verbatim).filter(|block| match block["type"].as_str() {
        Some("thinking" | "redacted_thinking") => !turn.detached,
        _ => block["text"] != "",
    });
    let mut blocks: Vec<_> = sendable.cloned().collect();
    if blocks.is_empty() {
        blocks.push(text_block(if turn.text.is_empty() { "…" } else { &turn.text }));
    }
    json!({ "role": "assistant", "content": blocks })
}

fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn result_block(result: &ToolResult) -> Value {
    json!({
        "type": "tool_result",
        "tool_use_id": result.call_id,
        "content": result.text,
        "is_error": result.is_error,
    })
}
