//! How a request ended, and the one mapping from that to an MCP result.

use std::collections::BTreeMap;

use belljar_telemetry::names;
use belljar_telemetry::redact::clip;
use opentelemetry::trace::TraceId;
use rmcp::ErrorData;
use rmcp::model::{
    CallToolResult, CompleteResult, CompletionInfo, ContentBlock, ErrorCode, InputRequiredResult,
    MetaObject, ReadResourceResult, Reference, ServerResult,
};
use serde_json::{Map, Value, json};

use super::{Failure, NotedDenial};
use crate::caller::Caller;
use crate::catalog::Snapshot;
use crate::config::did_you_mean;
use crate::recorder::{ErrorType, TOOLS_CALL};
use crate::sandbox::{Ask, Reservation};
use crate::source::{Answer, Questions, Request};

const NAME_CHARS: usize = 128;

pub enum Outcome {
    Answered(Answer),
    Failed(Failure),
    /// The client must answer these, and send the request again.
    InputRequired(Questions),
    /// There is no such thing, or the caller may not use it.
    Unknown(ErrorData),
    /// The request's `requestState` or `inputResponses` is refused.
    BadResumption(&'static str),
    /// The client cannot answer what the component would ask.
    ClientLacks(Vec<Ask>),
    /// The client was asked, to no avail.
    Unanswered(String),
}

pub struct Finished {
    pub outcome: Outcome,
    pub method: &'static str,
    pub trace_id: TraceId,
    pub denials: Vec<NotedDenial>,
    /// Counts the result against `total_memory`. Keep it until the result has been written.
    pub memory: Option<Reservation>,
}

impl Outcome {
    /// Suggests only what the caller may see.
    pub(super) fn unknown(request: &Request, snapshot: &Snapshot, caller: &Caller) -> Self {
        let Request::CallTool { name, .. } = request else {
            return Self::Unknown(not_found(request));
        };
        let visible = snapshot.tools.values().filter(|tool| tool.is_open_to(caller));
        let hint = did_you_mean(name, visible.map(|tool| tool.name.as_str()));
        let message = format!("{}{hint}", not_found(request).message);
        Self::Unknown(ErrorData::invalid_params(message, None))
    }

    /// The code of the JSON-RPC error that [`Finished::into_mcp`] makes of it, if it makes one.
    pub(super) fn error_code(&self, method: &str) -> Option<ErrorCode> {
        match self {
            Self::Answered(_) | Self::InputRequired(_) => None,
            Self::Failed(failure) => failure_code(failure, method),
            Self::Unknown(error) => Some(error.code),
            Self::BadResumption(_) => Some(ErrorCode::INVALID_PARAMS),
            Self::ClientLacks(_) => Some(ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY),
            Self::Unanswered(_) => Some(ErrorCode::INTERNAL_ERROR),
        }
    }

    /// Whether the host refused it for now, so that it may work later.
    pub fn is_turned_away(&self) -> bool {
        let for_now = [ErrorType::RateLimited, ErrorType::Overloaded];
        matches!(self, Self::Failed(failure) if for_now.contains(&failure.error_type))
    }
}

pub(super) fn not_found(request: &Request) -> ErrorData {
    let (kind, name) = match request {
        Request::ReadResource { uri } => {
            return ErrorData::resource_not_found("Resource not found", Some(json!({"uri": uri})));
        }
        Request::CallTool { name, .. } => ("tool", name),
        Request::GetPrompt { name, .. } => ("prompt", name),
        Request::Complete(completion) => match &completion.of {
            Reference::Prompt(prompt) => ("prompt", &prompt.name),
            Reference::Resource(template) => ("template", &template.uri),
            _ => {
                return ErrorData::invalid_params("Only prompts and templates are completed", None);
            }
        },
    };
    ErrorData::invalid_params(format!("Unknown {kind} `{}`", clip(name, NAME_CHARS)), None)
}

impl Finished {
    /// For an end that no run of the source had a part in.
    pub(super) fn of(request: &Request, outcome: Outcome) -> Self {
        let method = request.method();
        Self { outcome, method, trace_id: TraceId::INVALID, denials: Vec::new(), memory: None }
    }

