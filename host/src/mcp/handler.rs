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
use super::lists::Page;
use super::origin;
use crate::catalog::{Directory, Listed, Snapshot};
use crate::invoke::{Caller, Host, Origin};

const MAX_SUBSCRIPTIONS: usize = 1000;
const MAX_URI_BYTES: usize = 4096;
/// Every revision has these. rmcp takes one for a custom method when its params do not parse.
const METHODS_WITH_PARAMS: [&str; 3] = ["prompts/get", "resources/read", "completion/complete"];

pub(super) type Context = RequestContext<RoleServer>;
pub(super) type Reply<T> = Result<T, ErrorData>;

tokio::task_local! {
    static CALLER: Option<Arc<Caller>>;
}

pub struct Handler {
    pub(super) host: Arc<Host>,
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
        caller: Option<Arc<Caller>>,
        request: F,
    ) -> impl Future<Output = F::Output> {
        CALLER.scope(caller, request)
    }

    fn session(&self) -> &Session {
        self.session.get_or_init(Session::default)
    }

    /// The least level of log message that the client wants, if it wants any.
    pub(super) fn log_level(&self, context: &Context, legacy: bool) -> Option<LoggingLevel> {
        let of_session = || self.session().log_level.lock().unwrap_or(LoggingLevel::Info);
        context.meta.log_level().or_else(|| legacy.then(of_session))
    }

    pub(super) fn origin(&self, context: &Context) -> Origin {
        let Context { id, meta, extensions, ct, .. } = context;
        origin::read(&self.host, id, meta, context.protocol_version(), extensions.get(), ct.clone())
    }

    /// Gives a request that runs no component its span.
    async fn traced<T>(
        &self,
        method: &'static str,
        context: &Context,
        answer: impl Future<Output = Reply<T>>,
    ) -> Reply<T> {
        let operation = self.host.begin(method, &self.origin(context));
        let reply = answer.await;
        self.host.end(operation, reply.as_ref().err());
        reply
    }

    async fn list<L: Clone, D>(
        &self,
        method: &'static str,
        request: Option<PaginatedRequestParams>,
        context: Context,
        directory: fn(&Snapshot) -> &Directory<Listed<L, D>>,
    ) -> Reply<Page<L>> {
        let page = async {
            let (snapshot, caller) =
                (self.host.catalog().listable().await, caller(&context.extensions));
            Page::of(directory(&snapshot), request.and_then(|it| it.cursor), caller.as_deref())
        };
        self.traced(method, &context, page).await
    }
}

fn caller(extensions: &Extensions) -> Option<Arc<Caller>> {
    extensions.get::<Parts>()?.extensions.get().cloned()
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
        let (snapshot, caller) = (self.host.catalog().snapshot(), CALLER.try_get().ok().flatten());
        let tool = snapshot.tools.get(name).filter(|tool| Caller::may_use(caller.as_deref(), tool));
        Some(tool?.listing.clone())
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: Context,
    ) -> Reply<InitializeResult> {
        let reply = self
            .traced("initialize", &context, async { self.negotiate_initialize(&request) })
            .await;
        context.peer.set_peer_info(request);
        reply
    }

    async fn discover(&self, context: Context) -> Reply<DiscoverResult> {
        let versions = ServerHandler::supported_protocol_versions(self).into_owned();
        let found = DiscoverResult::from_server_info(versions, ServerHandler::get_info(self));
        self.traced("server/discover", &context, async { Ok(found) }).await
    }

    async fn ping(&self, context: Context) -> Reply<()> {
        self.traced("ping", &context, async { Ok(()) }).await
    }

    /// The method's name is the caller's text, so it is no label.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: Context,
    ) -> Reply<CustomResult> {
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
    ) -> Reply<ListToolsResult> {
        self.list("tools/list", request, context, |it| &it.tools).await.map(Into::into)
    }

    async fn list_prompts(
        &self,
        request: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Reply<ListPromptsResult> {
        self.list("prompts/list", request, context, |it| &it.prompts).await.map(Into::into)
    }

    async fn list_resources(
        &self,
        request: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Reply<ListResourcesResult> {
        self.list("resources/list", request, context, |it| &it.resources).await.map(Into::into)
    }

    async fn list_resource_templates(
        &self,
        request: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Reply<ListResourceTemplatesResult> {
        self.list("resources/templates/list", request, context, |it| &it.templates)
            .await
            .map(Into::into)
    }

    // Boxed, since rmcp moves one future as large as the largest of these for every request.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Reply<CallToolResponse> {
        Box::pin(self.answer_call(request, &context)).await
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Reply<GetPromptResponse> {
        Box::pin(self.answer_prompt(request, &context)).await
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Reply<ReadResourceResponse> {
        Box::pin(self.answer_read(request, &context)).await
    }

    async fn complete(
        &self,
        request: CompleteRequestParams,
        context: Context,
    ) -> Reply<CompleteResult> {
        Box::pin(self.answer_completion(request, &context)).await
    }

    async fn set_level(&self, request: SetLevelRequestParams, context: Context) -> Reply<()> {
        *self.session().log_level.lock() = Some(request.level);
        self.traced("logging/setLevel", &context, async { Ok(()) }).await
    }

    async fn subscribe(&self, request: SubscribeRequestParams, context: Context) -> Reply<()> {
        let add = async {
            let mut subscribed = self.session().subscribed.lock();
            if subscribed.len() >= MAX_SUBSCRIPTIONS || request.uri.len() > MAX_URI_BYTES {
                let limit = format!(
                    "A session may subscribe to {MAX_SUBSCRIPTIONS} URIs of up to {MAX_URI_BYTES} bytes"
                );
                return Err(ErrorData::invalid_params(limit, None));
            }
            subscribed.insert(request.uri);
            Ok(())
        };
        self.traced("resources/subscribe", &context, add).await
    }

    async fn unsubscribe(&self, request: UnsubscribeRequestParams, context: Context) -> Reply<()> {
        self.session().subscribed.lock().remove(&request.uri);
        self.traced("resources/unsubscribe", &context, async { Ok(()) }).await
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

    async fn listen(&self, subscription: SubscriptionContext) -> Reply<()> {
        let context = subscription.request_context();
        let changes = Changes::follow(self.host.clone(), caller(&context.extensions));
        // The span is of opening the stream, which may stay open for days.
        self.traced("subscriptions/listen", context, async { Ok(()) }).await?;
        Box::pin(changes.stream_to(&subscription)).await;
        Ok(())
    }
}
