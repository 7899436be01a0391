//! OpenAI's Responses API, with nothing stored at the provider.

use serde_json::{Value, json};

use super::api::{Api, Piece, Settings, arguments, count, items, of_type, text};
use super::chat_completions::MAX_TOOLS;
use crate::conversation::{Conversation, Message, Reply, ToolCall, Turn, Usage};

pub static API: Api = Api {
    provider: "openai",
    route: "/responses",
    max_tools: Some(MAX_TOOLS),
    request,
    absorb,
    is_whole: |_| false,
    reply,
    usage,
};

fn absorb(document: &mut Value, event: Value) -> Piece {
    if document.is_null() {
        *document = json!({ "output": [] });
    }
    match event["type"].as_str().unwrap_or_default() {
        "response.output_text.delta" => Piece::Tokens(text(&event["delta"])),
        "response.output_item.done" => {
            if let Some(output) = document["output"].as_array_mut() {
                output.push(event["item"].clone());
            }
            Piece::Tokens(String::new())
        }
        "response.completed" | "response.incomplete" | "response.failed" => {
            // Some servers leave out the items that they have already sent.
            let streamed = document["output"].take();
            *document = event["response"].clone();
            if document.is_object() && items(&document["output"]).next().is_none() {
                document["output"] = streamed;
            }
            Piece::End
        }
        kind if kind.ends_with(".delta") => Piece::Tokens(String::new()),
        _ => Piece::Nothing,
    }
}

fn reply(document: &Value) -> Option<Reply> {
    let output = Some(&document["output"]).filter(|it| it.is_array())?;
    let parts = || of_type(output, "message").flat_map(|message| items(&message["content"]));
    let said: String =
        parts().flat_map(|part| [&part["text"], &part["refusal"]]).map(text).collect();
    let calls = of_type(output, "function_call").map(|call| ToolCall {
        id: text(&call["call_id"]),
        name: text(&call["name"]),
        arguments: arguments(&call["arguments"]),
    });
    let finish_reason = match document["incomplete_details"]["reason"].as_str() {
        _ if parts().any(|part| part["type"] == "refusal") => "refusal".into(),
        Some(reason @ ("max_output_tokens" | "content_filter")) => reason.into(),
        _ => text(&document["status"]),
    };
    Some(Reply {
        id: text(&document["id"]),
        model: text(&document["model"]),
        turn: Turn { calls: calls.collect(), verbatim: output.clone(), ..Turn::saying(said) },
        finish_reason,
        usage: usage(&document["usage"]),
    })
}

fn usage(usage: &Value) -> Usage {
    Usage {
        input_tokens: count(&usage["input_tokens"]),
        output_tokens: count(&usage["output_tokens"]),
        cache_read_tokens: count(&usage["input_tokens_details"]["cached_tokens"]),
        cache_write_tokens: count(&usage["input_tokens_details"]["cache_write_tokens"]),
        reasoning_tokens: count(&usage["output_tokens_details"]["reasoning_tokens"]),
    }
}

fn request(settings: &Settings, conversation: &Conversation) -> Value {
    let input = conversation.messages.iter().flat_map(|message| match message {
        Message::User(question) => vec![json!({ "role": "user", "content": question.for_model() })],
        Message::Assistant(turn) => assistant(turn),
        Message::Results(results) => Vec::from_iter(results.iter().map(|result| {
            let output = result.labelled();
            json!({ "type": "function_call_output", "call_id": result.call_id, "output": output })
        })),
    });
    // Strict mode would make every optional argument required.
    let tools = conversation.tools.iter().map(|tool| {
        json!({
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.schema,
            "strict": false,
        })
    });
    let mut request = json!({
        "model": settings.model,
        "max_output_tokens": settings.max_tokens,
        "instructions": conversation.system,
        "input": input.collect::<Value>(),
        "tools": tools.collect::<Value>(),
        "store": false,
        "include": ["reasoning.encrypted_content"],
        "stream": settings.stream,
    });
    if let Some(effort) = &settings.effort {
        request["reasoning"] = json!({ "effort": effort });
    }
    request
}

/// Every item goes back, since a call is refused without the reasoning that led to it.
fn assistant(turn: &Turn) -> Vec<Value> {
    let Some(mut output) = turn.verbatim.as_array().cloned() else {
        return vec![json!({ "role": "assistant", "content": turn.text })];
    };
    let sent = output.iter_mut().filter(|item| item["type"] == "function_call");
    for (item, call) in sent.zip(&turn.calls) {
        item["call_id"] = json!(call.id);
        item["arguments"] = json!(call.sound_arguments());
    }
    output
}
