//! The one wasmtime engine, and its pool of instance slots.

use std::num::NonZeroUsize;
use std::sync::LazyLock;

use belljar_telemetry::terminal::notice;
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, WasmBacktraceDetails};

/// Memories, and calls, that can exist at once.
pub const SLOTS: u32 = 1000;
pub const TABLE_SLOTS: u32 = 4 * SLOTS;
const MEMORIES_PER_COMPONENT: u32 = 64;
const TABLES_PER_COMPONENT: u32 = 64;
const TABLE_ELEMENTS: usize = 200_000;
/// Resetting this much of a slot by hand is quicker than having the kernel do it.
const KEEP_RESIDENT: usize = 2 << 20;
const STACK_BYTES: usize = 2 << 20;
const USUAL_STACK_BYTES: usize = 32 << 10;

/// What decides how code is compiled, and so what a compiling child process shares.
pub fn config() -> Config {
    let mut config = Config::new();
    config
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
        .wasm_backtrace_max_frames(NonZeroUsize::new(1));
    config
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
        .max_unused_warm_slots(32)
        .linear_memory_keep_resident(KEEP_RESIDENT)
        .async_stack_keep_resident(USUAL_STACK_BYTES)
        .table_keep_resident(KEEP_RESIDENT)
        .pagemap_scan(Enabled::Auto);
    pool
}

pub fn shared() -> &'static Engine {
    static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
        Engine::new(config().allocation_strategy(pool())).unwrap_or_else(|_| {
            notice(
                "warning: address space is limited, so instances are not pooled; calls are slower",
            );
            Engine::new(&config()).expect("the configuration is valid")
        })
    });
    &ENGINE
}
