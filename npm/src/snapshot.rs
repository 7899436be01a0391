//! A started engine as a new component, so that each instance begins where start-up ended.
//!
//! The host runs what [`instrument`] gives, reads each function of [`STATE_INTERFACE`], and hands
//! the values to [`take`].

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, ensure};
use futures::FutureExt;
use wasmtime_wizer::{ComponentInstanceState, Wizer};

pub const STATE_INTERFACE: &str = "wasmtime:wizer/access";

pub enum Value {
    Memory(Vec<u8>),
    /// The bits of a global of any type.
    Global(u64),
}

/// `engine`, with exports that read its memories and globals.
pub fn instrument(engine: &[u8]) -> Result<Vec<u8>> {
    Ok(Wizer::new().instrument_component(engine).map_err(invalid)?.1)
}

/// `engine`, beginning with these values. It blocks.
pub fn take(engine: &[u8], values: HashMap<String, Value>) -> Result<Vec<u8>> {
    let wizer = Wizer::new();
    let (context, _) = wizer.instrument_component(engine).map_err(invalid)?;
    let mut state = State { values, complete: true };
    let taken = wizer.snapshot_component(&context, &mut state).now_or_never();
    ensure!(state.complete, "a part of the engine's state was not read");
    taken.context("the snapshot waited for something")?.map_err(invalid)
}

fn invalid(error: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("its engine is damaged ({error}); delete the file, and run `belljar sync`")
}

struct State {
    values: HashMap<String, Value>,
    complete: bool,
}

impl State {
    fn global(&mut self, name: &str) -> u64 {
        let Some(Value::Global(bits)) = self.values.get(name) else {
            self.complete = false;
            return 0;
        };
        *bits
    }
}

impl ComponentInstanceState for State {
    async fn call_func_ret_list_u8(
        &mut self,
        _: &str,
        name: &str,
        take: impl FnOnce(&[u8]) + Send,
    ) {
        match self.values.get(name) {
            Some(Value::Memory(bytes)) => take(bytes),
            _ => self.complete = false,
        }
    }

    async fn call_func_ret_s32(&mut self, _: &str, name: &str) -> i32 {
        self.global(name) as i32
    }

    async fn call_func_ret_s64(&mut self, _: &str, name: &str) -> i64 {
        self.global(name) as i64
    }

    async fn call_func_ret_f32(&mut self, _: &str, name: &str) -> u32 {
        self.global(name) as u32
    }

    async fn call_func_ret_f64(&mut self, _: &str, name: &str) -> u64 {
        self.global(name)
    }
}
