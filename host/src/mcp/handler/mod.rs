//! What rmcp serves one session or one stateless request with, and the steps that its methods share.

#![expect(deprecated, reason = "logging and subscriptions serve the earlier revisions")]

mod methods;

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use http::request::Parts;
use parking_lot::Mutex;
use rmcp::model::{ErrorData, Extensions, PaginatedRequestParams, RequestMetaObject, ServerResult};
use rmcp::service::RequestContext;
use rmcp::{Peer, RoleServer};
use tokio_util::sync::DropGuard;

use super::client::{McpClient, SessionClient};
use super::delivery::Delivery;
use super::lists::Page;
use super::request_info::{self, Origin};
use crate::caller::Caller;
use crate::catalog::{Index, Listed, Snapshot};
use crate::invoke::{Host, RequestInfo, Resumption};
use crate::source::Request;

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
    client: SessionClient,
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
        resumption: Resumption,
        context: &Context,
    ) -> McpResult<ServerResult> {
        let in_http = || context.extensions.get::<Parts>()?.extensions.get();
        let delivery = context.extensions.get::<Arc<Delivery>>().or_else(in_http).map(Arc::as_ref);
        self.deliver(
            request,
            resumption,
            self.info(context),
            &context.peer,
            &context.meta,
            delivery,
        )
        .await
    }

    pub(super) async fn deliver(
        &self,
        request: Request,
        resumption: Resumption,
        info: RequestInfo,
        peer: &Peer<RoleServer>,
        meta: &RequestMetaObject,
        delivery: Option<&Delivery>,
    ) -> McpResult<ServerResult> {
        let is_stateless = info.protocol.as_ref().is_some_and(|it| !it.has_initialize());
        let session = (!is_stateless).then(|| &self.session().client);
        let client = McpClient { peer, meta, delivery, session, draining: &self.host.draining };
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
