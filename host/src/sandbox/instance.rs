//! Running work inside an instance of a component.

mod trap;

use std::time::Instant;

use wasmtime::component::{Instance, ResourceTableError};
use wasmtime::{PoolConcurrencyLimitError, Store, Trap, UpdateDeadline};
use wasmtime_wasi::I32Exit;

pub(super) use self::trap::MAX_FRAMES;
use super::file_access::FilesBlocked;
use super::kept::Idle;
use super::{Environment, Program, State, engine};

/// What one host call may copy out of a tool, however small its `output` limit.
const MIN_COPY_BYTES: usize = 16 << 20;
/// Two, since the first tick may come at once.
const FIRST_SLICE_TICKS: u64 = 2;
/// Copying this much input into an instance is worth another thread.
const LARGE_INPUT: u64 = 4 << 20;

/// Something to do with an instance.
pub trait Work: Send + 'static {
    type Output: Send + 'static;

    fn run(
        self,
        store: &mut Store<State>,
        instance: Instance,
    ) -> impl Future<Output = wasmtime::Result<Self::Output>> + Send;
}

/// Why work did not return.
#[derive(Debug)]
pub enum Stop {
    Timeout,
    Trap(String),
    TooManyHandles,
    TooMuchData,
    /// Every instance slot of the host is taken.
    NoSlot,
    FilesBlocked,
}

impl Environment {
    /// Runs `work` in the caller's kept instance of `program`, or else a fresh one. Dropping this
    /// ends the instance.
    pub async fn run<W: Work>(&self, program: &Program, work: W) -> Result<W::Output, Stop> {
        let input = self.memory.lock().as_ref().map_or(0, |(_, input)| *input);
        let running = Box::pin(self.clone().run_here(program.clone(), work));
        self.sandbox.cpu.run(running, input >= LARGE_INPUT).await.map_err(stop)
    }

    /// The same, for work that has no call around it to watch the time.
    pub async fn run_to_timeout<W: Work>(
        &self,
        program: &Program,
        work: W,
    ) -> Result<W::Output, Stop> {
        tokio::select! {
            result = self.run(program, work) => result,
            () = self.clock.expired() => Err(Stop::Timeout),
        }
    }

    async fn run_here<W: Work>(self, program: Program, work: W) -> wasmtime::Result<W::Output> {
        let (started, version) = (Instant::now(), self.sandbox.version);
        let idle = self.kept.as_ref().and_then(|kept| {
            kept.evict_if(|idle| idle.version != version);
            kept.idle.lock().take()
        });
        let (mut store, instance) = match idle {
            Some(Idle { store, instance, .. }) => (store, Some(instance)),
            None => (self.new_store(&program), None),
        };
        self.enter(&mut store);
        let instance = match instance {
            Some(kept) => kept,
            None => program.pre.instantiate_async(&mut store).await?,
        };
        self.usage.lock().instantiating = started.elapsed();
        let output = work.run(&mut store, instance).await?;
        self.sandbox.note_memory(store.data().memory.held);
        if let Some(kept) = &self.kept {
            let state = store.data_mut();
            state.call.set(None);
            state.memory.reservation.keep(state.memory.held);
            *kept.idle.lock() = Some(Idle { store, instance, version, since: Instant::now() });
        } else {
            // It stands for the result, which is counted only once the call's own thread has it.
            let nothing = self.sandbox.holdings.account.charge(0);
            let held = std::mem::replace(&mut store.data_mut().memory.reservation, nothing);
            self.provide_memory(held, 0);
        }
        Ok(output)
    }

    fn new_store(&self, program: &Program) -> Store<State> {
        let state = State::new(&self.sandbox);
        let copy_limit = state.output_limit.saturating_mul(2).max(MIN_COPY_BYTES);
        let mut store = Store::new(program.pre.engine(), state);
        store.limiter_async(|state| &mut state.memory);
        store.set_hostcall_fuel(copy_limit);
        store.epoch_deadline_callback(|store| {
            let running = store.data().call.environment().filter(|it| !it.clock.is_expired());
            let Some(environment) = running else { return Ok(UpdateDeadline::Interrupt) };
            let give_way = async move {
                environment.clock.running().await;
                environment.sandbox.cpu.give_way().await;
            };
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(give_way)))
        });
        store
    }

    fn enter(&self, store: &mut Store<State>) {
        store.set_epoch_deadline(FIRST_SLICE_TICKS);
        let state = store.data_mut();
        state.call.set(Some(self.clone()));
        state.calls = state.calls.wrapping_add(1);
        self.usage.lock().memory = state.memory.held;
        state.memory.beside = 0;
        if let Some((reservation, input)) = self.memory.lock().take() {
            state.memory.reservation.absorb(reservation);
            state.memory.beside = input + engine::overhead_per_instance();
        }
    }
}

fn stop(error: wasmtime::Error) -> Stop {
    let cause = error.root_cause().to_string();
    match (error.downcast_ref::<Trap>(), error.downcast_ref::<I32Exit>()) {
        (Some(Trap::Interrupt), _) => Stop::Timeout,
        (_, Some(I32Exit(status))) => Stop::Trap(format!("it exited with status {status}")),
        _ if error.is::<PoolConcurrencyLimitError>() => Stop::NoSlot,
        _ if error.is::<FilesBlocked>() => Stop::FilesBlocked,
        _ if matches!(error.downcast_ref(), Some(ResourceTableError::Full)) => Stop::TooManyHandles,
        // wasmtime does not export this error's type.
        _ if cause.contains("fuel allocated for hostcalls") => Stop::TooMuchData,
        _ => Stop::Trap(cause + &trap::place(&error)),
    }
}
