//! MCP's methods, for one session or one stateless request.

#![expect(deprecated, reason = "logging and subscriptions serve the earlier revisions")]

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use http::request::Parts;
use parking_lot::Mutex;
use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{RoleServer, ServerHandler};
use tokio_util::sync::DropGuard;

use super::changes::Changes;
use super::client::McpClient;
use super::delivery::Delivery;
use super::lists::Page;
use super::request_info::{self, Origin};
use crate::caller::Caller;
use crate::catalog::{Index, Listed, Snapshot};
use crate::invoke::{Host, RequestInfo, Resumption};
use crate::source::{Completion, Request};

const MAX_SUBSCRIPTIONS: usize = 1000;
const MAX_URI_BYTES: usize = 4096;
/// Every revision has these. rmcp takes one for a custom method when its params do not parse.
const METHODS_WITH_PARAMS: [&str; 3] = ["prompts/get", "resources/read", "completion/complete"];

pub(super) type Context = RequestContext<RoleServer>;
type McpResult<T> = Result<T, ErrorData>;

tokio::task_local! {
    static CALLER: Arc<Caller>;
}

pub struct Handler {
    host: Arc<Host>,
    session: OnceLock<Session>,
}

/// What a client of the earlier revisions sets for its whole session.
#[derive(Default)]
struct Session {
    log_level: Mutex<Option<LoggingLevel>>,
    subscribed: Arc<Mutex<HashSet<String>>>,
    /// Stops the change notifications with the session.
    following: OnceLock<DropGuard>,
}

impl Handler {
    pub fn new(host: Arc<Host>) -> Self {
        Self { host, session: OnceLock::new() }
    }

    /// Tells `get_tool` who asks, which rmcp does not. Otherwise a complaint about `Mcp-Param-*`
    /// headers would reveal a tool that the caller may not see.
    pub(super) fn on_behalf_of<F: Future>(
        caller: Arc<Caller>,
        request: F,
    ) -> impl Future<Output = F::Output> {
        CALLER.scope(caller, request)
    }

    fn session(&self) -> &Session {
        self.session.get_or_init(Session::default)
    }

    fn info(&self, context: &Context) -> RequestInfo {
        let Context { id, meta, extensions, ct, .. } = context;
        request_info::read(
            &self.host,
            id,
            meta,
            context.protocol_version(),
            Origin::of(extensions.get()),
            ct.clone(),
        )
    }

    async fn call(
        &self,
        request: Request,
        state: Option<String>,
        answers: Option<InputResponses>,
        context: &Context,
    ) -> McpResult<ServerResult> {
        let in_http = || context.extensions.get::<Parts>()?.extensions.get();
        let delivery = context.extensions.get::<Arc<Delivery>>().or_else(in_http).map(Arc::as_ref);
        let resumption = Resumption { state, answers: answers.unwrap_or_default() };
        self.deliver(request, resumption, context, delivery).await
    }

    pub(super) async fn deliver(
        &self,
        request: Request,
        resumption: Resumption,
        context: &Context,
        delivery: Option<&Delivery>,
    ) -> McpResult<ServerResult> {
        let info = self.info(context);
        let is_stateless = info.protocol.as_ref().is_some_and(|it| !it.has_initialize());
        let of_session = || self.session().log_level.lock().unwrap_or(LoggingLevel::Info);
        let log_level = context.meta.log_level().or_else(|| (!is_stateless).then(of_session));
        let client =
            McpClient { context, delivery, is_stateless, log_level, draining: &self.host.draining };
        let mut finished = self.host.call(request, resumption, info, &client).await;
        delivery.inspect(|delivery| delivery.take_from(&mut finished));
        finished.into_mcp()
    }

    /// Gives a request that runs no component its span.
    async fn traced<T>(
        &self,
        method: &'static str,
        context: &Context,
        answer: impl Future<Output = McpResult<T>>,
    ) -> McpResult<T> {
        self.traced_for(None, method, context, answer).await
    }

    async fn traced_for<T>(
        &self,
        resource: Option<&str>,
        method: &'static str,
        context: &Context,
        answer: impl Future<Output = McpResult<T>>,
    ) -> McpResult<T> {
        let info = self.info(context);
        let mut operation = self.host.begin(method, &info);
        if let Some(uri) = resource {
            self.host.note_resource(&mut operation, uri);
        }
        let reply = answer.await;
        self.host.end(operation, &info, reply.as_ref().err());
        reply
    }

    async fn list<L: Clone>(
        &self,
        method: &'static str,
        request: Option<PaginatedRequestParams>,
        context: Context,
        index: fn(&Snapshot) -> &Index<Listed<L>>,
    ) -> McpResult<Page<L>> {
        let page = async {
            let (snapshot, caller) =
                (self.host.catalog().listable().await, caller(&context.extensions));
            Page::of(index(&snapshot), request.and_then(|it| it.cursor), &caller)
        };
        self.traced(method, &context, page).await
    }
}

fn caller(extensions: &Extensions) -> Arc<Caller> {
    Origin::of(extensions.get()).caller
}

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
        let CallToolRequestParams { name, arguments, input_responses, request_state, .. } = request;
        let request =
            Request::CallTool { name: name.into(), arguments: arguments.unwrap_or_default() };
        response!(
            self.call(request, request_state, input_responses, &context),
            CallToolResult,
            InputRequiredResult
        )
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> McpResult<GetPromptResponse> {
        let GetPromptRequestParams { name, arguments, input_responses, request_state, .. } =
            request;
        let request = Request::GetPrompt { name, arguments: arguments.unwrap_or_default() };
        response!(
            self.call(request, request_state, input_responses, &context),
            GetPromptResult,
            InputRequiredResult
        )
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> McpResult<ReadResourceResponse> {
        let ReadResourceRequestParams { uri, input_responses, request_state, .. } = request;
        let request = Request::ReadResource { uri };
        response!(
            self.call(request, request_state, input_responses, &context),
            ReadResourceResult,
            InputRequiredResult
        )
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
        response!(self.call(request, None, None, &context), CompleteResult)
    }

    async fn set_level(&self, request: SetLevelRequestParams, context: Context) -> McpResult<()> {
        *self.session().log_level.lock() = Some(request.level);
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
