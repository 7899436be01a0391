//! Giving back the memory of idle instance slots.
//!
//! A slot keeps the pages that its last instance wrote, so that the next starts sooner. After a
//! burst, hundreds would keep theirs for good. wasmtime has no way to release them, but it hands out
//! the longest-idle slot first. So a blank instance takes each in turn, and its pages are dropped.

#![expect(unsafe_code, reason = "wasmtime has no call that releases a slot's pages")]

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use wasmtime::{Engine, Instance, Module, Store};

use super::engine;

const MAX_KEPT_BYTES: usize = 32 << 20;
/// `(module (memory (export "m") 0))`
const BLANK: &[u8] = b"\0asm\x01\0\0\0\x05\x03\x01\0\0\x07\x05\x01\x01m\x02\0";

/// Starts to give memory back, if idle slots keep too much. It does not wait for that.
pub fn trim_idle_slots() {
    static TRIMMING: AtomicBool = AtomicBool::new(false);
    if kept_bytes() <= MAX_KEPT_BYTES || TRIMMING.swap(true, SeqCst) {
        return;
    }
    let trim = || {
        // wasmtime gives each new thread the next shard of its pool.
        for _ in 0..engine::pool_shards() {
            let shard = thread::Builder::new().spawn(|| engine::started().for_each(trim_shard));
            shard.map(|it| it.join()).ok();
        }
        TRIMMING.store(false, SeqCst);
    };
    if thread::Builder::new().name("trim".into()).spawn(trim).is_err() {
        TRIMMING.store(false, SeqCst);
    }
}

fn kept_bytes() -> usize {
    let pools = engine::started().filter_map(Engine::pooling_allocator_metrics);
    pools.map(|pool| pool.unused_memory_bytes_resident()).sum()
}

fn trim_shard(engine: &Engine) {
    let idle = engine.pooling_allocator_metrics().map_or(0, |pool| pool.unused_warm_memories());
    for _ in 0..idle {
        // Well below the limit, so that the next call does not start this again.
        if kept_bytes() <= MAX_KEPT_BYTES / 2 || empty_longest_idle_slot(engine).is_none() {
            return;
        }
    }
}

fn empty_longest_idle_slot(engine: &Engine) -> Option<()> {
    // A new module each time, since the same one would be given the same slot again.
    let blank = Module::from_binary(engine, BLANK).ok()?;
    let mut store = Store::new(engine, ());
    let memory = Instance::new(&mut store, &blank, &[]).ok()?.get_memory(&mut store, "m")?;
    let (start, length) = (memory.data_ptr(&store), engine.get_memory_reservation() as usize);
    // SAFETY: the range is this memory's reservation, and so ours while `store` lives. The blank
    // module has no image, so the slot holds only zeros, which is what dropped pages read as.
    (unsafe { libc::madvise(start.cast(), length, libc::MADV_DONTNEED) } == 0).then_some(())
}
