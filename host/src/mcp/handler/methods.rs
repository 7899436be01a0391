//! Each of MCP's methods, as rmcp hands it over.

use rmcp::model::*;
use rmcp::service::{NotificationContext, SubscriptionContext};
use rmcp::{RoleServer, ServerHandler};

use super::{CALLER, Context, Handler, McpResult, caller};
use crate::invoke::Resumption;
use crate::mcp::changes::Changes;
use crate::mcp::message::tool_request;
use crate::source::{Completion, Request};

const MAX_SUBSCRIPTIONS: usize = 1000;
const MAX_URI_BYTES: usize = 4096;
/// Every revision has these. rmcp takes one for a custom method when its params do not parse.
const METHODS_WITH_PARAMS: [&str; 3] = ["prompts/get", "resources/read", "completion/complete"];

/// Awaits a call, and gives its result the type that rmcp wants of this method. The call is boxed,
/// since rmcp moves one future as large as the largest method's for every request.
macro_rules! response {
    ($call:expr, $($kind:ident),+) => {
        match Box::pin($call).await? {
            $(ServerResult::$kind(result) => Ok(result.into()),)+
            _ => Err(ErrorData::internal_error("The source answered another request", None)),
        }
    };
}

impl ServerHandler for Handler {
    /// Everything is offered, since any component may be dropped in later.
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_completions()
            .enable_logging()
            .enable_prompts()
            .enable_prompts_list_changed()
            .enable_resources()
            .enable_resources_list_changed()
            .enable_resources_subscribe()
            .enable_tools()
            .enable_tool_list_changed();
        let mut info = ServerConfig::new(capabilities.build());
        info.server_info = Implementation::new("belljar", env!("CARGO_PKG_VERSION"));
        info
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        let (snapshot, caller) =
            (self.host.catalog().snapshot(), CALLER.try_get().unwrap_or_default());
        Some(snapshot.tool_for(&caller, name)?.listing.clone())
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: Context,
    ) -> McpResult<InitializeResult> {
        let reply = self
            .traced("initialize", &context, async { self.negotiate_initialize(&request) })
            .await;
        context.peer.set_peer_info(request);
        self.session().client.can_answer.lock().take();
        reply
    }

    async fn discover(&self, context: Context) -> McpResult<DiscoverResult> {
        let versions = ServerHandler::supported_protocol_versions(self).into_owned();
        let found = DiscoverResult::from_server_info(versions, ServerHandler::get_info(self));
        self.traced("server/discover", &context, async { Ok(found) }).await
    }

    async fn ping(&self, context: Context) -> McpResult<()> {
        self.traced("ping", &context, async { Ok(()) }).await
    }

    /// The method's name is the caller's text, so it is no label.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: Context,
    ) -> McpResult<CustomResult> {
        let known = METHODS_WITH_PARAMS.into_iter().find(|method| *method == request.method);
        let error = match known {
            Some(method) => ErrorData::invalid_params(
                format!("The params of {method} are missing or malformed"),
                None,
            ),
            None => ErrorData::new(ErrorCode::METHOD_NOT_FOUND, request.method, None),
        };
        self.traced(known.unwrap_or("_OTHER"), &context, async { Err(error) }).await
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        context: Context,
    ) -> McpResult<ListToolsResult> {
        self.list("tools/list", request, context, |it| &it.tools).await.map(Into::into)
    }

    async fn list_prompts(
        &self,
        request: Option<PaginatedRequestParams>,
        context: Context,
    ) -> McpResult<ListPromptsResult> {
        self.list("prompts/list", request, context, |it| &it.prompts).await.map(Into::into)
    }

    async fn list_resources(
        &self,
        request: Option<PaginatedRequestParams>,
        context: Context,
    ) -> McpResult<ListResourcesResult> {
        self.list("resources/list", request, context, |it| &it.resources).await.map(Into::into)
    }

    async fn list_resource_templates(
        &self,
        request: Option<PaginatedRequestParams>,
        context: Context,
    ) -> McpResult<ListResourceTemplatesResult> {
        self.list("resources/templates/list", request, context, |it| &it.templates)
            .await
            .map(Into::into)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> McpResult<CallToolResponse> {
        let (request, resumption) = tool_request(request);
        response!(self.call(request, resumption, &context), CallToolResult, InputRequiredResult)
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> McpResult<GetPromptResponse> {
        let GetPromptRequestParams { name, arguments, input_responses, request_state, .. } =
            request;
        let resumption = Resumption::new(request_state, input_responses);
        let request = Request::GetPrompt { name, arguments: arguments.unwrap_or_default() };
        response!(self.call(request, resumption, &context), GetPromptResult, InputRequiredResult)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> McpResult<ReadResourceResponse> {
        let ReadResourceRequestParams { uri, input_responses, request_state, .. } = request;
        let resumption = Resumption::new(request_state, input_responses);
        let request = Request::ReadResource { uri };
        response!(self.call(request, resumption, &context), ReadResourceResult, InputRequiredResult)
    }

    async fn complete(
        &self,
        request: CompleteRequestParams,
        context: Context,
    ) -> McpResult<CompleteResult> {
        let ArgumentInfo { name: argument, value: typed, .. } = request.argument;
        let filled =
            Vec::from_iter(request.context.and_then(|it| it.arguments).unwrap_or_default());
        let request =
            Request::Complete(Completion { of: request.r#ref, argument, typed, filled }.into());
        response!(self.call(request, Resumption::default(), &context), CompleteResult)
    }

    async fn set_level(&self, request: SetLevelRequestParams, context: Context) -> McpResult<()> {
        *self.session().client.log_level.lock() = Some(request.level);
        self.traced("logging/setLevel", &context, async { Ok(()) }).await
    }

    async fn subscribe(&self, request: SubscribeRequestParams, context: Context) -> McpResult<()> {
        let add = async {
            let mut subscribed = self.session().subscribed.lock();
            if subscribed.len() >= MAX_SUBSCRIPTIONS || request.uri.len() > MAX_URI_BYTES {
                let limit = format!(
                    "A session may subscribe to {MAX_SUBSCRIPTIONS} URIs of up to {MAX_URI_BYTES} bytes"
                );
                return Err(ErrorData::invalid_params(limit, None));
            }
            subscribed.insert(request.uri.clone());
            Ok(())
        };
        self.traced_for(Some(&request.uri), "resources/subscribe", &context, add).await
    }

    async fn unsubscribe(
        &self,
        request: UnsubscribeRequestParams,
        context: Context,
    ) -> McpResult<()> {
        self.session().subscribed.lock().remove(&request.uri);
        self.traced_for(Some(&request.uri), "resources/unsubscribe", &context, async { Ok(()) })
            .await
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let session = self.session();
        session.following.get_or_init(|| {
            let changes = Changes::follow(self.host.clone(), caller(&context.extensions));
            changes.push_to(context.peer, session.subscribed.clone())
        });
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> McpResult<()> {
        let context = subscription.request_context();
        let changes = Changes::follow(self.host.clone(), caller(&context.extensions));
        // The span is of opening the stream, which may stay open for days.
        self.traced("subscriptions/listen", context, async { Ok(()) }).await?;
        Box::pin(changes.stream_to(&subscription)).await;
        Ok(())
    }
}
