//! A call's time, which stands still while it waits for a person, and the clocks that a tool reads.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::p2::{DynPollable, Pollable, subscribe};
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtxBuilder, WasiView};

use super::call::CallSlot;
use super::tape::Clock;
use super::{Environment, State, WASI};

pub struct CallClock {
    started: Instant,
    timeout: Duration,
    pauses: Mutex<Pauses>,
    resumed: Notify,
}

#[derive(Clone, Copy, Default)]
struct Pauses {
    total: Duration,
    since: Option<Instant>,
}

/// The clock goes on when this is dropped.
pub struct Pause<'a>(&'a CallClock);

impl CallClock {
    pub(super) fn start(timeout: Duration) -> Self {
        Self { started: Instant::now(), timeout, pauses: Mutex::default(), resumed: Notify::new() }
    }

    /// The call's own time so far.
    pub fn elapsed(&self) -> Duration {
        let Pauses { total, since } = *self.pauses.lock();
        since.unwrap_or_else(Instant::now) - self.started - total
    }

    pub fn paused_for(&self) -> Duration {
        let Pauses { total, since } = *self.pauses.lock();
        total + since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// When the timeout passes, if the clock does not pause again.
    pub fn deadline(&self) -> Instant {
        self.started + self.timeout + self.paused_for()
    }

    pub fn is_expired(&self) -> bool {
        self.elapsed() >= self.timeout
    }

    pub async fn expired(&self) {
        self.reach(self.timeout).await;
    }

    /// Waits until the call has had this much time of its own.
    pub async fn reach(&self, elapsed: Duration) {
        while self.elapsed() < elapsed {
            self.running().await;
            match (self.started + self.paused_for()).checked_add(elapsed) {
                Some(due) => sleep_until(due).await,
                None => std::future::pending().await,
            }
        }
    }

    /// Waits for any pause to end.
    pub async fn running(&self) {
        loop {
            let resumed = self.resumed.notified();
            if self.pauses.lock().since.is_none() {
                return;
            }
            resumed.await;
        }
    }

    pub fn pause(&self) -> Pause<'_> {
        self.pauses.lock().since = Some(Instant::now());
        Pause(self)
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        let mut pauses = self.0.pauses.lock();
        let paused = pauses.since.take().map_or(Duration::ZERO, |since| since.elapsed());
        pauses.total += paused;
        self.0.resumed.notify_waiters();
    }
}

impl Environment {
    /// The time since the Unix epoch, as the tool is told it.
    pub fn wall_time(&self) -> Duration {
        let real = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        self.tape.get().map_or(real, |tape| tape.read(Clock::Wall, real))
    }

    /// The monotonic clock, for timers. Only the tool's own readings go on a tape.
    pub fn monotonic_time(&self) -> Duration {
        let real = self.uptime();
        self.tape.get().map_or(real, |tape| tape.shift(Clock::Monotonic, real))
    }

    fn read_monotonic(&self) -> Duration {
        let real = self.uptime();
        self.tape.get().map_or(real, |tape| tape.read(Clock::Monotonic, real))
    }

    /// The time since the host started, without this call's pauses.
    fn uptime(&self) -> Duration {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        (self.clock.started + self.clock.elapsed()).saturating_duration_since(*ORIGIN)
    }
}

/// One instance's view of its calls' clocks.
#[derive(Clone)]
pub(super) struct InstanceClock(pub CallSlot);

impl InstanceClock {
    fn monotonic(&self) -> Duration {
        self.0.environment().map(|it| it.monotonic_time()).unwrap_or_default()
    }
}

impl HostWallClock for InstanceClock {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        self.0.environment().map(|it| it.wall_time()).unwrap_or_default()
    }
}

impl HostMonotonicClock for InstanceClock {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        self.0.environment().map_or(0, |it| it.read_monotonic().as_nanos() as u64)
    }
}

pub(super) fn provide(wasi: &mut WasiCtxBuilder, call: &CallSlot) {
    wasi.wall_clock(InstanceClock(call.clone())).monotonic_clock(InstanceClock(call.clone()));
}

struct Timer {
    clock: InstanceClock,
    due: Duration,
    has_yielded: bool,
}

#[async_trait::async_trait]
impl Pollable for Timer {
    async fn ready(&mut self) {
        let Some(environment) = self.clock.0.environment() else { return };
        let left = self.due.saturating_sub(environment.monotonic_time());
        // A guest that polls with a timer of zero, in a loop, must not starve its own requests.
        if !std::mem::replace(&mut self.has_yielded, true) && left.is_zero() {
            tokio::task::yield_now().await;
        }
        if !left.is_zero() {
            environment.clock.reach(environment.clock.elapsed().saturating_add(left)).await;
        }
    }
}

fn timer(state: &mut State, due: Duration) -> wasmtime::Result<(Resource<DynPollable>,)> {
    let clock = InstanceClock(state.call.clone());
    let table = state.ctx().table;
    let timer = table.push(Timer { clock, due, has_yielded: false })?;
    Ok((subscribe(table, timer)?,))
}

/// WASI's own timers would run on through a pause.
pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut clock = linker.instance(&format!("wasi:clocks/monotonic-clock@{WASI}"))?;
    clock.func_wrap("subscribe-instant", |mut store, (due,): (u64,)| {
        timer(store.data_mut(), Duration::from_nanos(due))
    })?;
    clock.func_wrap("subscribe-duration", |mut store, (wait,): (u64,)| {
        let now = InstanceClock(store.data().call.clone()).monotonic();
        timer(store.data_mut(), now + Duration::from_nanos(wait))
    })
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_pause_spends_none_of_the_timeout() {
        let (clock, started) = (CallClock::start(Duration::from_secs(2)), Instant::now());
        let pause = async {
            sleep(Duration::from_secs(1)).await;
            let _pause = clock.pause();
            sleep(Duration::from_secs(60)).await;
            assert_eq!(clock.elapsed(), Duration::from_secs(1));
        };
        tokio::join!(clock.expired(), pause);
        assert_eq!(started.elapsed(), Duration::from_secs(62));
    }
}
