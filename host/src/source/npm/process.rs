//! A server inside an instance of the engine, by its standard input and output.

use serde_json::Value;
use wasmtime::Store;
use wasmtime::component::{ComponentNamedList, ComponentType, Instance, Lift, Lower, TypedFunc};
use wasmtime::error::Context;

use crate::sandbox::State;
use crate::source::protocol::Connection;

const INTERFACE: &str = "belljar:npm/server";
/// A longer line is no notice of a new list, and is not parsed for one.
const NOTICE_BYTES: usize = 256;

#[derive(ComponentType, Lift)]
#[component(variant)]
enum Output {
    #[component(name = "text")]
    Text(String),
    #[component(name = "exited")]
    Exited(i32),
    #[component(name = "idle")]
    Idle,
}

/// Why no message came.
#[derive(Debug, thiserror::Error)]
pub(super) enum Silence {
    #[error("it exited with status {0}")]
    Exited(i32),
    #[error("it stopped working without answering")]
    Idle,
    #[error("it wrote a line far over its output limit")]
    Endless,
}

pub(super) struct Process<'a> {
    store: &'a mut Store<State>,
    instance: Instance,
    output: String,
    /// Where in `output` the next line begins.
    taken: usize,
    /// Whether it has said that its tools, prompts or resources are no longer as it listed them.
    pub lists_changed: bool,
}

impl<'a> Process<'a> {
    pub fn new(store: &'a mut Store<State>, instance: Instance) -> Self {
        Self { store, instance, output: String::new(), taken: 0, lists_changed: false }
    }

    /// Calls a function of `npm/js/engine/wit/engine.wit`.
    pub async fn call<P, R>(&mut self, name: &str, params: P) -> wasmtime::Result<R>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        R: ComponentNamedList + Lift + Send + Sync + 'static,
    {
        let function: TypedFunc<P, R> = export(self.store, self.instance, INTERFACE, name)?;
        function.call_async(&mut *self.store, params).await
    }
}

pub(super) fn export<P, R>(
    store: &mut Store<State>,
    instance: Instance,
    interface: &str,
    name: &str,
) -> wasmtime::Result<TypedFunc<P, R>>
where
    P: ComponentNamedList + Lower,
    R: ComponentNamedList + Lift,
{
    let interface = instance.get_export_index(&mut *store, None, interface);
    let index = instance.get_export_index(&mut *store, interface.as_ref(), name);
    instance.get_typed_func(store, index.context("its engine is not Belljar's")?)
}

fn announces_new_list(line: &str) -> bool {
    let is_notice =
        |it: Value| it["method"].as_str().is_some_and(|it| it.ends_with("/list_changed"));
    line.len() < NOTICE_BYTES
        && line.contains("list_changed")
        && serde_json::from_str(line).is_ok_and(is_notice)
}

impl Connection for Process<'_> {
    type Error = wasmtime::Error;

    async fn send(&mut self, message: String) -> wasmtime::Result<()> {
        self.call("write", (message + "\n",)).await
    }

    async fn receive(&mut self) -> wasmtime::Result<String> {
        let mut searched = self.taken;
        loop {
            if let Some(length) = memchr::memchr(b'\n', &self.output.as_bytes()[searched..]) {
                let line = self.output[self.taken..searched + length].to_owned();
                self.taken = searched + length + 1;
                self.lists_changed |= announces_new_list(&line);
                return Ok(line);
            }
            self.output.drain(..std::mem::take(&mut self.taken));
            searched = self.output.len();
            if searched > self.store.hostcall_fuel() {
                return Err(Silence::Endless.into());
            }
            match self.call("read", ()).await? {
                (Output::Text(text),) => self.output += &text,
                (Output::Exited(status),) => return Err(Silence::Exited(status).into()),
                (Output::Idle,) => return Err(Silence::Idle.into()),
            }
        }
    }
}
