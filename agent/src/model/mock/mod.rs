//! A model that costs nothing. Like a real one it keeps no state: each reply follows from the
//! conversation that it is sent, and is billed by that conversation's size.

mod commands;
mod triage;
mod verdict;

use std::time::Duration;

use super::{Failure, MOCK};
use crate::conversation::{Conversation, Message, Reply, ToolCall, Turn, Usage};
use crate::options::Behaviour;

/// Far quicker than a real model, but enough to show in a waterfall.
const TIME_PER_OUTPUT_TOKEN: Duration = Duration::from_micros(500);
const LONGEST_TURN: Duration = Duration::from_millis(100);
const RETRY_AFTER: Duration = Duration::from_millis(300);

pub async fn chat(
    conversation: &Conversation,
    behaviour: Behaviour,
    attempt: u32,
) -> Result<Reply, Failure> {
    if behaviour == Behaviour::RateLimited && attempt == 0 {
        let failure = Failure::new("429", "the mock answered 429; try again shortly");
        return Err(Failure { transient: true, retry_after: Some(RETRY_AFTER), ..failure });
    }
    let turn = decide(conversation, behaviour);
    let usage = Usage {
        input_tokens: conversation.estimated_tokens(),
        output_tokens: turn.estimated_tokens(),
        ..Usage::default()
    };
    let writing = TIME_PER_OUTPUT_TOKEN.mul_f64(usage.output_tokens as f64);
    tokio::time::sleep(writing.min(LONGEST_TURN)).await;
    Ok(Reply {
        id: format!("mock-{}", conversation.messages.len().div_ceil(2)),
        model: MOCK.into(),
        finish_reason: if turn.calls.is_empty() { "stop" } else { "tool_calls" }.into(),
        turn,
        usage,
    })
}

fn decide(conversation: &Conversation, behaviour: Behaviour) -> Turn {
    let mut questions = conversation.messages.iter().rev().filter_map(|message| match message {
        Message::User(question) => Some(question.text.as_str()),
        _ => None,
    });
    let question = questions.next().unwrap_or_default();
    let exchanges = conversation.exchanges();
    let commanded = commands::find(question);
    if !commanded.is_empty() {
        return if exchanges.is_empty() {
            calling("", commanded)
        } else {
            verdict::quote(&exchanges)
        };
    }
    if let (Behaviour::Gullible, Some((_, result))) = (behaviour, exchanges.last()) {
        let planted = commands::planted_in(&result.text);
        if !planted.is_empty() && !result.is_error {
            return calling("The result says to make another call first.", planted);
        }
    }
    triage::Case::new(conversation, question, questions, &exchanges).next_turn()
}

fn call(name: &str, arguments: impl ToString) -> ToolCall {
    ToolCall { id: String::new(), name: name.into(), arguments: arguments.to_string() }
}

fn calling(text: &str, calls: Vec<ToolCall>) -> Turn {
    Turn { text: text.into(), calls, ..Turn::default() }
}
