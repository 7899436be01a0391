//! A call, through as many rounds as the server needs to have its questions answered.

use std::collections::BTreeMap;

use rmcp::model::{ErrorCode, ErrorData};
use serde::Deserialize;
use serde_json::{Map, Value};
use sonic_rs::LazyValue;

use super::{Link, Trouble};
use crate::sandbox::Ask;
use crate::source::protocol::connection::{answer, small};
use crate::source::protocol::{RawResult, request};

const MAX_ROUNDS: usize = 16;
const MAX_QUESTIONS: usize = 16;
const MISSING_CAPABILITY: ErrorCode = ErrorCode(-32021);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tagged<'a> {
    result_type: Option<String>,
    #[serde(borrow)]
    input_requests: Option<LazyValue<'a>>,
    request_state: Option<String>,
}

#[derive(Deserialize)]
struct Question {
    method: String,
    #[serde(default)]
    params: Map<String, Value>,
}

impl Link<'_> {
    /// Makes the request that the link was opened for, and closes it.
    pub async fn call(mut self, method: &str, params: Value) -> Result<RawResult, Trouble> {
        let environment = self.environment;
        if self.session.is_modern() {
            return self.in_rounds(method, params).await;
        }
        self.listen_aside().await;
        let reply = request(&mut self, environment, method, params).await;
        self.close().await;
        reply
    }

    async fn in_rounds(&mut self, method: &str, params: Value) -> Result<RawResult, Trouble> {
        let (environment, mut next) = (self.environment, params.clone());
        for _ in 0..MAX_ROUNDS {
            let result = match request(self, environment, method, next).await? {
                Ok(result) => result,
                Err(error) => return Ok(Err(self.note_missing_grants(error))),
            };
            let tagged = sonic_rs::from_str(&result).ok();
            let tagged =
                tagged.filter(|it: &Tagged| it.result_type.as_deref() == Some("input_required"));
            let Some(Tagged { input_requests, request_state, .. }) = tagged else {
                return Ok(Ok(result));
            };
            let questions = serde_json::from_value(small(input_requests)).ok();
            let questions: BTreeMap<String, Question> = questions
                .filter(|it: &BTreeMap<_, _>| it.len() <= MAX_QUESTIONS)
                .ok_or_else(|| Trouble::nonsense(&result))?;
            next = params.clone();
            if let Some(state) = request_state {
                next["requestState"] = state.into();
            }
            for (key, Question { method, params }) in questions {
                match answer(environment, &method, params.into()).await {
                    Ok(answer) => next["inputResponses"][key] = answer,
                    Err(error) => return Ok(Err(error)),
                }
            }
        }
        Err(Trouble::Error(format!("it still asked for input after {MAX_ROUNDS} rounds")))
    }

    /// Tells the operator what to grant, when the server would have asked the client.
    fn note_missing_grants(&self, error: ErrorData) -> ErrorData {
        let data = error.data.as_ref().filter(|_| error.code == MISSING_CAPABILITY);
        for kind in Ask::ALL {
            if data.is_some_and(|data| data["requiredCapabilities"].get(kind.name()).is_some()) {
                self.environment.may_ask(kind);
            }
        }
        error
    }
}
