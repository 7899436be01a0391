//! One request to a component, through as many rounds of questions as it takes. A tool's author
//! writes it once for both eras.

use rmcp::ErrorData;
use rmcp::model::{InputRequiredResult, InputResponses, ProtocolVersion};
use serde_json::{Map, Value};

use super::asking::{self, Seal};
use super::handler::{Context, Handler, Reply};
use super::notices::Notices;
use crate::catalog::{Listed, Snapshot};
use crate::invoke::{Failure, Origin, Outcome, Performed};
use crate::sandbox::Client;

const MAX_ROUNDS: usize = 16;

pub(super) struct Conversation<'a, L, D> {
    pub context: &'a Context,
    pub origin: &'a Origin,
    pub snapshot: &'a Snapshot,
    pub method: &'static str,
    pub item: &'a Listed<L, D>,
    pub arguments: Map<String, Value>,
    pub answers: Option<InputResponses>,
    pub sealed_state: Option<String>,
}

pub(super) enum Ending<T> {
    Done(T),
    InputRequired(InputRequiredResult),
    /// With its trace's id.
    Failed(Failure, String),
    NotFound,
}

impl Handler {
    pub(super) async fn converse<L, D, T, F>(
        &self,
        conversation: Conversation<'_, L, D>,
        round: impl Fn(Map<String, Value>, Client) -> F,
    ) -> Reply<Ending<T>>
    where
        F: Future<Output = Performed<T>>,
    {
        let Conversation {
            context,
            origin,
            snapshot,
            method,
            item,
            arguments,
            answers,
            sealed_state,
        } = conversation;
        let component = &*item.component;
        let legacy = origin.protocol.as_ref().is_none_or(ProtocolVersion::has_initialize);
        let caller = origin.caller_name().map(|name| &**name);
        let seal = || Seal::new(&snapshot.settings, caller, method, &item.key, &arguments);
        let mut resumed = sealed_state.is_some();
        let opened = sealed_state.map(|sealed| seal().open(&sealed)).transpose();
        let mut state =
            opened.map_err(|error| self.host.refuse(method, origin, Some(item), error))?.flatten();
        let mut answers = answers.unwrap_or_default();
        if !answers.values().all(Value::is_object) {
            let error = ErrorData::invalid_params("Each of inputResponses must be an object", None);
            return Err(self.host.refuse(method, origin, Some(item), error));
        }
        let log_level = self.log_level(context, legacy);
        let mut notices =
            Notices { host: &self.host, context, component, log_level, done: f64::MIN };
        for _ in 0..MAX_ROUNDS {
            let client = Client {
                notices: None,
                askable: asking::capabilities(context),
                answers,
                state,
                resumed,
            };
            let call =
                |sender| round(arguments.clone(), Client { notices: Some(sender), ..client });
            let Performed { outcome, trace_id, .. } = notices.during(call).await;
            return Ok(match outcome {
                Outcome::Asking(asked) if legacy => {
                    answers = asking::ask_directly(context, asked.questions).await?;
                    (state, resumed) = (asked.state, true);
                    continue;
                }
                Outcome::Asking(asked) => Ending::InputRequired(seal().input_required(asked)),
                Outcome::Lacking(asks) => return Err(asking::lacking(&asks)),
                Outcome::Done(answer) => Ending::Done(answer),
                Outcome::NotFound => Ending::NotFound,
                Outcome::Failed(failure) => Ending::Failed(failure, trace_id.to_string()),
            });
        }
        Err(ErrorData::internal_error(
            format!("The tool asked for input over {MAX_ROUNDS} times"),
            None,
        ))
    }
}
