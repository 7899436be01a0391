//! What tells one model API from another.
//!
//! Replies are read as plain JSON, since providers add fields that they want back. A stream is put
//! together into the document that would have come without streaming, and then read the same way.

use std::sync::atomic::AtomicBool;

use serde_json::Value;

use crate::conversation::{Conversation, Reply, Usage};

/// Is called for each piece of a streamed reply, with its text. Thinking and calls have none.
pub type Listener<'a> = &'a mut (dyn FnMut(&str) + Send);

pub struct Api {
    /// The value of `gen_ai.provider.name`.
    pub provider: &'static str,
    pub route: &'static str,
    pub max_tools: Option<usize>,
    pub request: fn(&Settings, &Conversation) -> Value,
    /// Adds a stream's event to the document so far.
    pub absorb: fn(&mut Value, Value) -> Piece,
    /// Whether a stream that stops with this document had said all of its reply.
    pub is_whole: fn(&Value) -> bool,
    /// `None` if the document is no reply.
    pub reply: fn(&Value) -> Option<Reply>,
    /// Reads a document's `usage`, which a failed or partial one may have too.
    pub usage: fn(&Value) -> Usage,
}

pub struct Settings {
    pub model: String,
    pub max_tokens: u32,
    pub effort: Option<String>,
    pub stream: bool,
    /// Whether the server is known to want `max_completion_tokens`, which others pass over.
    pub refuses_max_tokens: AtomicBool,
}

/// What one event of a stream brought.
pub enum Piece {
    Nothing,
    /// Some of the reply, with its text if it has any.
    Tokens(String),
    End,
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn of_type<'a>(list: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    items(list).filter(move |item| item["type"] == kind)
}

/// A number of tokens, small enough that sums cannot overflow.
pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0).min(u32::MAX.into())
}

/// JSON in a string; some local servers send the object itself.
pub fn arguments(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
