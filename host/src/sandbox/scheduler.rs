//! Which thread runs a call.
//!
//! A hand-off between threads costs more than a short call, so a call starts on the thread that
//! read its request. One that proves heavy moves to the workers, where it delays no transport.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;
use wasmtime::Engine;

use super::threads::{cores, workers};
use super::{engine, trim_idle_slots};

/// How long a tool runs before it must yield.
const TICK: Duration = Duration::from_millis(2);
const IDLE_TICKS: u32 = 10;
/// Past this much computing, another core is worth the hand-off.
const HEAVY: Duration = Duration::from_micros(300);
/// One slow call proves little: the first is cold, and any may be preempted.
const HEAVY_STREAK: usize = 2;

/// How one component uses the processor.
pub(super) struct CpuShare {
    heavy_calls: AtomicUsize,
    turns: Semaphore,
}

impl CpuShare {
    pub fn new() -> Arc<Self> {
        let turns = Semaphore::new(cores());
        Arc::new(Self { heavy_calls: AtomicUsize::new(0), turns })
    }

    /// Lets others run. Only a core's worth of one component's calls stand in the run queue, so
    /// sixty spinning calls take no more from a neighbour than two do.
    pub async fn give_way(&self) {
        let _turn = self.turns.acquire().await;
        tokio::task::yield_now().await;
    }

    /// Dropping this drops the call, wherever it runs.
    pub async fn run<T: Send + 'static>(
        &self,
        call: Pin<Box<impl Future<Output = T> + Send + 'static>>,
        is_heavy: bool,
    ) -> T {
        let mut timed = Timed { call, busy: Duration::ZERO };
        let streak = self.heavy_calls.load(Relaxed);
        let mut output = None;
        if streak < HEAVY_STREAK && !is_heavy {
            let here = poll_fn(|context| match timed.poll(context) {
                Poll::Pending if timed.busy > HEAVY => Poll::Ready(None),
                poll => poll.map(Some),
            });
            output = here.await;
        }
        let (output, busy) = match output {
            Some(output) => (output, timed.busy),
            None => {
                // It may never return, and the calls behind it should not start here.
                self.heavy_calls.store(HEAVY_STREAK.min(streak + 1), Relaxed);
                let moved =
                    async move { (poll_fn(|context| timed.poll(context)).await, timed.busy) };
                let joined = AbortOnDropHandle::new(workers().spawn(moved)).await;
                joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
            }
        };
        let streak = if busy > HEAVY { HEAVY_STREAK.min(streak + 1) } else { 0 };
        // Here and elsewhere on a call's path: a write, unlike a read, costs the other cores a miss.
        if self.heavy_calls.load(Relaxed) != streak {
            self.heavy_calls.store(streak, Relaxed);
        }
        output
    }
}

struct Timed<F> {
    call: Pin<Box<F>>,
    busy: Duration,
}

impl<F: Future> Timed<F> {
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<F::Output> {
        let (_ticking, started) = (Ticking::start(), Instant::now());
        let poll = self.call.as_mut().poll(context);
        self.busy += started.elapsed();
        poll
    }
}

static RUNNING: AtomicUsize = AtomicUsize::new(0);
static PARKED: AtomicBool = AtomicBool::new(false);
static TICKER: LazyLock<Thread> = LazyLock::new(|| {
    let ticker = thread::Builder::new().name("epoch".into()).spawn(tick);
    ticker.expect("threads can be started").thread().clone()
});

/// Keeps the epoch advancing. With none of these about, the ticker sleeps.
struct Ticking;

impl Ticking {
    fn start() -> Self {
        RUNNING.fetch_add(1, SeqCst);
        let ticker = &*TICKER;
        if PARKED.load(SeqCst) {
            ticker.unpark();
        }
        Self
    }
}

impl Drop for Ticking {
    fn drop(&mut self) {
        RUNNING.fetch_sub(1, SeqCst);
    }
}

fn tick() {
    loop {
        for _ in 0..IDLE_TICKS {
            thread::sleep(TICK);
            engine::started().for_each(Engine::increment_epoch);
        }
        trim_idle_slots();
        PARKED.store(true, SeqCst);
        if RUNNING.load(SeqCst) == 0 {
            thread::park();
        }
        PARKED.store(false, SeqCst);
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::*;

    /// Computes, yields, and says whether it ended on a worker.
    async fn ends_on_worker(share: &CpuShare, computing: Duration) -> bool {
        let call = async move {
            thread::sleep(computing);
            tokio::task::yield_now().await;
            thread::current().name() == Some("worker")
        };
        share.run(Box::pin(call), false).await
    }

    #[tokio::test]
    async fn a_heavy_call_moves_and_a_streak_of_them_starts_on_the_workers() {
        let share = CpuShare::new();
        let on_worker = || Box::pin(async { thread::current().name() == Some("worker") });
        assert!(!share.run(on_worker(), false).await);
        for _ in 0..HEAVY_STREAK {
            assert!(ends_on_worker(&share, 2 * HEAVY).await);
        }
        assert!(share.run(on_worker(), false).await);
    }

    #[tokio::test]
    async fn dropping_a_moved_call_ends_it() {
        let (alive, ended) = oneshot::channel::<()>();
        let call = Box::pin(async move { (std::future::pending::<()>().await, alive) });
        assert!(futures::FutureExt::now_or_never(CpuShare::new().run(call, true)).is_none());
        assert!(ended.await.is_err());
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_cores_worth_of_calls_stand_in_the_run_queue() {
        let share = CpuShare::new();
        let mut calls: Vec<_> = (0..1000).map(|_| Box::pin(share.give_way())).collect();
        for call in &mut calls {
            assert!(futures::poll!(call).is_pending());
        }
        assert_eq!(share.turns.available_permits(), 0);
        assert!(futures::poll!(calls.last_mut().unwrap()).is_pending());
        assert!(futures::poll!(&mut calls[0]).is_ready());
    }
}
