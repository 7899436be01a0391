//! A component that is an MCP server behind `wasi:http/incoming-handler`. Its requests are handed
//! to it in memory.

use std::pin::pin;
use std::sync::Arc;

use anyhow::{Result, bail};
use futures::future::{BoxFuture, Either, select};
use http::{HeaderValue, Response, Uri, header};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use wasmparser::{Parser, Payload};
use wasmtime::Store;
use wasmtime::component::Instance;
use wasmtime_wasi_http::p2::bindings::http::types::{ErrorCode, Scheme};
use wasmtime_wasi_http::p2::bindings::{Proxy, ProxyIndices};
use wasmtime_wasi_http::{WasiBody, WasiHttpView};

use super::protocol::http::{Address, Client, Delivery, Link, Route, SESSION_ID, Trouble};
use super::protocol::{Listing, RawResult, Server, Transport};
use super::{Fault, Source, Spec};
use crate::sandbox::{Environment, Program, Sandbox, State, Stop, Work, on_own_thread};

/// Tried in turn. SDKs refuse any other host, as a guard against DNS rebinding.
const URLS: [&str; 2] = ["http://localhost/mcp", "http://localhost/"];

type Deliveries = mpsc::UnboundedReceiver<Delivery>;

struct Handler {
    program: Program,
    url: Uri,
    client: Client,
    tools: Vec<Value>,
}

pub(super) fn is_exported(program: &Program) -> bool {
    ProxyIndices::new(&program.pre).is_ok()
}

/// Says so before the compiler or the linker can fail with something less plain.
pub(super) fn refuse_wasi_3(component: &[u8]) -> Result<()> {
    let (mut names, mut depth) = (Vec::new(), 0);
    for payload in Parser::new(0).parse_all(component).map_while(Result::ok) {
        match payload {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(all) if depth == 1 => {
                names.extend(all.into_iter().map_while(Result::ok).map(|it| it.name.name));
            }
            Payload::ComponentExportSection(all) if depth == 1 => {
                names.extend(all.into_iter().map_while(Result::ok).map(|it| it.name.name));
            }
            _ => {}
        }
    }
    if let Some(name) = names.iter().rfind(|it| it.starts_with("wasi:") && it.contains("@0.3.")) {
        bail!(
            "it uses WASI 0.3 ({name}), which Belljar will run once Wasmtime supports that for \
             production; rebuild it against WASI 0.2, or run it elsewhere and `belljar add mcp:URL`"
        );
    }
    Ok(())
}

/// Asks the server what it offers, with its manifest's variables and mounts but no network.
pub(super) async fn load(program: Program, digest: String, spec: &Spec) -> Result<Arc<dyn Source>> {
    let mut handler =
        Handler { program, url: Uri::default(), client: Client::default(), tools: Vec::new() };
    let environment =
        Environment::for_start_up(Sandbox::for_start_up(spec.grants.clone(), spec.limits));
    let mut surveyed = Ok(Err(Trouble::Ended));
    for url in URLS {
        handler.url = Uri::from_static(url);
        surveyed = handler.survey(&environment).await;
        if !matches!(&surveyed, Ok(Err(trouble)) if trouble.is_wrong_address()) {
            break;
        }
    }
    let cause = match surveyed {
        Ok(Ok(listing)) => {
            handler.tools.clone_from(&listing.tools);
            return on_own_thread(|| Ok(Arc::new(Server::new(digest, listing, handler)) as _))
                .await;
        }
        _ if environment.usage.lock().shortage.is_some() => {
            format!("it needs over {} of memory", spec.limits.memory)
        }
        Ok(Err(trouble)) => trouble.to_string(),
        Err(Stop::NoSlot) => {
            bail!(std::io::Error::other("every instance slot of the host is taken"))
        }
        Err(Stop::Timeout) => format!("it ran past its timeout of {}", spec.limits.timeout),
        Err(Stop::Trap(cause)) => format!("it crashed: {cause}"),
        Err(other) => format!("{other:?}"),
    };
    let printed = Some(environment.start_up_output()).filter(|it| !it.is_empty());
    let printed = printed.map(|it| format!("; it printed: {it}")).unwrap_or_default();
    bail!(
        "it exports wasi:http/incoming-handler, but is no MCP server at /mcp or /: {cause}{printed}"
    )
}

