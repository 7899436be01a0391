//! What is remembered from one question to the next, and what gives way when there is too much.

mod shelf;

use belljar_telemetry::redact::clip;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::conversation::{Conversation, Message, Turn};
use crate::text;

pub use shelf::{Shelf, Slot};

const DROPPED: &str =
    "[Dropped to make room. Call again only if it changes nothing and you need it.]";

/// Each step sends the earlier questions again, so they get this fraction of the token budget.
const RECALL_SHARE: u64 = 8;
/// How much is sent again of a question that was too long to answer.
const OPENING_CHARS: usize = 400;
const MAX_KEPT_BYTES: usize = 4 << 20;

/// The questions so far, with all that followed each. Only a copy is trimmed to suit a request.
#[derive(Serialize, Deserialize)]
pub struct Memory {
    /// The value of `gen_ai.conversation.id`.
    pub id: String,
    messages: Vec<Message>,
}

impl Default for Memory {
    fn default() -> Self {
        Self { id: format!("{:032x}", fastrand::u128(..)), messages: Vec::new() }
    }
}

impl Memory {
    /// Puts what it holds before the conversation's question, in a share of `budget` tokens.
    pub fn recall(&self, conversation: &mut Conversation, model: &str, budget: u64) {
        let mut messages = self.messages.clone();
        keep_only_words_of_others(&mut messages, model);
        for message in &mut messages {
            let is_over_budget = message.estimated_tokens() > budget;
            if let Message::User(question) = message
                && (question.overflowed || is_over_budget)
            {
                let opening = clip(&question.text, OPENING_CHARS);
                question.text = format!("{opening}\n[The rest was too long to send.]");
            }
        }
        conversation.messages.splice(..0, messages);
        let asked = conversation.messages.last().map_or(0, Message::estimated_tokens);
        make_room(&mut conversation.messages, budget / RECALL_SHARE + asked, 2);
        mark_detached(conversation);
    }

    /// Adds a question and all that followed it. Past the limit, the oldest questions go.
    pub fn remember(&mut self, messages: Vec<Message>) {
        let bytes = |message: &Message| json!(message).to_string().len();
        self.messages.extend(messages);
        let mut kept: usize = self.messages.iter().map(bytes).sum();
        while kept > MAX_KEPT_BYTES && questions(&self.messages) > 1 {
            kept -= take_oldest(&mut self.messages).map(|it| bytes(&it)).sum::<usize>();
        }
    }
}

fn questions(messages: &[Message]) -> usize {
    messages.iter().filter(|it| it.is_question()).count()
}

/// Removes the first question, with all that followed it.
fn take_oldest(messages: &mut Vec<Message>) -> impl Iterator<Item = Message> {
    let length = 1 + messages[1..].iter().take_while(|it| !it.is_question()).count();
    messages.drain(..length)
}

/// A provider refuses calls that lack its own signatures, so a model gets no other's calls.
fn keep_only_words_of_others(messages: &mut Vec<Message>, model: &str) {
    let mut is_own = false;
    messages.retain_mut(|message| match message {
        Message::User(_) => true,
        Message::Results(_) => is_own,
        Message::Assistant(turn) => {
            is_own = turn.model == model;
            let is_words = turn.calls.is_empty();
            if is_words && !is_own {
                *turn = Turn::saying(std::mem::take(&mut turn.text));
            }
            is_own || is_words
        }
    });
}

/// The digest of a whole request, for the turn that answers it.
pub fn digest(conversation: &Conversation) -> String {
    conversation.messages.iter().fold(digest_of_setting(conversation), extend_digest)
}

fn digest_of_setting(conversation: &Conversation) -> String {
    text::sha256(json!([conversation.system, conversation.tools]).to_string().as_bytes())
}

fn extend_digest(digest: String, message: &Message) -> String {
    text::sha256(json!([digest, message]).to_string().as_bytes())
}

/// Marks each turn that no longer follows what it answered.
pub fn mark_detached(conversation: &mut Conversation) {
    let mut digest = digest_of_setting(conversation);
    for message in &mut conversation.messages {
        if let Message::Assistant(turn) = message {
            turn.detached = turn.follows != digest;
        }
        digest = extend_digest(digest, message);
    }
}

pub fn size(messages: &[Message]) -> u64 {
    messages.iter().map(Message::estimated_tokens).sum()
}

/// Drops the oldest results, and then the oldest questions but the last `questions_kept`, until
/// about `limit` tokens are left. The newest message stays. False if nothing went.
pub fn make_room(messages: &mut Vec<Message>, limit: u64, questions_kept: usize) -> bool {
    let before = size(messages);
    if before <= limit {
        return false;
    }
    // Each change spoils the provider's cache, so this one leaves room for a few more turns.
    let target = limit - limit / 4;
    let mut left = before;
    let old = messages.len() - 1;
    for message in &mut messages[..old] {
        let had = message.estimated_tokens();
        if let Message::Results(results) = message
            && left > target
        {
            let long = results.iter_mut().filter(|result| result.text.len() > DROPPED.len());
            long.for_each(|result| result.text = DROPPED.into());
            left -= had - message.estimated_tokens();
        }
    }
    while left > limit && questions(messages) > questions_kept {
        left -= take_oldest(messages).map(|it| it.estimated_tokens()).sum::<u64>();
    }
    left < before
}
