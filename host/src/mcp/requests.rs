//! The four requests that run a component.

use std::sync::Arc;

use belljar_telemetry::redact::clip;
use rmcp::model::*;
use serde_json::{Map, json};

use super::conversation::{Conversation, Ending};
use super::handler::{Context, Handler, Reply};
use crate::catalog::{self, Listed, Readable, Snapshot};
use crate::guest::{Complete, GetPrompt, Pattern, ReadResource, Target, object_size};
use crate::invoke::{Failure, Host, Origin, Outcome, PROMPTS_GET, Request, unknown_tool};
use crate::recorder::{ErrorType, TOOLS_CALL};
use crate::sandbox::Client;

const RESOURCES_READ: &str = "resources/read";
const COMPLETE: &str = "completion/complete";

impl Handler {
    /// What a caller may not use gets the same answer as what is not there.
    fn permit<'a, L, D>(
        &self,
        method: &'static str,
        origin: &Origin,
        item: Option<&'a Listed<L, D>>,
        unknown: impl FnOnce() -> ErrorData,
    ) -> Reply<&'a Listed<L, D>> {
        let permitted = item.filter(|item| origin.may_use(item));
        permitted.ok_or_else(|| self.host.refuse(method, origin, item, unknown()))
    }

    pub(super) async fn answer_call(
        &self,
        request: CallToolRequestParams,
        context: &Context,
    ) -> Reply<CallToolResponse> {
        let CallToolRequestParams { name, arguments, input_responses, request_state, .. } = request;
        let (origin, snapshot) =
            (&self.origin(context), &*self.host.catalog().with_tool(&name).await);
        let unknown = || ErrorData::invalid_params(unknown_tool(snapshot, &name, origin), None);
        let tool =
            self.permit(TOOLS_CALL, origin, snapshot.tools.get(&*name).map(Arc::as_ref), unknown)?;
        let arguments = arguments.unwrap_or_default();
        if tool.component.is_silent() && request_state.is_none() {
            return Ok(call_silent(&self.host, snapshot, tool, arguments, origin).await?.into());
        }
        let conversation = Conversation {
            context,
            origin,
            snapshot,
            method: TOOLS_CALL,
            item: tool,
            arguments,
            answers: input_responses,
            sealed_state: request_state,
        };
        let round =
            |arguments, client| self.host.call_tool(snapshot, tool, arguments, origin, client);
        match Box::pin(self.converse(conversation, round)).await? {
            Ending::Done(result) => Ok(result.into()),
            Ending::InputRequired(questions) => Ok(questions.into()),
            Ending::Failed(failure, trace_id) => Ok(failure.into_result(trace_id).into()),
            Ending::NotFound => Err(unknown()),
        }
    }

    pub(super) async fn answer_prompt(
        &self,
        request: GetPromptRequestParams,
        context: &Context,
    ) -> Reply<GetPromptResponse> {
        let GetPromptRequestParams { name, arguments, input_responses, request_state, .. } =
            request;
        let (origin, snapshot) = (&self.origin(context), &*self.host.catalog().listable().await);
        let unknown = || unknown("prompt", &name);
        let item = self.permit(
            PROMPTS_GET,
            origin,
            snapshot.prompts.get(&name).map(Arc::as_ref),
            unknown,
        )?;
        let conversation = Conversation {
            context,
            origin,
            snapshot,
            method: PROMPTS_GET,
            item,
            arguments: arguments.unwrap_or_default(),
            answers: input_responses,
            sealed_state: request_state,
        };
        let round = |arguments, client| {
            let input_size = object_size(&arguments);
            let work = GetPrompt::new(&item.component.guest, &item.detail, arguments);
            self.host.request(
                snapshot,
                Request { method: PROMPTS_GET, item, input_size, work },
                origin,
                client,
            )
        };
        match self.converse(conversation, round).await? {
            Ending::Done(messages) => {
                let mut result = GetPromptResult::new(messages);
                result.description.clone_from(&item.listing.description);
                Ok(result.into())
            }
            Ending::InputRequired(questions) => Ok(questions.into()),
            Ending::Failed(failure, trace_id) => Err(protocol_error(failure, trace_id)),
            Ending::NotFound => Err(unknown()),
        }
    }

    pub(super) async fn answer_read(
        &self,
        request: ReadResourceRequestParams,
        context: &Context,
    ) -> Reply<ReadResourceResponse> {
        let snapshot = self.host.catalog().listable().await;
        match snapshot.resource(&request.uri) {
            Some(Readable::Patterned(it)) => {
                self.read(request, context, &snapshot, Some(it), Some(&it.detail)).await
            }
            Some(Readable::Fixed(it)) => {
                self.read(request, context, &snapshot, Some(it), None).await
            }
            None => self.read::<Resource, ()>(request, context, &snapshot, None, None).await,
        }
    }

    async fn read<L, D>(
        &self,
        request: ReadResourceRequestParams,
        context: &Context,
        snapshot: &Snapshot,
        item: Option<&Listed<L, D>>,
        pattern: Option<&Pattern>,
    ) -> Reply<ReadResourceResponse> {
        let ReadResourceRequestParams { uri, input_responses, request_state, .. } = request;
        let origin = &self.origin(context);
        let unknown =
            || ErrorData::resource_not_found("Resource not found", Some(json!({"uri": uri})));
        let item = self.permit(RESOURCES_READ, origin, item, unknown)?;
        let conversation = Conversation {
            context,
            origin,
            snapshot,
            method: RESOURCES_READ,
            item,
            arguments: Map::from_iter([("uri".into(), uri.as_str().into())]),
            answers: input_responses,
            sealed_state: request_state,
        };
        let round = |_, client| {
            let work = Ok(ReadResource::new(&item.component.guest, uri.clone(), pattern));
            let request = Request { method: RESOURCES_READ, item, input_size: uri.len(), work };
            self.host.request(snapshot, request, origin, client)
        };
        match self.converse(conversation, round).await? {
            Ending::Done(contents) => Ok(ReadResourceResult::new(contents).into()),
            Ending::InputRequired(questions) => Ok(questions.into()),
            Ending::Failed(failure, trace_id) => Err(protocol_error(failure, trace_id)),
            Ending::NotFound => Err(unknown()),
        }
    }

    pub(super) async fn answer_completion(
        &self,
        request: CompleteRequestParams,
        context: &Context,
    ) -> Reply<CompleteResult> {
        let (origin, snapshot) = (&self.origin(context), &*self.host.catalog().listable().await);
        match request.r#ref.clone() {
            Reference::Prompt(PromptReference { name, .. }) => {
                let found = snapshot.prompts.get(&name).map(Arc::as_ref);
                let prompt = self.permit(COMPLETE, origin, found, || unknown("prompt", &name))?;
                self.suggest(
                    request,
                    origin,
                    snapshot,
                    prompt,
                    Target::Prompt(prompt.detail.name.clone()),
                )
                .await
            }
            Reference::Resource(ResourceTemplateReference { uri, .. }) => {
                let found = snapshot.templates.get(&uri).map(Arc::as_ref);
                let template =
                    self.permit(COMPLETE, origin, found, || unknown("template", &uri))?;
                self.suggest(request, origin, snapshot, template, Target::Template(uri)).await
            }
            _ => Err(ErrorData::invalid_params("Only prompts and templates are completed", None)),
        }
    }

    async fn suggest<L, D>(
        &self,
        request: CompleteRequestParams,
        origin: &Origin,
        snapshot: &Snapshot,
        item: &Listed<L, D>,
        target: Target,
    ) -> Reply<CompleteResult> {
        let ArgumentInfo { name, value, .. } = request.argument;
        let filled =
            Vec::from_iter(request.context.and_then(|it| it.arguments).unwrap_or_default());
        let input_size = value.len() + filled.iter().map(|(_, value)| value.len()).sum::<usize>();
        let work = Ok(Complete::new(&item.component.guest, target, name, value, filled));
        let request = Request { method: COMPLETE, item, input_size, work };
        let performed = self.host.request(snapshot, request, origin, Client::default()).await;
        let mut values = match performed.outcome {
            Outcome::Done(values) => values,
            Outcome::Failed(failure) => return Err(protocol_error(failure, performed.trace_id)),
            Outcome::Asking(_) | Outcome::Lacking(_) | Outcome::NotFound => Vec::new(),
        };
        let total = values.len();
        values.truncate(CompletionInfo::MAX_VALUES);
        let info = CompletionInfo::with_pagination(
            values,
            total.try_into().ok(),
            total > CompletionInfo::MAX_VALUES,
        );
        info.map(CompleteResult::new).map_err(|error| ErrorData::internal_error(error, None))
    }
}

