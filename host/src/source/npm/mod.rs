//! A server from npm as a source. Its component holds an engine and a bundle; each load starts
//! that under the manifest, or finds the snapshot of having done so.

mod given;
mod process;
pub mod project;
mod start_up;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use belljar_npm::{Label, Lock, Packed};
use futures::future::BoxFuture;
use serde_json::Value;
use wasmtime::Store;
use wasmtime::component::Instance;

use self::given::Given;
use self::process::Process;
pub use self::start_up::NotReady;
use super::protocol::{self, RawResult, Server, Transport};
use super::{Description, Fault, Invocation, Offered, Request, Source, Spec};
use crate::config::read_text;
use crate::recorder::Stream;
use crate::sandbox::{Environment, Grants, Program, ProgramLoader, State, Work, on_own_thread};

/// One caller's instance must not change what every caller is offered, or what was reviewed.
const STALE_LISTS: &str = "belljar: the server has changed its lists, but only those of start-up \
                           are offered; use its `args` or [env] to offer more from the start\n";

/// `bytes` are those of `file`, and their SHA-256 is `digest`.
pub(super) async fn load(
    programs: &Arc<ProgramLoader>,
    file: &Path,
    (bytes, digest): (Vec<u8>, String),
    spec: &Spec,
) -> Result<Arc<dyn Source>> {
    let Packed { engine, label, bundle } = Packed::read(&bytes)?;
    let given = Given::by(&spec.grants);
    let key = given.cache_key(&digest);
    let (loader, wanted, file) = (programs.clone(), key.clone(), file.to_owned());
    let cached = on_own_thread(move || {
        check_lock(&file, &label)?;
        wanted.and_then(|key| loader.cached(&key)).transpose()
    });
    let program = match cached.await? {
        Some(program) => program,
        None => start_up::snapshot(programs, (engine.into(), bundle.into()), spec, key).await?,
    };
    let listing = start_up::run(&program, ReadListing, spec).await?;
    on_own_thread(move || {
        let listing = serde_json::from_str(&listing).context("its lists nest too deeply")?;
        let mut server = Server::new(digest, listing, Started(program));
        server.description.keeps_state = true;
        Ok(Arc::new(NpmServer { server, given }) as Arc<dyn Source>)
    })
    .await
}

/// The lock of the component at `file`, if there is one beside it.
pub fn read_lock(file: &Path) -> Result<Option<Lock>> {
    let path = file.with_extension("lock");
    if path.symlink_metadata().is_err() {
        return Ok(None);
    }
    let lock = Lock::parse(&read_text(&path)?).with_context(|| {
        format!("cannot use {}; restore it, or `belljar add` the server again", path.display())
    });
    lock.map(Some)
}

fn check_lock(file: &Path, label: &Label) -> Result<()> {
    ensure!(
        read_lock(file)?.is_none_or(|lock| lock.fingerprint() == label.lock),
        "it was not built from the lock beside it; run `belljar sync`"
    );
    Ok(())
}

/// The snapshot keeps it, so that a load from the cache runs none of the server's code.
struct ReadListing;

impl Work for ReadListing {
    type Output = Result<String, String>;

    async fn run(
        self,
        store: &mut Store<State>,
        instance: Instance,
    ) -> wasmtime::Result<Self::Output> {
        let (listing,) = Process::new(store, instance).call("note", ()).await?;
        Ok(Ok(listing))
    }
}

struct NpmServer {
    server: Server<Started>,
    given: Given,
}

impl Source for NpmServer {
    fn describe(&self) -> &Description {
        self.server.describe()
    }

    fn prepare(&self, offered: Offered, request: Request) -> Result<Box<dyn Invocation>, String> {
        self.server.prepare(offered, request)
    }

    fn program(&self) -> Option<&Program> {
        self.server.program()
    }

    fn suits(&self, grants: &Grants) -> bool {
        self.given == Given::by(grants)
    }
}

/// The snapshot.
struct Started(Program);

impl Transport for Started {
    fn exchange<'a>(
        &'a self,
        environment: &'a Environment,
        method: &'static str,
        params: Value,
    ) -> BoxFuture<'a, Result<RawResult, Fault>> {
        let work = Exchange { environment: environment.clone(), method, params };
        Box::pin(async move { environment.run(&self.0, work).await.map_err(Fault::Stopped) })
    }

    fn program(&self) -> Option<&Program> {
        Some(&self.0)
    }
}

struct Exchange {
    environment: Environment,
    method: &'static str,
    params: Value,
}

impl Work for Exchange {
    type Output = RawResult;

    async fn run(
        self,
        store: &mut Store<State>,
        instance: Instance,
    ) -> wasmtime::Result<RawResult> {
        let mut process = Process::new(store, instance);
        let Self { environment, method, params } = self;
        let reply = protocol::request(&mut process, &environment, method, params).await;
        if process.lists_changed {
            environment.print(Stream::Stderr, STALE_LISTS.as_bytes());
        }
        reply
    }
}
