//! A TypeScript tool project as a component: the engine, after it has run the top-level code.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, bail};
use belljar_npm::snapshot::{self, Value};
use wasmtime::Store;
use wasmtime::component::Instance;

use super::start_up::{Words, instrumented, read_state};
use crate::sandbox::{
    Environment, Grants, LimitSettings, Program, ProgramLoader, Sandbox, State, Stop, Work,
    on_own_thread,
};

/// Runs `script` with no grants. The outcome is an ordinary component of the `tool` world.
pub async fn snapshot(engine: Vec<u8>, script: String) -> Result<Vec<u8>> {
    let engine: Arc<[u8]> = engine.into();
    let program = instrumented(&ProgramLoader::new()?, engine.clone()).await?;
    let limits = LimitSettings::default().over(&LimitSettings::default());
    let environment = Environment::for_start_up(Sandbox::for_start_up(Grants::default(), limits));
    let work = Start { script, program: program.clone() };
    let why = match environment.run_to_timeout(&program, work).await {
        Ok(Ok(state)) => return on_own_thread(move || snapshot::take(&engine, state)).await,
        _ if environment.usage.lock().shortage.is_some() => {
            format!("its top-level code needs over {} of memory", limits.memory)
        }
        Ok(Err(why)) => why,
        Err(Stop::Timeout) => format!("its top-level code ran for over {}", limits.timeout),
        Err(Stop::Trap(cause)) => format!("its top-level code crashed: {cause}"),
        Err(other) => format!("its top-level code was stopped at a limit ({other:?})"),
    };
    bail!("{why}{}", Words(environment.start_up_output()))
}

struct Start {
    script: String,
    program: Program,
}

impl Work for Start {
    type Output = Result<HashMap<String, Value>, String>;

    async fn run(
        self,
        store: &mut Store<State>,
        instance: Instance,
    ) -> wasmtime::Result<Self::Output> {
        let start = instance.get_typed_func::<_, (Option<String>,)>(&mut *store, "wizer-start")?;
        match start.call_async(&mut *store, (self.script,)).await? {
            (Some(why),) => Ok(Err(why)),
            (None,) => read_state(store, instance, &self.program).await.map(Ok),
        }
    }
}
