//! `belljar:tool/client`: what a tool may tell the client and learn of it.

use std::collections::BTreeMap;

use belljar_telemetry::redact::clip;
use rmcp::model::InputRequest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use wasmtime::component::{HasSelf, Linker};

use super::bindings::tracing::Level;
use super::bindings::{client, types};
use super::call::Advice;
use super::client_channel::ClientSender;
use super::{Environment, State};
use crate::recorder::Capability;

const NOTICE_CHARS: usize = 4096;

/// What a tool may ask of the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Ask {
    /// A question for the user.
    Elicitation,
    /// A completion by the client's model.
    Sampling,
    /// The client's folders.
    Roots,
}

impl Ask {
    pub const ALL: [Self; 3] = [Self::Elicitation, Self::Sampling, Self::Roots];

    pub fn name(self) -> &'static str {
        match self {
            Self::Elicitation => "elicitation",
            Self::Sampling => "sampling",
            Self::Roots => "roots",
        }
    }

    /// The MCP method that asks it.
    pub fn method(self) -> &'static str {
        match self {
            Self::Elicitation => "elicitation/create",
            Self::Sampling => "sampling/createMessage",
            Self::Roots => "roots/list",
        }
    }

    pub fn request(self, params: Value) -> serde_json::Result<InputRequest> {
        serde_json::from_value(json!({"method": self.method(), "params": params}))
    }
}

impl From<types::InputKind> for Ask {
    fn from(kind: types::InputKind) -> Self {
        match kind {
            types::InputKind::Elicitation => Self::Elicitation,
            types::InputKind::Sampling => Self::Sampling,
            types::InputKind::Roots => Self::Roots,
        }
    }
}

pub enum Notice {
    Progress {
        done: f64,
        total: Option<f64>,
        message: Option<String>,
    },
    Log {
        level: Level,
        message: String,
    },
    ResourceUpdated(String),
    /// The call stands still, for this reason. It goes out as progress.
    Waiting(String),
}

impl Notice {
    /// As much of a tool's text as a notice carries.
    pub fn short(text: &str) -> String {
        clip(text, NOTICE_CHARS).into()
    }
}

pub struct Question {
    /// Tells its answer from those of the same round.
    pub key: String,
    pub kind: Ask,
    pub request: InputRequest,
}

/// What a running call sends towards its client.
pub enum ToClient {
    Notice(Notice),
    /// The error says why there is no answer.
    Question(Box<Question>, oneshot::Sender<Result<Value, String>>),
}

/// What a call knows of its client. The default hears nothing and answers nothing.
#[derive(Default)]
pub struct ClientState {
    pub sender: Option<ClientSender<ToClient>>,
    /// What the client can answer. The manifest may allow less.
    pub can_answer: Vec<Ask>,
    /// From the round before.
    pub answers: BTreeMap<String, Value>,
    pub state: Option<String>,
    /// Whether this round goes on from one that asked for input.
    pub resumed: bool,
    /// Whether the host itself began it, so that an approval of the call still holds.
    pub follows_in_place: bool,
    /// The same in each round of one call.
    pub call_id: Option<u64>,
}

impl Environment {
    /// A notice that the client cannot take fast enough is dropped.
    pub fn tell(&self, notice: Notice) {
        self.with(|call| {
            call.client.sender.as_mut().map(|to| to.queue().try_send(ToClient::Notice(notice)).ok())
        });
    }

    /// Whether the manifest allows this kind of question. If not, that is a denial.
    pub fn may_ask(&self, kind: Ask) -> bool {
        let (allowed, name) = (self.sandbox.grants.ask.contains(&kind), kind.name());
        if !allowed {
            let what = format!("asking the client for {name}");
            let advice = Advice { options: vec!["--ask".into(), name.into()], ..Advice::default() };
            self.with(|call| call.deny(Capability::Ask, &what, advice));
        }
        allowed
    }

    /// Whether the manifest allows this kind of question, and the client can answer it.
    pub fn can_ask(&self, kind: Ask) -> bool {
        self.sandbox.grants.ask.contains(&kind)
            && self.with(|call| call.client.can_answer.contains(&kind)) == Some(true)
    }
}

impl State {
    fn tell(&self, notice: Notice) {
        self.environment().inspect(|environment| environment.tell(notice));
    }
}

impl types::Host for State {}

impl client::Host for State {
    fn progress(&mut self, done: f64, total: Option<f64>, message: Option<String>) {
        self.tell(Notice::Progress { done, total, message: message.as_deref().map(Notice::short) });
    }

    fn notify(&mut self, level: Level, message: String) {
        self.tell(Notice::Log { level, message: Notice::short(&message) });
    }

    fn resource_updated(&mut self, uri: String) {
        self.tell(Notice::ResourceUpdated(Notice::short(&uri)));
    }

    fn can_ask(&mut self, kind: types::InputKind) -> bool {
        self.environment().is_some_and(|environment| environment.can_ask(kind.into()))
    }

    fn answer(&mut self, key: String) -> Option<String> {
        self.call.with(|call| call.client.answers.get(&key).map(Value::to_string))?
    }

    fn state(&mut self) -> Option<String> {
        self.call.with(|call| call.client.state.clone())?
    }
}

pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    types::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;
    client::add_to_linker::<_, HasSelf<_>>(linker, |state| state)
}
