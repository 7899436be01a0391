//! Starting a server in the sandbox, and keeping the outcome as a component.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use belljar_npm::snapshot::{self, STATE_INTERFACE, Value};
use belljar_telemetry::redact::Redactor;
use tokio::sync::Semaphore;
use wasmtime::Store;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Instance, WasmList};
use wasmtime::error::Context;

use super::given::Given;
use super::process::{Process, Silence, export};
use crate::sandbox::{
    Environment, Program, ProgramLoader, Sandbox, State, Stop, Work, on_own_thread,
};
use crate::source::protocol::{self, Listing};
use crate::source::{Spec, sha256};

/// Each holds a few copies of a server's memory.
static AT_ONCE: Semaphore = Semaphore::const_new(4);
const MAX_LISTINGS: usize = 3;

/// A server that gave up by itself, most likely for want of something that a manifest can give.
#[derive(Debug, thiserror::Error)]
#[error("{what}{words}; give it the variables, arguments or mounts that it needs, in its manifest")]
pub struct NotReady {
    pub what: String,
    pub words: Words,
}

/// The end of what it printed, without its secrets.
#[derive(Debug)]
pub struct Words(pub String);

impl std::fmt::Display for Words {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.0.is_empty() { Ok(()) } else { write!(f, ", after it printed {:?}", self.0) }
    }
}

/// A program whose instances begin with the server started. It is cached under `key`, unless
/// start-up looked into a mount.
pub(super) async fn snapshot(
    programs: &Arc<ProgramLoader>,
    (engine, bundle): (Arc<[u8]>, String),
    spec: &Spec,
    key: Option<String>,
) -> Result<Program> {
    let program = instrumented(programs, engine.clone()).await?;
    let _turn = AT_ONCE.acquire().await?;
    let work = StartUp { bundle, given: Given::by(&spec.grants), program: program.clone() };
    let Started { state, read_mounts } = run(&program, work, spec).await?;
    let bytes = on_own_thread(move || snapshot::take(&engine, state)).await?;
    let turn = programs.compiler_turn(bytes.len()).await?;
    programs.compile(bytes, key.filter(|_| !read_mounts), &turn).await
}

/// The same for every server.
pub(super) async fn instrumented(
    programs: &Arc<ProgramLoader>,
    engine: Arc<[u8]>,
) -> Result<Program> {
    let loader = programs.clone();
    let (bytes, digest, cached) = on_own_thread(move || {
        let bytes = snapshot::instrument(&engine)?;
        let digest = sha256(&bytes);
        let cached = loader.cached(&digest).transpose()?;
        Ok((bytes, digest, cached))
    })
    .await?;
    if let Some(program) = cached {
        return Ok(program);
    }
    let turn = programs.compiler_turn(bytes.len()).await?;
    programs.compile(bytes, digest, &turn).await
}

/// Runs `work` under the manifest's limits, with its mounts read-only and no network. The work's
/// own error says how the server gave up.
pub(super) async fn run<T>(
    program: &Program,
    work: impl Work<Output = Result<T, String>>,
    spec: &Spec,
) -> Result<T> {
    let sandbox = Sandbox::for_start_up(spec.grants.clone(), spec.limits);
    let environment = Environment::for_start_up(sandbox);
    let ran = environment.run_to_timeout(program, work).await;
    let redactor = Redactor::new(Given::by(&spec.grants).private);
    let words = Words(redactor.hide_secrets(&environment.start_up_output()).into());
    let (timeout, memory) = (spec.limits.timeout, spec.limits.memory);
    let stdio = "check that its `args` select the stdio transport";
    Err(match ran {
        Ok(Ok(done)) => return Ok(done),
        _ if environment.usage.lock().shortage.is_some() => {
            anyhow!(
                "its start-up needs over {memory}; raise `memory` under [limits] in its manifest"
            )
        }
        Ok(Err(what)) => NotReady { what: redactor.hide_secrets(&what).into(), words }.into(),
        Err(Stop::Timeout) => anyhow!(
            "it had not answered at its timeout of {timeout}{words}; {stdio}, or raise `timeout` \
             under [limits] in its manifest"
        ),
        Err(Stop::Trap(cause)) => anyhow!("its start-up failed: {cause}{words}; {stdio}"),
        Err(Stop::NoSlot) => std::io::Error::other("the host has no room for an instance").into(),
        Err(other) => anyhow!("its start-up was stopped at a limit ({other:?}){words}"),
    })
}

