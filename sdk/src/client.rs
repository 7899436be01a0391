//! The MCP client that made this call: telling it things, and asking it.
//!
//! ```
//! use belljar_sdk::{client, json};
//!
//! /// Restarts the service, if the user agrees.
//! #[belljar_sdk::tool(destructive)]
//! fn restart() -> belljar_sdk::Result<&'static str> {
//!     let form = json!({"type": "object", "properties": {}});
//!     match client::elicit("confirm", "Restart it?", form)? {
//!         client::Elicited::Accept(_) => Ok("Restarted."),
//!         _ => Ok("Left alone."),
//!     }
//! }
//! ```
//!
//! A question with no answer yet is an error, which `?` returns. The host asks the client and
//! runs the function again from the top, and this time the question has its answer. So change
//! nothing before the last question. The manifest's `ask` must list each kind of question.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::bindings::tracing::Level;
pub use crate::bindings::types::InputKind;
use crate::bindings::types::{self, InputRequest, InputRequired};
use crate::error::{Error, Result};
use crate::host;

/// Reports progress. `done` must grow from one report to the next.
pub fn progress(done: f64, total: Option<f64>, message: Option<&str>) {
    host::progress(done, total, message);
}

/// Sends the client a log message, if it asked for this level.
pub fn log(level: Level, message: &str) {
    host::notify(level, message);
}

/// Tells subscribers that one of this component's resources changed.
pub fn resource_updated(uri: &str) {
    host::resource_updated(uri);
}

/// Whether the client can answer this kind of question and the manifest allows it.
pub fn can_ask(kind: InputKind) -> bool {
    host::can_ask(kind)
}

/// Asks the user to fill in a form. `schema` is a flat object of strings, numbers and booleans.
pub fn elicit(key: &str, message: &str, schema: Json) -> Result<Elicited> {
    ask_one(Question::elicit(key, message, schema))?.elicited()
}

/// Asks the client's model to answer `prompt`, and gives its text.
pub fn sample(key: &str, prompt: &str, max_tokens: u32) -> Result<String> {
    ask_one(Question::sample(key, prompt, max_tokens))?.sampled()
}

/// Asks for the client's folders.
pub fn roots(key: &str) -> Result<Vec<Root>> {
    ask_one(Question::roots(key))?.roots()
}

/// Asks several questions in one round, and gives the answers in the same order.
///
/// Answers from earlier rounds are kept, so each key is asked once.
pub fn ask(questions: impl IntoIterator<Item = Question>) -> Result<Vec<Answer>> {
    let mut memory = Memory::recall()?;
    let mut answers = Vec::new();
    let mut requests = Vec::new();
    for Question(request) in questions {
        match memory.answer(&request.key)? {
            Some(reply) => answers.push(Answer(reply)),
            None => requests.push(request),
        }
    }
    if requests.is_empty() {
        return Ok(answers);
    }
    memory.asked = requests.iter().map(|request| request.key.clone()).collect();
    let state = Some(serde_json::to_string(&memory)?);
    Err(Error(types::Error::InputRequired(InputRequired { requests, state })))
}

fn ask_one(question: Question) -> Result<Answer> {
    Ok(ask([question])?.remove(0))
}

/// What travels from round to round, since the host gives only the last round's answers.
#[derive(Default, Serialize, Deserialize)]
struct Memory {
    answers: BTreeMap<String, Json>,
    asked: Vec<String>,
}

impl Memory {
    fn recall() -> Result<Self> {
        let Some(state) = host::state() else { return Ok(Self::default()) };
        let mut memory: Self = serde_json::from_str(&state)?;
        for key in std::mem::take(&mut memory.asked) {
            memory.answer(&key)?;
        }
        Ok(memory)
    }

    /// The first answer given to `key` stands.
    fn answer(&mut self, key: &str) -> Result<Option<Json>> {
        if !self.answers.contains_key(key)
            && let Some(reply) = host::answer(key)
        {
            self.answers.insert(key.to_owned(), serde_json::from_str(&reply)?);
        }
        Ok(self.answers.get(key).cloned())
    }
}

/// One question for [`ask`]. Its key names it across rounds.
#[derive(Debug, Clone)]
pub struct Question(InputRequest);

impl Question {
    /// Any question, from the `params` of its MCP request.
    pub fn new(key: &str, kind: InputKind, params: Json) -> Self {
        Self(InputRequest { key: key.to_owned(), kind, params: params.to_string() })
    }

    /// As [`elicit`] asks.
    pub fn elicit(key: &str, message: &str, schema: Json) -> Self {
        let params = json!({"message": message, "requestedSchema": schema});
        Self::new(key, InputKind::Elicitation, params)
    }

    /// As [`sample`] asks.
    pub fn sample(key: &str, prompt: &str, max_tokens: u32) -> Self {
        let message = json!({"role": "user", "content": {"type": "text", "text": prompt}});
        Self::new(key, InputKind::Sampling, json!({"messages": [message], "maxTokens": max_tokens}))
    }

    /// As [`roots`] asks.
    pub fn roots(key: &str) -> Self {
        Self::new(key, InputKind::Roots, json!({}))
    }
}

/// The result object of the MCP request that a question became.
#[derive(Debug, Clone, PartialEq)]
pub struct Answer(pub Json);

impl Answer {
    /// Reads the answer to [`Question::elicit`].
    pub fn elicited(&self) -> Result<Elicited> {
        match self.0["action"].as_str() {
            Some("accept") => Ok(Elicited::Accept(self.0["content"].clone())),
            Some("decline") => Ok(Elicited::Decline),
            Some("cancel") => Ok(Elicited::Cancel),
            _ => Err(malformed("an `action` of accept, decline or cancel")),
        }
    }

    /// Reads the text of the answer to [`Question::sample`].
    pub fn sampled(&self) -> Result<String> {
        let content = &self.0["content"];
        let blocks = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
        let texts: Vec<_> = blocks.iter().filter_map(|block| block["text"].as_str()).collect();
        if texts.is_empty() { Err(malformed("text in `content`")) } else { Ok(texts.concat()) }
    }

    /// Reads the answer to [`Question::roots`].
    pub fn roots(&self) -> Result<Vec<Root>> {
        Vec::deserialize(&self.0["roots"]).map_err(|_| malformed("a list of `roots`"))
    }
}

fn malformed(expected: &str) -> Error {
    Error::invalid_arguments(format!("the client's answer must have {expected}"))
}

/// What the user did with a form.
#[derive(Debug, Clone, PartialEq)]
pub enum Elicited {
    /// Sent it, with these values. Nothing has checked them against the form's schema.
    Accept(Json),
    /// Said no.
    Decline,
    /// Closed it without choosing.
    Cancel,
}

/// One of the client's folders. A tool can open only what its manifest mounts.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Root {
    /// Such as `file:///home/me/project`.
    pub uri: String,
    /// A name for people.
    pub name: Option<String>,
}
