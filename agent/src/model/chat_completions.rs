//! OpenAI's Chat Completions API, which other providers and local servers speak too.

use std::sync::atomic::Ordering;

use serde_json::{Value, json};

use super::api::{Api, Piece, Settings, arguments, count, items, of_type, text};
use super::deltas::{is_blank, join};
use crate::conversation::{Conversation, Message, Reply, ToolCall, Turn, Usage};

pub const MAX_TOOLS: usize = 128;

pub static API: Api = Api {
    provider: "openai",
    route: "/chat/completions",
    max_tools: Some(MAX_TOOLS),
    request,
    absorb,
    is_whole: |document| !is_blank(&document["choices"][0]["finish_reason"]),
    reply,
    usage,
};

fn absorb(document: &mut Value, event: Value) -> Piece {
    if document.is_null() {
        *document = json!({ "choices": [{ "message": {} }] });
    }
    // Usage comes last, after the reason, and counts the whole reply.
    for key in ["id", "model", "usage"].into_iter().filter(|key| !is_blank(&event[key])) {
        document[key] = event[key].clone();
    }
    let (choice, more) = (&mut document["choices"][0], &event["choices"][0]);
    if !is_blank(&more["finish_reason"]) {
        choice["finish_reason"] = more["finish_reason"].clone();
    }
    let Some(delta) = more["delta"].as_object() else { return Piece::Nothing };
    join(&mut choice["message"], delta.clone().into());
    if delta.iter().all(|(key, value)| key == "role" || is_blank(value)) {
        return Piece::Nothing;
    }
    Piece::Tokens(content(&more["delta"]))
}

fn content(message: &Value) -> String {
    let parts = of_type(&message["content"], "text").map(|part| &part["text"]);
    parts.chain([&message["content"], &message["refusal"]]).map(text).collect()
}

fn reply(document: &Value) -> Option<Reply> {
    let choice = &document["choices"][0];
    let message = Some(&choice["message"]).filter(|it| it.is_object())?;
    // `function_call` is how a single call was made before `tool_calls`.
    let single = message.get("function_call").filter(|it| it.is_object());
    let calls = items(&message["tool_calls"]).map(|call| (text(&call["id"]), &call["function"]));
    let calls = calls.chain(single.map(|it| (String::new(), it))).map(|(id, function)| ToolCall {
        id,
        name: text(&function["name"]),
        arguments: arguments(&function["arguments"]),
    });
    let refused = !is_blank(&message["refusal"]);
    Some(Reply {
        id: text(&document["id"]),
        model: text(&document["model"]),
        turn: Turn {
            calls: calls.collect(),
            verbatim: message.clone(),
            ..Turn::saying(content(message))
        },
        finish_reason: if refused { "refusal".into() } else { text(&choice["finish_reason"]) },
        usage: usage(&document["usage"]),
    })
}

fn usage(usage: &Value) -> Usage {
    let (input_tokens, written) =
        (count(&usage["prompt_tokens"]), count(&usage["completion_tokens"]));
    // Gemini and xAI bill thinking as output, but count it only in the total.
    let uncounted = count(&usage["total_tokens"]).saturating_sub(input_tokens + written);
    let details = &usage["prompt_tokens_details"];
    let cached =
        [&details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]];
    Usage {
        input_tokens,
        output_tokens: written + uncounted,
        cache_read_tokens: cached.into_iter().map(count).max().unwrap_or(0),
        cache_write_tokens: count(&details["cache_write_tokens"]),
        reasoning_tokens: count(&usage["completion_tokens_details"]["reasoning_tokens"])
            .max(uncounted),
    }
}

fn request(settings: &Settings, conversation: &Conversation) -> Value {
    let mut messages = vec![json!({ "role": "system", "content": conversation.system })];
    for message in &conversation.messages {
        match message {
            Message::User(question) => {
                messages.push(json!({ "role": "user", "content": question.for_model() }));
            }
            Message::Assistant(turn) => messages.push(assistant(turn)),
            Message::Results(results) => messages.extend(results.iter().map(|result| {
                let content = result.labelled();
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
    let renamed = settings.refuses_max_tokens.load(Ordering::Relaxed);
    let limit = if renamed { "max_completion_tokens" } else { "max_tokens" };
    let mut request = json!({
        "model": settings.model,
        limit: settings.max_tokens,
        "messages": messages,
        "tools": tools.collect::<Value>(),
    });
    if let Some(effort) = &settings.effort {
        request["reasoning_effort"] = json!(effort);
    }
    if settings.stream {
        request["stream"] = json!(true);
        request["stream_options"] = json!({ "include_usage": true });
    }
    request
}

/// The turn as it came, with its signatures and reasoning, mended where it was sparse or broken.
fn assistant(turn: &Turn) -> Value {
    let calls = turn.calls.iter().enumerate().map(|(index, call)| {
        let mut sent = without(&turn.verbatim["tool_calls"][index], &["index"]);
        sent["id"] = json!(call.id);
        sent["type"] = json!("function");
        sent["function"] = without(&sent["function"], &[]);
        sent["function"]["name"] = json!(call.name);
        sent["function"]["arguments"] = json!(call.sound_arguments());
        sent
    });
    let mut message = without(&turn.verbatim, &["tool_calls", "function_call"]);
    message["role"] = json!("assistant");
    if is_blank(&message["content"]) {
        message["content"] = json!(turn.text);
    }
    if !turn.calls.is_empty() {
        message["tool_calls"] = calls.collect();
    }
    message
}

/// An object of all but the members that are null or have one of these keys.
fn without(object: &Value, keys: &[&str]) -> Value {
    let members = object.as_object().into_iter().flatten();
    let kept = members.filter(|(key, value)| !value.is_null() && !keys.contains(&key.as_str()));
    kept.map(|(key, value)| (key, value.clone())).collect()
}
