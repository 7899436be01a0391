//! An MCP server as a source, however its messages travel.

mod connection;
pub mod http;
mod listing;
mod replies;

use std::sync::Arc;

use futures::future::BoxFuture;
use serde_json::{Map, Value, json};

pub use self::connection::{Connection, RawResult, greeting, notify, request};
pub use self::listing::Listing;
use super::{Answer, Description, Fault, Invocation, Offered, Request, Source};
use crate::sandbox::{Environment, Program};

/// How requests reach a server.
pub trait Transport: Send + Sync + 'static {
    fn exchange<'a>(
        &'a self,
        environment: &'a Environment,
        method: &'static str,
        params: Value,
    ) -> BoxFuture<'a, Result<RawResult, Fault>>;

    /// The server's code, if it runs in the sandbox.
    fn program(&self) -> Option<&Program> {
        None
    }

    /// See [`Source::successor`].
    fn successor(&self) -> Option<Arc<dyn Source>> {
        None
    }

    /// See [`Source::close`].
    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

pub struct Server<T> {
    pub description: Description,
    completes: bool,
    transport: Arc<T>,
}

impl<T: Transport> Server<T> {
    /// It blocks while it checks the schemas.
    pub fn new(digest: String, listing: Listing, transport: T) -> Self {
        let completes = listing.capabilities.contains_key("completions");
        Self { description: listing.describe(digest), completes, transport: transport.into() }
    }
}

impl<T: Transport> Source for Server<T> {
    fn describe(&self) -> &Description {
        &self.description
    }

    /// The server judges its own arguments, since many take more than their schemas say.
    fn prepare(&self, offered: Offered, request: Request) -> Result<Box<dyn Invocation>, String> {
        let Description { tools, prompts, .. } = &self.description;
        let (method, weight) = (request.method(), request.weight() + request.size());
        let named = |name: &str, arguments: Map<String, Value>| {
            Value::from_iter([("name", Value::from(name)), ("arguments", arguments.into())])
        };
        let params = match (offered, request) {
            (Offered::Tool(index), Request::CallTool { arguments, .. }) => {
                Some(named(&tools[index].listing.name, arguments))
            }
            (Offered::Prompt(index), Request::GetPrompt { arguments, .. }) => {
                Some(named(&prompts[index].name, arguments))
            }
            (_, Request::ReadResource { uri }) => Some(json!({"uri": uri})),
            (_, Request::Complete(it)) => {
                let target = match offered {
                    Offered::Prompt(at) => json!({"type": "ref/prompt", "name": prompts[at].name}),
                    _ => json!(it.of),
                };
                let argument = json!({"name": it.argument, "value": it.typed});
                let context = json!({"arguments": Value::from_iter(it.filled)});
                let params = json!({"ref": target, "argument": argument, "context": context});
                self.completes.then_some(params)
            }
            _ => return Err(format!("{method} cannot be asked of it")),
        };
        Ok(Box::new(Exchange { transport: self.transport.clone(), method, params, weight }))
    }

    fn program(&self) -> Option<&Program> {
        self.transport.program()
    }

    fn successor(&self) -> Option<Arc<dyn Source>> {
        self.transport.successor()
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        self.transport.close()
    }
}

struct Exchange<T> {
    transport: Arc<T>,
    method: &'static str,
    /// None for a completion, if the server has none.
    params: Option<Value>,
    weight: usize,
}

impl<T: Transport> Invocation for Exchange<T> {
    fn weight(&self) -> usize {
        self.weight
    }

    fn invoke(self: Box<Self>, environment: &Environment) -> BoxFuture<'_, Result<Answer, Fault>> {
        Box::pin(async move {
            let Some(params) = self.params else { return Ok(Answer::Completions(Vec::new())) };
            let reply = self.transport.exchange(environment, self.method, params).await?;
            replies::answer(self.method, reply, environment.sandbox.limits.output.0 as usize)
        })
    }
}
