//! `belljar:tool/client`: what a tool may tell the client and learn of it.

use std::collections::BTreeMap;

use belljar_telemetry::redact::clip;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::mpsc;
use wasmtime::component::{HasSelf, Linker};

use super::State;
use super::bindings::tracing::Level;
use super::bindings::{client, types};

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
    pub fn name(self) -> &'static str {
        match self {
            Self::Elicitation => "elicitation",
            Self::Sampling => "sampling",
            Self::Roots => "roots",
        }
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
    Progress { done: f64, total: Option<f64>, message: Option<String> },
    Log { level: Level, message: String },
    ResourceUpdated(String),
}

/// The client of one call. The default hears nothing and answers nothing.
#[derive(Default)]
pub struct Client {
    pub notices: Option<mpsc::Sender<Notice>>,
    /// What the manifest allows and the client can answer.
    pub askable: Vec<Ask>,
    pub answers: BTreeMap<String, Value>,
    pub state: Option<String>,
    /// Whether this call goes on from one that asked for input.
    pub resumed: bool,
}

impl State {
    fn tell(&self, notice: Notice) {
        self.call.with(|call| call.client.notices.as_ref().map(|to| to.try_send(notice).ok()));
    }
}

fn short(text: String) -> String {
    clip(&text, NOTICE_CHARS).into()
}

impl types::Host for State {}

impl client::Host for State {
    fn progress(&mut self, done: f64, total: Option<f64>, message: Option<String>) {
        self.tell(Notice::Progress { done, total, message: message.map(short) });
    }

    fn notify(&mut self, level: Level, message: String) {
        self.tell(Notice::Log { level, message: short(message) });
    }

    fn resource_updated(&mut self, uri: String) {
        self.tell(Notice::ResourceUpdated(short(uri)));
    }

    fn can_ask(&mut self, kind: types::InputKind) -> bool {
        self.call.with(|call| call.client.askable.contains(&kind.into())).unwrap_or(false)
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