    pub fn into_mcp(self) -> Result<ServerResult, ErrorData> {
        match self.outcome {
            Outcome::Answered(Answer::Tool(result)) => Ok(ServerResult::CallToolResult(result)),
            Outcome::Answered(Answer::Prompt(result)) => Ok(ServerResult::GetPromptResult(result)),
            Outcome::Answered(Answer::Resource(contents)) => {
                Ok(ServerResult::ReadResourceResult(ReadResourceResult::new(contents)))
            }
            Outcome::Answered(Answer::Completions(values)) => completions(values),
            Outcome::Failed(failure) => failed(failure, self.method, self.trace_id),
            Outcome::InputRequired(Questions { questions, state, .. }) => {
                let requests: BTreeMap<_, _> =
                    questions.into_iter().map(|it| (it.key, it.request)).collect();
                let requests = Some(requests).filter(|it| !it.is_empty());
                Ok(ServerResult::InputRequiredResult(InputRequiredResult::new(requests, state)))
            }
            Outcome::Unknown(error) => Err(error),
            Outcome::BadResumption(why) => Err(ErrorData::invalid_params(why, None)),
            Outcome::ClientLacks(asks) => {
                let required: Map<_, _> =
                    asks.iter().map(|it| (it.name().into(), json!({}))).collect();
                let required = serde_json::from_value(required.into()).unwrap_or_default();
                Err(ErrorData::missing_required_client_capability(required))
            }
            Outcome::Unanswered(why) => Err(ErrorData::internal_error(why, None)),
        }
    }

    /// A tool's result, for the operator, who is no MCP client.
    pub fn into_tool_result(self) -> anyhow::Result<CallToolResult> {
        let lacking = matches!(self.outcome, Outcome::ClientLacks(_));
        match self.into_mcp() {
            Ok(ServerResult::CallToolResult(result)) => Ok(result),
            Err(error) if !lacking => anyhow::bail!(error.message),
            _ => anyhow::bail!(
                "the tool asks its client for input that cannot be given here; call it from a \
                 terminal, or from an MCP client"
            ),
        }
    }
}

/// Only a tool's result can say `isError`.
fn failure_code(failure: &Failure, method: &str) -> Option<ErrorCode> {
    (method != TOOLS_CALL).then_some(match failure.error_type {
        ErrorType::InvalidArguments => ErrorCode::INVALID_PARAMS,
        _ => ErrorCode::INTERNAL_ERROR,
    })
}

fn failed(failure: Failure, method: &str, trace_id: TraceId) -> Result<ServerResult, ErrorData> {
    let meta = Map::from_iter([
        (names::meta::ERROR_TYPE.into(), failure.error_type.name().into()),
        (names::meta::TRACE_ID.into(), trace_id.to_string().into()),
    ]);
    if let Some(code) = failure_code(&failure, method) {
        return Err(ErrorData::new(code, failure.message, Some(Value::Object(meta))));
    }
    let mut result = failure.rest.map_or_else(|| CallToolResult::error(Vec::new()), |rest| *rest);
    result.content.insert(0, ContentBlock::text(failure.message));
    result.meta = Some(MetaObject(meta));
    Ok(ServerResult::CallToolResult(result))
}

fn completions(mut values: Vec<String>) -> Result<ServerResult, ErrorData> {
    let total = values.len();
    values.truncate(CompletionInfo::MAX_VALUES);
    let has_more = total > values.len();
    let info = CompletionInfo::with_pagination(values, total.try_into().ok(), has_more);
    let info = info.map_err(|error| ErrorData::internal_error(error, None))?;
    Ok(ServerResult::CompleteResult(CompleteResult::new(info)))
}
