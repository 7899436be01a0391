//! The threads that calls run on.

use std::cell::Cell;
use std::sync::{LazyLock, OnceLock};
use std::thread;

use tokio::runtime::{Builder, Handle, Runtime};

/// File operations and name lookups each take one. Components that are stuck on as many as they may
/// must leave some over.
pub const MAX_BLOCKING_THREADS: usize = 2048;

thread_local!(static CORE: Cell<Option<usize>> = const { Cell::new(Some(0)) });

/// For heavy calls, and for loads.
pub fn workers() -> &'static Runtime {
    static WORKERS: LazyLock<Runtime> = LazyLock::new(|| {
        let mut builder = Builder::new_multi_thread();
        builder
            .thread_name("worker")
            .on_thread_start(|| CORE.set(None))
            .event_interval(4)
            .max_blocking_threads(MAX_BLOCKING_THREADS)
            .enable_all();
        builder.build().expect("threads can be started")
    });
    &WORKERS
}

pub fn cores() -> usize {
    workers().metrics().num_workers()
}

/// A thread that serves requests beside the main one, which counts as core 0 and is not given here.
/// Each keeps what it starts: the workers would pass short calls back and forth, which costs more
/// than another core gains. None if there is no such core.
pub fn serving_thread(core: usize) -> Option<&'static Handle> {
    static THREADS: LazyLock<Vec<OnceLock<Option<Handle>>>> =
        LazyLock::new(|| vec![OnceLock::new(); cores() - 1]);
    let start = || {
        let mut builder = Builder::new_current_thread();
        let runtime =
            builder.max_blocking_threads(MAX_BLOCKING_THREADS).enable_all().build().ok()?;
        let handle = runtime.handle().clone();
        let serve = move || {
            CORE.set(Some(core));
            runtime.block_on(std::future::pending::<()>());
        };
        thread::Builder::new().name("serving".into()).spawn(serve).ok().map(|_| handle)
    };
    THREADS.get(core.checked_sub(1)?)?.get_or_init(start).as_ref()
}

/// Which serving thread this is. None on a worker.
pub(super) fn serving_core() -> Option<usize> {
    CORE.get()
}
