//! `[store]`: the component's own keys and values, through `wasi:keyvalue`.

mod atomics;
mod batch;
mod buckets;

use schemars::JsonSchema;
use serde::Deserialize;
use wasmtime::component::Linker;

pub(super) use self::batch::adapted;
use super::call::Advice;
use super::{Environment, State, workers};
use crate::config::Size;
use crate::recorder::Capability;
use crate::sandbox::store::{Action, Operation, Refusal, Reply};

/// What Wasmtime and wasmCloud serve.
const DRAFT: &str = "0.2.0-draft";
/// What Spin serves, and the SDKs import.
const DRAFT_2: &str = "0.2.0-draft2";
const USUAL_MIB: u64 = 16;

/// Keys and values that last between calls, restarts and updates, through wasi:keyvalue.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table: write [store] on a line of its own")]
pub struct StoreGrant {
    /// How much they may take. Default "16MiB".
    pub size: Size,
}

impl Default for StoreGrant {
    fn default() -> Self {
        Self { size: Size(USUAL_MIB << 20) }
    }
}

pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    buckets::link(linker)?;
    atomics::link(linker)?;
    batch::link(linker)
}

impl Environment {
    async fn use_store(&self, operation: Operation) -> Result<Reply, Refusal> {
        operation.check_limits()?;
        match self.tape.get() {
            Some(tape) => tape.store(operation, |it| self.reach_store(it)).await,
            None => self.reach_store(operation).await,
        }
    }

    async fn reach_store(&self, operation: Operation) -> Result<Reply, Refusal> {
        let Some(StoreGrant { size }) = self.sandbox.grants.store else {
            self.deny_store("a store", USUAL_MIB, operation.is_change());
            return Err(Refusal::Denied);
        };
        if matches!(operation.action, Action::Open) {
            return Ok(Reply::default());
        }
        let Some(store) = self.sandbox.holdings.store.clone() else {
            return Err(Refusal::Invalid("the store is closed while the component loads".into()));
        };
        if operation.is_change() && !self.may_write("a change to its store") {
            return Err(Refusal::Denied);
        }
        let reply = store.apply(operation, size.0, workers()).await;
        if let Err(Refusal::Full(_)) = reply {
            let doubled = size.0.div_ceil(1 << 19);
            self.deny_store(&format!("more than {size} in its store"), doubled, true);
        }
        reply
    }

    fn deny_store(&self, what: &str, mib: u64, is_write: bool) {
        let options = vec!["--store".into(), format!("{mib}MiB")];
        let advice = Advice { options, is_write, ..Advice::default() };
        self.with(|call| call.deny(Capability::Store, what, advice));
    }
}
