//! A guest's prompts, and completion of their arguments.

use rmcp::model::{GetPromptResult, Prompt, PromptArgument, PromptMessage, Role};
use serde_json::{Map, Value};
use wasmtime::Store;
use wasmtime::component::Instance;

use super::{Guest, content};
use crate::sandbox::bindings::completion::Target;
use crate::sandbox::bindings::{completion, prompts};
use crate::sandbox::{State, Work};
use crate::source::{Answer, Completion, Fault};

pub(super) fn listing(info: prompts::PromptInfo) -> Prompt {
    let arguments = info.arguments.into_iter().map(|given| {
        let mut argument = PromptArgument::new(given.name).with_required(given.required);
        argument.description = given.description.as_deref().map(content::description);
        argument
    });
    let description = Some(content::description(&info.description));
    let mut prompt = Prompt::new(info.name, description, Some(arguments.collect()));
    prompt.title = info.title.as_deref().map(content::label);
    prompt
}

pub struct GetPrompt {
    exports: Option<prompts::GuestIndices>,
    name: String,
    description: Option<String>,
    arguments: Vec<(String, String)>,
}

impl GetPrompt {
    /// `prompt` is one of the guest's own. The error names the argument at fault.
    pub fn new(guest: &Guest, prompt: &Prompt, given: Map<String, Value>) -> Result<Self, String> {
        let mut required = prompt.arguments.iter().flatten().filter(|it| it.required == Some(true));
        if let Some(missing) = required.find(|argument| !given.contains_key(&argument.name)) {
            return Err(format!("`{}` is required", missing.name));
        }
        let text = |(name, value): (String, Value)| match value {
            Value::String(text) => Ok((name, text)),
            _ => Err(format!("`{}` must be a string", content::label(&name))),
        };
        let arguments = given.into_iter().map(text).collect::<Result<_, _>>()?;
        Ok(Self {
            exports: guest.exports.prompts.clone(),
            name: prompt.name.clone(),
            description: prompt.description.clone(),
            arguments,
        })
    }
}

impl Work for GetPrompt {
    type Output = Result<Answer, Fault>;

    async fn run(
        self,
        store: &mut Store<State>,
        instance: Instance,
    ) -> wasmtime::Result<Self::Output> {
        let Some(exports) = self.exports else { return Ok(Err(Fault::NotFound)) };
        let prompts = exports.load(&mut *store, &instance)?;
        let messages = prompts.call_get(store, &self.name, &self.arguments).await?;
        let message = |message: prompts::Message| {
            let role = match message.role {
                prompts::Role::User => Role::User,
                prompts::Role::Assistant => Role::Assistant,
            };
            PromptMessage::new(role, content::block(message.content))
        };
        Ok(messages.map_err(Fault::from).map(|all| {
            let mut result = GetPromptResult::new(all.into_iter().map(message).collect());
            result.description = self.description;
            Answer::Prompt(result)
        }))
    }
}

pub struct Complete {
    exports: Option<completion::GuestIndices>,
    target: Target,
    argument: String,
    typed: String,
    filled: Vec<(String, String)>,
}

impl Complete {
    pub fn new(guest: &Guest, target: Target, completion: Completion) -> Self {
        let Completion { argument, typed, filled, .. } = completion;
        Self { exports: guest.exports.completion.clone(), target, argument, typed, filled }
    }
}

impl Work for Complete {
    type Output = Result<Answer, Fault>;

    async fn run(
        self,
        store: &mut Store<State>,
        instance: Instance,
    ) -> wasmtime::Result<Self::Output> {
        let Self { exports, target, argument, typed, filled } = self;
        let Some(exports) = exports else { return Ok(Err(Fault::NotFound)) };
        let completion = exports.load(&mut *store, &instance)?;
        let values = completion.call_complete(store, &target, &argument, &typed, &filled).await?;
        Ok(values.map(Answer::Completions).map_err(Fault::from))
    }
}