impl Handler {
    async fn survey(&self, environment: &Environment) -> Result<Result<Listing, Trouble>, Stop> {
        let (mut link, deliveries) = self.link(environment);
        let talk = async move { self.client.survey(&mut link).await };
        tokio::select! {
            surveyed = self.beside_instance(environment, deliveries, talk) => surveyed,
            () = environment.clock.expired() => Err(Stop::Timeout),
        }
    }

    fn link<'a>(&'a self, environment: &'a Environment) -> (Link<'a>, Deliveries) {
        let (sender, deliveries) = mpsc::unbounded_channel();
        let address = Address { route: Route::Instance(sender), url: self.url.clone() };
        (Link::new(environment, address, &self.tools), deliveries)
    }

    /// The component serves until `talk` has dropped its link.
    async fn beside_instance<T>(
        &self,
        environment: &Environment,
        mut deliveries: Deliveries,
        talk: impl Future<Output = Result<T, Trouble>>,
    ) -> Result<Result<T, Trouble>, Stop> {
        let serving = async {
            while let Some(first) = deliveries.recv().await {
                deliveries = environment.run(&self.program, Serve { first, deliveries }).await?;
            }
            Ok(())
        };
        match select(pin!(talk), pin!(serving)).await {
            // What a server does after its reply, such as ending its spans, cannot undo the reply.
            Either::Left((Ok(said), serving)) => {
                serving.await.ok();
                Ok(Ok(said))
            }
            // A crash explains why the answer broke off.
            Either::Left((broken @ Err(Trouble::Ended | Trouble::Unreachable(_)), serving)) => {
                serving.await.map(|()| broken)
            }
            Either::Left((failed, _)) => Ok(failed),
            Either::Right((served, talk)) => {
                served?;
                Ok(talk.await)
            }
        }
    }
}

impl Transport for Handler {
    fn exchange<'a>(
        &'a self,
        environment: &'a Environment,
        method: &'static str,
        params: Value,
    ) -> BoxFuture<'a, Result<RawResult, Fault>> {
        let (mut link, deliveries) = self.link(environment);
        // A session lasts as long as the instance that holds it.
        let owner = environment.kept.as_ref().and(environment.rights.owner.as_ref());
        let talk = async move {
            self.client.connect(&mut link, owner, None).await?;
            link.call(method, params).await
        };
        Box::pin(async move {
            Ok(self
                .beside_instance(environment, deliveries, talk)
                .await
                .map_err(Fault::Stopped)??)
        })
    }

    fn program(&self) -> Option<&Program> {
        Some(&self.program)
    }
}

/// Many components, such as those made of JavaScript, can handle only one request in an instance.
/// So an instance goes on to the next only if it has opened a session, which it may hold in memory.
struct Serve {
    first: Delivery,
    deliveries: Deliveries,
}

impl Work for Serve {
    type Output = Deliveries;

    async fn run(
        mut self,
        store: &mut Store<State>,
        instance: Instance,
    ) -> wasmtime::Result<Deliveries> {
        let proxy = Proxy::new(&mut *store, &instance)?;
        let has_session = handle(store, &proxy, self.first).await?;
        while has_session && let Some(next) = self.deliveries.recv().await {
            handle(store, &proxy, next).await?;
        }
        Ok(self.deliveries)
    }
}

/// True if the response names a session.
async fn handle(
    store: &mut Store<State>,
    proxy: &Proxy,
    (mut request, sender): Delivery,
) -> wasmtime::Result<bool> {
    request.headers_mut().insert(header::HOST, HeaderValue::from_static("localhost"));
    let (set, response) = oneshot::channel();
    let mut http = store.data_mut().http();
    let request = http.new_incoming_request(Scheme::Http, request)?;
    let out = http.new_response_outparam(set)?;
    let handling = pin!(proxy.wasi_http_incoming_handler().call_handle(store, request, out));
    let pass_on = |response: Option<Result<Response<WasiBody>, ErrorCode>>| {
        let Some(Ok(response)) = response else { return false };
        let has_session = response.headers().contains_key(SESSION_ID);
        sender.send(response).ok();
        has_session
    };
    match select(response, handling).await {
        Either::Left((response, handling)) => {
            let has_session = pass_on(response.ok());
            handling.await.map(|()| has_session)
        }
        // A handler that has returned without a response is not waited for.
        Either::Right((handled, mut response)) => {
            handled.map(|()| pass_on(response.try_recv().ok()))
        }
    }
}
