//! The wasmtime engine, and its pool of instance slots.
//!
//! Support for `async` functions, futures and streams slows every call of an engine that has it. So
//! the few components that have those get a second engine, which starts with the first of them.

use std::num::NonZeroUsize;
use std::sync::{LazyLock, OnceLock};

use anyhow::{Result, ensure};
use belljar_telemetry::terminal::notice;
use rustix::process::{Resource, getrlimit};
use wasmtime::component::Component;
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, WasmBacktraceDetails};

use super::cores;
use crate::config::Size;

/// Memories, and calls, that can exist at once.
pub const SLOTS: u32 = 1000;
pub const TABLE_SLOTS: u32 = 4 * SLOTS;
const MEMORIES_PER_COMPONENT: u32 = 64;
const TABLES_PER_COMPONENT: u32 = 64;
const TABLE_ELEMENTS: usize = 200_000;
/// Resetting this much of a slot by hand is quicker than having the kernel do it.
const KEEP_RESIDENT: usize = 2 << 20;
/// The same for a table. Python's takes 45 KiB.
const TABLE_KEEP_RESIDENT: usize = 128 << 10;
/// Idle slots that stay set up for their last component, which saves its next call some 30 µs.
const SPARE_SLOTS_PER_CORE: u32 = 4;
const MAX_POOL_SHARDS: usize = 16;
const STACK_BYTES: usize = 2 << 20;
/// Enough for a call that makes a request. What lies deeper costs a page fault in each call.
const USUAL_STACK_BYTES: usize = 48 << 10;
/// Without the pool, a memory moves when it outgrows this much room.
const GROWTH_ROOM: u64 = 8 << 20;
/// What the host itself takes of the address space, for threads, its heap and code.
const OWN_ADDRESS_SPACE: u64 = 1280 << 20;
const MIN_ADDRESS_SPACE: u64 = OWN_ADDRESS_SPACE + (256 << 20);

/// What decides how code is compiled, and so what a compiling child process shares. `compact`
/// code checks each access, so that a memory needs no 4 GiB of address space.
pub fn config(compact: bool, concurrent: bool) -> Config {
    let mut config = Config::new();
    config
        .concurrency_support(concurrent)
        .epoch_interruption(true)
        .max_wasm_stack(STACK_BYTES / 2)
        .async_stack_size(STACK_BYTES)
        .async_stack_zeroing(true)
        .wasm_memory64(false)
        .wasm_gc(false)
        .wasm_exceptions(true)
        .native_unwind_info(false)
        .generate_address_map(false)
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        .wasm_backtrace_max_frames(NonZeroUsize::new(super::instance::MAX_FRAMES));
    if compact {
        config.memory_reservation(0).memory_reservation_for_growth(GROWTH_ROOM);
        config.memory_guard_size(64 << 10);
    }
    config
}

/// wasmtime divides the slots between the cores.
pub fn pool_shards() -> usize {
    cores().min(MAX_POOL_SHARDS)
}

fn pool() -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(SLOTS)
        .total_memories(SLOTS)
        .total_stacks(SLOTS)
        .total_gc_heaps(SLOTS)
        .total_tables(TABLE_SLOTS)
        .total_core_instances(u32::MAX)
        .max_memories_per_component(MEMORIES_PER_COMPONENT)
        .max_memories_per_module(MEMORIES_PER_COMPONENT)
        .max_tables_per_component(TABLES_PER_COMPONENT)
        .max_tables_per_module(TABLES_PER_COMPONENT)
        .max_core_instances_per_component(1000)
        .max_core_instance_size(16 << 20)
        .max_component_instance_size(16 << 20)
        .table_elements(TABLE_ELEMENTS)
        .max_unused_warm_slots(SPARE_SLOTS_PER_CORE * pool_shards() as u32)
        .linear_memory_keep_resident(KEEP_RESIDENT)
        .async_stack_keep_resident(USUAL_STACK_BYTES)
        .table_keep_resident(TABLE_KEEP_RESIDENT)
        .pagemap_scan(Enabled::Auto);
    pool
}

/// The usual engine, and whether it is compact.
static ENGINE: LazyLock<(Engine, bool)> = LazyLock::new(|| {
    if let Some(pooled) = pooled(false) {
        return (pooled, false);
    }
    notice("warning: address space is limited, so instances are not pooled; calls are slower");
    (unpooled(true, false), true)
});
static CONCURRENT: OnceLock<Engine> = OnceLock::new();

fn pooled(concurrent: bool) -> Option<Engine> {
    // It compiles only the blank module of `idle_slots`, which is not worth a pool of threads.
    let mut config = config(false, concurrent);
    Engine::new(config.parallel_compilation(false).allocation_strategy(pool())).ok()
}

fn unpooled(compact: bool, concurrent: bool) -> Engine {
    Engine::new(&config(compact, concurrent)).expect("the configuration is valid")
}

pub fn usual() -> &'static Engine {
    &ENGINE.0
}

fn concurrent() -> &'static Engine {
    CONCURRENT.get_or_init(|| {
        let pooled = if is_compact() { None } else { pooled(true) };
        pooled.unwrap_or_else(|| unpooled(is_compact(), true))
    })
}

/// Gives `load` the engine that the code was compiled for.
pub fn load(load: impl Fn(&Engine) -> wasmtime::Result<Component>) -> wasmtime::Result<Component> {
    match load(usual()) {
        // wasmtime has no type for this error.
        Err(error) if error.root_cause().to_string().contains("with concurrency support") => {
            load(concurrent())
        }
        loaded => loaded,
    }
}

pub fn started() -> impl Iterator<Item = &'static Engine> {
    CONCURRENT.get().into_iter().chain([usual()])
}

pub fn is_compact() -> bool {
    ENGINE.1
}

/// The address space that an instance takes beyond its memories, where that is scarce.
pub fn overhead_per_instance() -> u64 {
    if is_compact() { GROWTH_ROOM + STACK_BYTES as u64 } else { 0 }
}

pub fn check_address_space() -> Result<()> {
    let limit = getrlimit(Resource::As).current.unwrap_or(u64::MAX);
    ensure!(
        limit >= MIN_ADDRESS_SPACE,
        "the address space is limited to {} (`ulimit -v`), and Belljar needs {}; raise the limit",
        Size(limit),
        Size(MIN_ADDRESS_SPACE)
    );
    Ok(())
}

/// `total_memory`, or less if the address space has no room for it. A memory that moves is there
/// twice for a moment.
pub fn usable_memory(total: u64) -> u64 {
    let limit = getrlimit(Resource::As).current;
    limit.map_or(total, |limit| total.min(limit.saturating_sub(OWN_ADDRESS_SPACE) / 2))
}
