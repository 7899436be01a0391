//! A tool's randomness. Each draw is new, so no two instances share a sequence.

use std::convert::Infallible;

use rand::TryRng;
use wasmtime_wasi::WasiCtxBuilder;

use super::Environment;
use super::call::CallSlot;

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

pub(super) fn provide(wasi: &mut WasiCtxBuilder, call: &CallSlot) {
    wasi.max_random_size(MAX_RANDOM_BYTES)
        .insecure_random_seed(u128::from_le_bytes(Random(call.clone()).draw()))
        .secure_random(Random(call.clone()))
        .insecure_random(Random(call.clone()));
}