/// The usual tool has nothing to say to the client, and pays for no conversation.
pub(super) async fn call_silent(
    host: &Host,
    snapshot: &Snapshot,
    tool: &catalog::Tool,
    arguments: JsonObject,
    origin: &Origin,
) -> Reply<CallToolResult> {
    let called = host.call_tool(snapshot, tool, arguments, origin, Client::default()).await;
    match called.outcome {
        Outcome::Done(result) => Ok(result),
        Outcome::Failed(failure) => Ok(failure.into_result(called.trace_id)),
        Outcome::NotFound => Err(unknown("tool", &tool.name)),
        Outcome::Asking(_) | Outcome::Lacking(_) => Err(ErrorData::internal_error(
            "The tool asked for another round, with no `ask` granted",
            None,
        )),
    }
}

fn unknown(kind: &str, name: &str) -> ErrorData {
    ErrorData::invalid_params(format!("Unknown {kind} `{}`", clip(name, 128)), None)
}

/// Only a tool's result can say `isError`.
fn protocol_error(failure: Failure, trace_id: impl ToString) -> ErrorData {
    let data = Some(failure.meta(trace_id).into());
    match failure.error_type {
        ErrorType::InvalidArguments => ErrorData::invalid_params(failure.message, data),
        _ => ErrorData::internal_error(failure.message, data),
    }
}