struct StartUp {
    bundle: String,
    given: Given,
    program: Program,
}

struct Started {
    state: HashMap<String, Value>,
    read_mounts: bool,
}

impl Work for StartUp {
    type Output = Result<Started, String>;

    async fn run(
        self,
        store: &mut Store<State>,
        instance: Instance,
    ) -> wasmtime::Result<Self::Output> {
        let environment = store.data().environment().context("start-up has ended")?;
        let Self { bundle, given, program } = self;
        let (mut process, hello) = (Process::new(store, instance), given.hello());
        let () = process.call("start", (bundle, given.args, given.env)).await?;
        let listing = match introduce(&mut process, &environment, hello).await {
            Ok(Ok(listing)) => listing,
            Ok(Err(error)) => {
                return Ok(Err(format!("it would not list its tools ({})", error.message)));
            }
            Err(error) => match error.downcast_ref() {
                Some(exit @ Silence::Exited(_)) => return Ok(Err(format!("at start-up, {exit}"))),
                _ => return Err(error),
            },
        };
        let () = process.call("suspend", (serde_json::to_string(&listing)?,)).await?;
        let state = read_state(store, instance, &program).await?;
        Ok(Ok(Started { state, read_mounts: store.data().looked_into_mounts }))
    }
}

async fn introduce(
    process: &mut Process<'_>,
    environment: &Environment,
    hello: serde_json::Value,
) -> wasmtime::Result<Result<Listing, rmcp::ErrorData>> {
    let hello = match protocol::request(process, environment, "initialize", hello).await? {
        Ok(hello) => hello,
        Err(error) => return Ok(Err(error)),
    };
    protocol::notify(process, "notifications/initialized").await?;
    // Some servers add to their lists a moment after they have begun to answer.
    for _ in 1..MAX_LISTINGS {
        let listing = Listing::fetch(process, environment, &hello).await?;
        if !std::mem::take(&mut process.lists_changed) {
            return Ok(listing);
        }
    }
    Listing::fetch(process, environment, &hello).await
}

/// The engine has memories, and globals of 32 and 64 bits.
pub(super) async fn read_state(
    store: &mut Store<State>,
    instance: Instance,
    program: &Program,
) -> wasmtime::Result<HashMap<String, Value>> {
    let (kind, engine) = (program.component().component_type(), program.pre.engine());
    let interface = kind.get_export(engine, STATE_INTERFACE).map(|it| it.ty);
    let Some(ComponentItem::ComponentInstance(interface)) = interface else {
        wasmtime::bail!("its engine has no state")
    };
    let names: Vec<_> = interface.exports(engine).map(|(name, _)| name.to_owned()).collect();
    // The `memory` limit has bounded what is copied.
    store.set_hostcall_fuel(usize::MAX);
    let mut state = HashMap::new();
    for name in names {
        let value = if let Ok(read) = export(store, instance, STATE_INTERFACE, &name) {
            let (memory,): (WasmList<u8>,) = read.call_async(&mut *store, ()).await?;
            Value::Memory(memory.as_le_slice(&*store).to_vec())
        } else if let Ok(read) = export(store, instance, STATE_INTERFACE, &name) {
            let (bits,): (i32,) = read.call_async(&mut *store, ()).await?;
            Value::Global(bits as u64)
        } else {
            let read = export(store, instance, STATE_INTERFACE, &name)?;
            let (bits,): (i64,) = read.call_async(&mut *store, ()).await?;
            Value::Global(bits as u64)
        };
        state.insert(name, value);
    }
    Ok(state)
}
