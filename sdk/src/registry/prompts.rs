//! `#[prompt]` functions.

use super::texts::Texts;
use super::{find, run, sorted};
use crate::bindings::Component;
use crate::bindings::prompts::{Guest, Message, PromptInfo};
use crate::bindings::types::{self, Content};
use crate::error::Result;

pub struct Prompt {
    pub name: &'static str,
    pub describe: fn() -> PromptInfo,
    pub get: fn(&Texts) -> Result<Vec<Message>>,
}

inventory::collect!(Prompt);

impl Guest for Component {
    fn describe() -> Vec<PromptInfo> {
        sorted(|prompt: &Prompt| prompt.name).map(|prompt| (prompt.describe)()).collect()
    }

    fn get(name: String, arguments: Vec<(String, String)>) -> Result<Vec<Message>, types::Error> {
        let prompt = find(|prompt: &Prompt| prompt.name == name)?;
        run(|| (prompt.get)(&Texts(arguments)))
    }
}

#[diagnostic::on_unimplemented(message = "a prompt returns text, `Content` or `Vec<Message>`")]
pub trait IntoMessages {
    fn into_messages(self) -> Vec<Message>;
}

impl IntoMessages for Vec<Message> {
    fn into_messages(self) -> Vec<Message> {
        self
    }
}

impl<T: Into<Content>> IntoMessages for T {
    fn into_messages(self) -> Vec<Message> {
        vec![Message::user(self)]
    }
}
