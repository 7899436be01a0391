//! A tool's randomness. Each draw is new, so no two instances share a sequence.

use std::convert::Infallible;

use rand::TryRng;
use wasmtime::component::Linker;
use wasmtime::{Result, ensure};
use wasmtime_wasi::WasiCtxBuilder;

use super::call::CallSlot;
use super::{Environment, State, WASI};

const MAX_RANDOM_BYTES: u64 = 4 << 20;

impl Environment {
    pub fn fill_random(&self, bytes: &mut [u8]) {
        match self.tape.get() {
            Some(tape) => tape.fill_random(bytes),
            None => rand::fill(bytes),
        }
    }
}

struct Random(CallSlot);

impl Random {
    fn draw<const N: usize>(&mut self) -> [u8; N] {
        let mut bytes = [0; N];
        let Ok(()) = self.try_fill_bytes(&mut bytes);
        bytes
    }
}

impl TryRng for Random {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(u32::from_le_bytes(self.draw()))
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(u64::from_le_bytes(self.draw()))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.0.environment().expect("a guest runs only in a call").fill_random(bytes);
        Ok(())
    }
}

/// WASI would draw each byte on its own, and Python takes 2,496 as each instance starts.
pub(super) fn link(linker: &mut Linker<State>) -> Result<()> {
    for (interface, function) in
        [("random", "get-random-bytes"), ("insecure", "get-insecure-random-bytes")]
    {
        let mut interface = linker.instance(&format!("wasi:random/{interface}@{WASI}"))?;
        interface.func_wrap(function, |store, (length,): (u64,)| {
            ensure!(
                length <= MAX_RANDOM_BYTES,
                "it asked for {length} random bytes at once, over the limit of {MAX_RANDOM_BYTES}"
            );
            let environment = store.data().environment().expect("a guest runs only in a call");
            let mut bytes = vec![0; length as usize];
            // A recording counts one draw for each of these bytes.
            let draw = if environment.tape.get().is_some() { 1 } else { bytes.len().max(1) };
            bytes.chunks_mut(draw).for_each(|piece| environment.fill_random(piece));
            Ok((bytes,))
        })?;
    }
    Ok(())
}

pub(super) fn provide(wasi: &mut WasiCtxBuilder, call: &CallSlot) {
    wasi.insecure_random_seed(u128::from_le_bytes(Random(call.clone()).draw()))
        .secure_random(Random(call.clone()))
        .insecure_random(Random(call.clone()));
}
