//! One request to a component, through as many rounds of questions as it takes. A tool's author
//! writes it once for both eras.

use rmcp::ErrorData;
use rmcp::model::{InputRequiredResult, InputResponses, ProtocolVersion};
use serde_json::{Map, Value};

use super::asking::{self, Seal};
use super::handler::{Context, Handler, Reply};
use super::notices::Notices;
use crate::catalog::{Listed, Snapshot};
use crate::guest::Questions;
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
        // The usual tool cannot reach the client, and pays for none of this.
        if !component.guest.talks_to_client && component.ask.is_empty() && sealed_state.is_none() {
            return ending(round(arguments, Client::default()).await, |_| {
                Err(ErrorData::internal_error(
                    "The tool asked for another round, with no `ask` granted",
                    None,
                ))
            });
        }
        let legacy = origin.protocol.as_ref().is_none_or(ProtocolVersion::has_initialize);
        let caller = origin.caller_name().map(|name| &**name);
        let seal = || Seal::new(&snapshot.settings, caller, method, &item.key, &arguments);
        let mut resumed = sealed_state.is_some();
        let opened = sealed_state.map(|sealed| seal().open(&sealed)).transpose();
        let mut state =
            opened.map_err(|error| self.host.refuse(method, origin, Some(item), error))?.flatten();
        let mut answers = answers.unwrap_or_default();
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
            match Box::pin(notices.during(call)).await {
                Performed { outcome: Outcome::Asking(asked), .. } if legacy => {
                    answers = Box::pin(asking::ask_directly(context, asked.questions)).await?;
                    (state, resumed) = (asked.state, true);
                }
                performed => return ending(performed, |asked| Ok(seal().input_required(asked))),
            }
        }
        Err(ErrorData::internal_error(
            format!("The tool asked for input over {MAX_ROUNDS} times"),
            None,
        ))
    }
}

fn ending<T>(
    performed: Performed<T>,
    ask: impl FnOnce(Questions) -> Reply<InputRequiredResult>,
) -> Reply<Ending<T>> {
    Ok(match performed.outcome {
        Outcome::Done(answer) => Ending::Done(answer),
        Outcome::Asking(asked) => Ending::InputRequired(ask(asked)?),
        Outcome::Lacking(asks) => return Err(asking::lacking(&asks)),
        Outcome::NotFound => Ending::NotFound,
        Outcome::Failed(failure) => Ending::Failed(failure, performed.trace_id.to_string()),
    })
}
