//! Messages in the GenAI conventions' format, for content capture.

use serde_json::{Value, json};

use crate::conversation::{Conversation, Message, Reply, ToolCall, ToolResult, Turn};

/// Only the newest message: the earlier ones are on earlier spans, and would fill the clip.
pub fn input(conversation: &Conversation) -> String {
    let newest = conversation.messages.last().map(|message| match message {
        Message::User(asked) => json!({ "role": "user", "parts": [text_part(&asked.text)] }),
        Message::Assistant(turn) => assistant(turn),
        Message::Results(results) => {
            let parts = results.iter().map(|result| {
                let ToolResult { call_id, text, .. } = result;
                json!({ "type": "tool_call_response", "id": call_id, "response": text })
            });
            json!({ "role": "tool", "parts": parts.collect::<Value>() })
        }
    });
    Value::from_iter(newest).to_string()
}

pub fn output(reply: &Reply) -> String {
    let mut message = assistant(&reply.turn);
    message["finish_reason"] = reply.finish_reason.as_str().into();
    json!([message]).to_string()
}

fn assistant(turn: &Turn) -> Value {
    let text = (!turn.text.is_empty()).then(|| text_part(&turn.text));
    let calls = turn.calls.iter().map(|call| {
        let ToolCall { id, name, arguments } = call;
        json!({ "type": "tool_call", "id": id, "name": name, "arguments": arguments })
    });
    json!({ "role": "assistant", "parts": text.into_iter().chain(calls).collect::<Value>() })
}

fn text_part(text: &str) -> Value {
    json!({ "type": "text", "content": text })
}
