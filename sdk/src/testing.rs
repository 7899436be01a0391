//! Tests tools natively, with `cargo test` and no host.
//!
//! ```
//! use belljar_sdk::http::{self, Response};
//! use belljar_sdk::{json, testing::TestHost};
//!
//! /// Reads the message of the day.
//! #[belljar_sdk::tool]
//! fn motd() -> belljar_sdk::Result<String> {
//!     let _span = belljar_sdk::span("fetch");
//!     Ok(http::get("https://example.com/motd").send()?.text().into_owned())
//! }
//!
//! let host = TestHost::new();
//! host.on_http(|_request| Ok(Response::new(200, "Hello")));
//!
//! assert_eq!(motd().unwrap(), "Hello");
//! assert!(host.span("fetch").ended);
//! assert_eq!(host.call("motd", json!({})).unwrap().text(), "Hello");
//! ```

use std::marker::PhantomData;
use std::rc::Rc;

use serde_json::Value as Json;

pub use crate::bindings::completion::Target;
pub use crate::bindings::prompts::{Argument, PromptInfo};
pub use crate::bindings::resources::Listing;
pub use crate::bindings::tools::{Annotations, Output, ToolInfo};
pub use crate::bindings::types::InputRequest;
use crate::bindings::types::{self, Content, InputKind, ResourceContents};
use crate::bindings::{Component, completion, prompts, resources, tools};
use crate::bindings::{prompts::Message, tracing::Level};
use crate::error::{Error, Result};
use crate::exchange::{Request, Response};
pub use crate::host::native::{Attributes, RecordedLog, RecordedProgress, RecordedSpan};
use crate::host::native::{STATE, State};

/// The host, as the current thread sees it. Making one forgets all that came before.
pub struct TestHost(PhantomData<Rc<()>>);

impl Default for TestHost {
    fn default() -> Self {
        Self::new()
    }
}

/// Setting the scene.
impl TestHost {
    /// A host with no network, no baggage, an empty store, and a client that cannot be asked anything.
    pub fn new() -> Self {
        crate::bridge::install();
        STATE.set(State::default());
        Self(PhantomData)
    }

    /// Answers every HTTP request with `server`.
    pub fn on_http(&self, server: impl Fn(&Request) -> Result<Response> + 'static) {
        STATE.with_borrow_mut(|state| state.server = Some(Rc::new(server)));
    }

    /// Refuses every later change to the store, as in a read-only call.
    pub fn make_read_only(&self) {
        STATE.with_borrow_mut(|state| state.is_read_only = true);
    }

    /// Adds an entry to the caller's baggage.
    pub fn add_baggage(&self, key: &str, value: &str) {
        STATE.with_borrow_mut(|state| state.baggage.push((key.to_owned(), value.to_owned())));
    }

    /// Makes `client::can_ask` true of `kind`.
    pub fn allow_asking(&self, kind: InputKind) {
        STATE.with_borrow_mut(|state| state.askable.push(kind));
    }

    /// Answers the questions in `asked`, by key, ready for the call to be repeated.
    pub fn answer(&self, asked: &Error, answers: &[(&str, Json)]) {
        STATE.with_borrow_mut(|state| {
            state.round_state = input_required(asked).state.clone();
            state.answers =
                answers.iter().map(|(key, reply)| ((*key).to_owned(), reply.to_string())).collect();
        });
    }
}

/// Going through the component's exports, as the real host does.
impl TestHost {
    /// Every tool, by name.
    pub fn tools(&self) -> Vec<ToolInfo> {
        <Component as tools::Guest>::describe()
    }

    /// Calls a tool. Arguments must fit its parameters' types; unlike the real host, this does
    /// not check the schema's other rules, such as ranges.
    pub fn call(&self, name: &str, arguments: Json) -> Result<Output> {
        <Component as tools::Guest>::call(name.to_owned(), arguments.to_string()).map_err(Error)
    }

    /// Every prompt, by name.
    pub fn prompts(&self) -> Vec<PromptInfo> {
        <Component as prompts::Guest>::describe()
    }

    /// Fills in a prompt.
    pub fn prompt(&self, name: &str, arguments: &[(&str, &str)]) -> Result<Vec<Message>> {
        <Component as prompts::Guest>::get(name.to_owned(), owned(arguments)).map_err(Error)
    }

    /// Every resource and template, by URI.
    pub fn resources(&self) -> Listing {
        <Component as resources::Guest>::describe()
    }

    /// Reads `uri`. For a template, also give its pattern and the values in `uri`.
    pub fn read(
        &self,
        uri: &str,
        template: Option<&str>,
        variables: &[(&str, &str)],
    ) -> Result<Vec<ResourceContents>> {
        let template = template.map(str::to_owned);
        <Component as resources::Guest>::read(uri.to_owned(), template, owned(variables))
            .map_err(Error)
    }

    /// Asks for values of `argument` that go on from `typed`.
    pub fn complete(
        &self,
        target: Target,
        argument: &str,
        typed: &str,
        filled: &[(&str, &str)],
    ) -> Result<Vec<String>> {
        let (argument, typed) = (argument.to_owned(), typed.to_owned());
        <Component as completion::Guest>::complete(target, argument, typed, owned(filled))
            .map_err(Error)
    }
}

/// Looking at what happened.
impl TestHost {
    /// Every span, in the order opened.
    pub fn spans(&self) -> Vec<RecordedSpan> {
        STATE.with_borrow(|state| state.spans.clone())
    }

    /// The first span with this name. Panics if there is none.
    #[track_caller]
    pub fn span(&self, name: &str) -> RecordedSpan {
        let spans = self.spans();
        match spans.iter().find(|span| span.name == name) {
            Some(span) => span.clone(),
            None => panic!("no span is named {name:?} in {spans:#?}"),
        }
    }

    /// Every log record for the operator.
    pub fn logs(&self) -> Vec<RecordedLog> {
        STATE.with_borrow(|state| state.logs.clone())
    }

    /// Every progress report.
    pub fn progress(&self) -> Vec<RecordedProgress> {
        STATE.with_borrow(|state| state.progress.clone())
    }

    /// Every log message for the client.
    pub fn notifications(&self) -> Vec<(Level, String)> {
        STATE.with_borrow(|state| state.notifications.clone())
    }

    /// Every URI announced as changed.
    pub fn updated_resources(&self) -> Vec<String> {
        STATE.with_borrow(|state| state.updated_resources.clone())
    }

    /// Every HTTP request.
    pub fn requests(&self) -> Vec<Request> {
        STATE.with_borrow(|state| state.requests.clone())
    }

    /// The questions that `asked` puts to the client. Panics if it is another sort of error.
    pub fn questions(&self, asked: &Error) -> Vec<InputRequest> {
        input_required(asked).requests.clone()
    }
}

impl Output {
    /// The text blocks, one to a line.
    pub fn text(&self) -> String {
        let texts = self.content.iter().filter_map(|block| match block {
            Content::Text(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    /// The structured result. Panics if there is none.
    pub fn json(&self) -> Json {
        let structured = self.structured.as_deref().expect("the result is structured");
        serde_json::from_str(structured).expect("the SDK writes valid JSON")
    }
}

fn input_required(error: &Error) -> &types::InputRequired {
    match &error.0 {
        types::Error::InputRequired(required) => required,
        other => panic!("expected a question for the client, got {other:?}"),
    }
}

fn owned(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|(key, value)| ((*key).to_owned(), (*value).to_owned())).collect()
}
