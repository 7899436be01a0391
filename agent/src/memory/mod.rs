//! What is remembered from one question to the next, and what gives way when there is too much.

mod shelf;

use serde::{Deserialize, Serialize};

use crate::conversation::{Conversation, Message, Turn};
use crate::text;

pub use shelf::{Shelf, Slot};

const DROPPED: &str =
    "[Dropped to make room. Call again only if it changes nothing and you need it.]";

/// The questions so far, with all that followed each.
#[derive(Serialize, Deserialize)]
pub struct Memory {
    /// The value of `gen_ai.conversation.id`.
    pub id: String,
    /// Whose format the turns are in.
    model: String,
    /// The digest of the system prompt and tools that they followed.
    setting: String,
    messages: Vec<Message>,
}

impl Default for Memory {
    fn default() -> Self {
        let id = format!("{:032x}", fastrand::u128(..));
        Self { id, model: String::new(), setting: String::new(), messages: Vec::new() }
    }
}

impl Memory {
    /// Puts what it holds before the conversation's question, in about `limit` tokens.
    pub fn recall(&self, conversation: &mut Conversation, model: &str, limit: u64) {
        let mut messages = self.messages.clone();
        if self.model != model {
            keep_only_words(&mut messages);
        } else if self.setting != setting(conversation) {
            detach(&mut messages);
        }
        conversation.messages.splice(..0, messages);
        let asked = conversation.messages.last().map_or(0, Message::estimated_tokens);
        make_room(&mut conversation.messages, limit + asked, 2);
    }

    pub fn remember(&mut self, conversation: Conversation, model: String) {
        self.model = model;
        self.setting = setting(&conversation);
        self.messages = conversation.messages;
    }
}

fn setting(conversation: &Conversation) -> String {
    text::sha256(
        serde_json::json!([conversation.system, conversation.tools]).to_string().as_bytes(),
    )
}

/// A provider refuses calls that lack its own signatures, so another model gets no calls at all.
fn keep_only_words(messages: &mut Vec<Message>) {
    messages.retain_mut(|message| match message {
        Message::User(_) => true,
        Message::Assistant(turn) if turn.calls.is_empty() => {
            *turn = Turn::saying(std::mem::take(&mut turn.text));
            true
        }
        _ => false,
    });
}

fn detach(messages: &mut [Message]) {
    for message in messages {
        if let Message::Assistant(turn) = message {
            turn.detached = true;
        }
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
    let mut unchanged = messages.len();
    for (index, message) in messages[..old].iter_mut().enumerate() {
        let had = message.estimated_tokens();
        if let Message::Results(results) = message
            && left > target
        {
            let long = results.iter_mut().filter(|result| result.text.len() > DROPPED.len());
            long.for_each(|result| result.text = DROPPED.into());
            left -= had - message.estimated_tokens();
            if left < before {
                unchanged = unchanged.min(index);
            }
        }
    }
    while left > limit && messages.iter().filter(|it| it.is_question()).count() > questions_kept {
        let length = 1 + messages[1..].iter().take_while(|it| !it.is_question()).count();
        left -= messages.drain(..length).map(|it| it.estimated_tokens()).sum::<u64>();
        unchanged = 0;
    }
    detach(&mut messages[unchanged..]);
    left < before
}
