//! Getting a client's answers: by a sealed `requestState` in 2026-07-28, by requests before it.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::{
    InputRequest, InputRequiredResult, InputResponses, RequestStateCodec, SealOptions,
    ServerRequest,
};
use serde_json::{Map, Value, json};

use super::handler::{Context, Reply};
use crate::guest::{Question, Questions};
use crate::sandbox::Ask;
use crate::settings::Settings;

/// How long a person may take to answer.
const PATIENCE: Duration = Duration::from_secs(15 * 60);

pub(super) fn capabilities(context: &Context) -> Vec<Ask> {
    let Some(can) = context.client_capabilities() else { return Vec::new() };
    let asks = [
        can.elicitation.map(|_| Ask::Elicitation),
        can.sampling.map(|_| Ask::Sampling),
        can.roots.map(|_| Ask::Roots),
    ];
    asks.into_iter().flatten().collect()
}

pub(super) fn lacking(asks: &[Ask]) -> ErrorData {
    let required: Map<_, _> = asks.iter().map(|ask| (ask.name().into(), json!({}))).collect();
    ErrorData::missing_required_client_capability(
        serde_json::from_value(required.into()).unwrap_or_default(),
    )
}

/// Signs a tool's state for one caller and one call, so that any replica can trust it.
pub(super) struct Seal {
    codec: RequestStateCodec,
    binding: String,
}

impl Seal {
    pub fn new(
        settings: &Settings,
        caller: Option<&str>,
        method: &str,
        name: &str,
        arguments: &Map<String, Value>,
    ) -> Self {
        static OWN_KEY: LazyLock<[u8; 32]> = LazyLock::new(rand::random);
        let key = settings
            .state_key
            .as_ref()
            .map_or(OWN_KEY.to_vec(), |key| key.expose().as_bytes().into());
        let mut binding = json!([caller, method, name, arguments]);
        binding.sort_all_objects();
        Self { codec: RequestStateCodec::new_unchecked(key), binding: binding.to_string() }
    }

    pub fn open(&self, sealed: &str) -> Reply<Option<String>> {
        self.codec.open_json_with(sealed, self.binding.as_bytes()).map_err(|_| {
            let message = "requestState has expired, was changed, or is from another call; start again without it";
            ErrorData::invalid_params(message, None)
        })
    }

    pub fn input_required(&self, asked: Questions) -> InputRequiredResult {
        let options = SealOptions::new().associated_data(self.binding.as_bytes()).ttl(PATIENCE);
        let state = self.codec.seal_with(json!(asked.state).to_string().as_bytes(), &options);
        let requests: BTreeMap<_, _> =
            asked.questions.into_iter().map(|it| (it.key, it.request)).collect();
        InputRequiredResult::new(Some(requests).filter(|it| !it.is_empty()), Some(state))
    }
}

/// Sends each question as a request of its own.
pub(super) async fn ask_directly(
    context: &Context,
    questions: Vec<Question>,
) -> Reply<InputResponses> {
    let mut answers = InputResponses::new();
    for Question { key, kind, request } in questions {
        let failed = |why: String| {
            ErrorData::internal_error(format!("The client's {} {why}", kind.name()), None)
        };
        let request = match request {
            InputRequest::CreateMessage(request) => ServerRequest::CreateMessageRequest(request),
            InputRequest::Elicitation(request) => ServerRequest::ElicitRequest(request),
            InputRequest::ListRoots(request) => ServerRequest::ListRootsRequest(request),
            _ => return Err(lacking(&[kind])),
        };
        let sent = tokio::time::timeout(PATIENCE, context.peer.send_request(request));
        let answer = context.ct.run_until_cancelled(sent).await.and_then(Result::ok);
        let answer = answer.ok_or_else(|| failed("did not answer".into()))?;
        answers.insert(key, json!(answer.map_err(|error| failed(format!("failed: {error}")))?));
    }
    Ok(answers)
}
