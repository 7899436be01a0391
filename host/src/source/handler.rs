//! A component that is an MCP server behind `wasi:http/incoming-handler`. Its requests are handed
//! to it in memory, and all of one call's go to one instance.

use std::pin::pin;
use std::sync::Arc;

use anyhow::{Result, bail};
use futures::future::{BoxFuture, Either, select};
use http::{HeaderValue, Uri, header};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::mpsc;
use wasmparser::{Parser, Payload};
use wasmtime::Store;
use wasmtime::component::Instance;
use wasmtime_wasi_http::WasiHttpView;
use wasmtime_wasi_http::p2::bindings::ProxyIndices;
use wasmtime_wasi_http::p2::bindings::http::types::Scheme;

use super::protocol::http::{Address, Client, Delivery, Link, Route, Trouble};
use super::protocol::{Listing, Reply, Server, Transport};
use super::{Fault, Source, Spec};
use crate::sandbox::{Environment, Program, Sandbox, State, Stop, Work, on_own_thread};

/// Tried in turn. SDKs refuse any other host, as a guard against DNS rebinding.
const URLS: [&str; 2] = ["http://localhost/mcp", "http://localhost/"];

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
    let mut surveyed = Ok(Err(Trouble::Ended));
    for url in URLS {
        handler.url = Uri::from_static(url);
        surveyed = handler.survey(spec).await;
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
        Ok(Err(trouble)) => trouble.to_string(),
        Err(Stop::NoSlot) => {
            bail!(std::io::Error::other("every instance slot of the host is taken"))
        }
        Err(Stop::Timeout) => format!("it ran past its timeout of {}", spec.limits.timeout),
        Err(Stop::Trap(cause)) => format!("it crashed: {cause}"),
        Err(other) => format!("{other:?}"),
    };
    bail!("it exports wasi:http/incoming-handler, but is no MCP server at /mcp or /: {cause}")
}

impl Handler {
    async fn survey(&self, spec: &Spec) -> Result<Result<Listing, Trouble>, Stop> {
        let sandbox = Sandbox::for_start_up(spec.grants.clone(), spec.limits);
        let environment = Environment::for_start_up(sandbox);
        let (mut link, serve) = self.link(&environment);
        let talk = async move { self.client.survey(&mut link).await };
        tokio::select! {
            surveyed = self.beside_instance(&environment, serve, talk) => surveyed,
            () = environment.clock.expired() => Err(Stop::Timeout),
        }
    }

    fn link<'a>(&'a self, environment: &'a Environment) -> (Link<'a>, Serve) {
        let (sender, deliveries) = mpsc::unbounded_channel();
        let address = Address { route: Route::Instance(sender), url: self.url.clone() };
        (Link::new(environment, address, &self.tools), Serve(deliveries))
    }

    /// The instance serves until `talk` has dropped its link.
    async fn beside_instance<T>(
        &self,
        environment: &Environment,
        serve: Serve,
        talk: impl Future<Output = Result<T, Trouble>>,
    ) -> Result<Result<T, Trouble>, Stop> {
        match select(pin!(talk), pin!(environment.run(&self.program, serve))).await {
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
    ) -> BoxFuture<'a, Result<Reply, Fault>> {
        let (mut link, serve) = self.link(environment);
        // A session lasts as long as the instance that holds it.
        let owner = environment.kept.as_ref().and(environment.rights.owner.as_ref());
        let talk = async move {
            self.client.connect(&mut link, owner, None).await?;
            link.call(method, params).await
        };
        Box::pin(async move {
            Ok(self.beside_instance(environment, serve, talk).await.map_err(Fault::Stopped)??)
        })
    }

    fn program(&self) -> Option<&Program> {
        Some(&self.program)
    }
}

struct Serve(mpsc::UnboundedReceiver<Delivery>);

impl Work for Serve {
    type Output = ();

    async fn run(mut self, store: &mut Store<State>, instance: Instance) -> wasmtime::Result<()> {
        let proxy = wasmtime_wasi_http::p2::bindings::Proxy::new(&mut *store, &instance)?;
        while let Some((mut request, sender)) = self.0.recv().await {
            request.headers_mut().insert(header::HOST, HeaderValue::from_static("localhost"));
            // Kept here too, so that a handler which returns without a response is not waited for.
            let sender = Arc::new(Mutex::new(Some(sender)));
            let (mut http, for_handler) = (store.data_mut().http(), sender.clone());
            let request = http.new_incoming_request(Scheme::Http, request)?;
            let response = http.new_response_outparam_from_callback(move |response| {
                for_handler.lock().take().zip(response.ok()).map(|(to, it)| to.send(it).ok());
            })?;
            proxy.wasi_http_incoming_handler().call_handle(&mut *store, request, response).await?;
            sender.lock().take();
        }
        Ok(())
    }
}
