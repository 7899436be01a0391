//! One component under one set of grants and limits, and running work inside it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use wasmtime::component::{Instance, InstancePre, ResourceTableError};
use wasmtime::{PoolConcurrencyLimitError, Store, Trap, UpdateDeadline};
use wasmtime_wasi::I32Exit;

use super::call::CallSlot;
use super::http::Outbound;
use super::memory::Limiter;
use super::scheduler::Pace;
use super::{
    Account, Call, Env, HttpRule, Limits, Mount, Program, Shortage, State, engine, limits,
};

const WASM_PAGE: u64 = 64 << 10;
/// What one host call may copy out of a tool, however small its `output` limit.
const MIN_COPY_BYTES: usize = 16 << 20;
/// Two, since the first tick may come at once.
const FIRST_SLICE_TICKS: u64 = 2;

/// Everything that a component may reach.
#[derive(Default)]
pub struct Grants {
    pub env: Env,
    pub mounts: Vec<Mount>,
    pub http: Vec<HttpRule>,
}

/// Something to do with an instance.
pub trait Work: Send + 'static {
    type Output: Send + 'static;

    /// The host's memory that its input holds.
    fn weight(&self) -> usize {
        0
    }

    fn run(
        self,
        store: &mut Store<State>,
        instance: Instance,
    ) -> impl Future<Output = wasmtime::Result<Self::Output>> + Send;
}

pub struct Run {
    /// None records nothing.
    pub call: Option<Box<Call>>,
    pub deadline: Instant,
    pub cancel: CancellationToken,
    /// The work's weight, which counts towards `total_memory`.
    pub weight: usize,
}

/// Why work did not return.
#[derive(Debug)]
pub enum Stop {
    Timeout,
    Cancelled,
    Trap(String),
    TooManyHandles,
    TooMuchData,
    /// Every instance slot of the host is taken.
    NoSlot,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub instantiating: Duration,
    pub running: Duration,
    pub memory: u64,
    pub shortage: Option<Shortage>,
}

pub struct Ran<T> {
    pub result: Result<T, Stop>,
    pub call: Option<Box<Call>>,
    pub usage: Usage,
}

pub struct Jar {
    pre: InstancePre<State>,
    pub grants: Arc<Grants>,
    pub limits: Limits,
    pub persistent: bool,
    account: Arc<Account>,
    pub handles: usize,
    connections: Arc<Semaphore>,
    pace: Arc<Pace>,
    kept: Mutex<Option<(Store<State>, Instance)>>,
}

impl Jar {
    pub fn new(program: &Program, grants: Grants, limits: Limits, account: Arc<Account>) -> Self {
        Self {
            pre: program.pre.clone(),
            handles: limits.handles(!grants.mounts.is_empty()),
            connections: Arc::new(Semaphore::new(limits::connections())),
            grants: Arc::new(grants),
            limits,
            persistent: false,
            account,
            pace: Pace::new(),
            kept: Mutex::new(None),
        }
    }

    /// How many calls may run at once. Beyond the stated limit, they must fit into half of the
    /// pool and, as they start, half of the component's memory; the rest queue rather than fail.
    pub fn capacity(&self) -> usize {
        if self.persistent {
            return 1;
        }
        let needs = self.pre.component().resources_required();
        let fitting = needs.map_or(u64::MAX, |needs| {
            let start = needs.max_initial_memory_size.unwrap_or(0) * WASM_PAGE;
            let by_memory = self.account.share() / 2 / start.max(1);
            let by_slots = engine::SLOTS / 2 / needs.num_memories.max(1);
            let by_tables = engine::TABLE_SLOTS / 2 / needs.num_tables.max(1);
            by_memory.min(by_slots.min(by_tables).into())
        });
        fitting.clamp(1, self.limits.concurrency.into()) as usize
    }

    pub fn run<W: Work>(
        self: &Arc<Self>,
        work: W,
        run: Run,
    ) -> impl Future<Output = Ran<W::Output>> {
        self.pace.run(Box::pin(self.clone().run_here(work, run)))
    }

    async fn run_here<W: Work>(self: Arc<Self>, work: W, run: Run) -> Ran<W::Output> {
        let started = Instant::now();
        let (mut store, mut instance) = match self.persistent.then(|| self.kept.lock().take()) {
            Some(Some((store, instance))) => (store, Some(instance)),
            _ => (self.new_store(), None),
        };
        self.begin(&mut store, run.call, run.deadline);
        let mut instantiating = None;
        let working = async {
            let _input = store.data_mut().memory.hold(run.weight as u64)?;
            let ready = match instance {
                Some(kept) => kept,
                None => {
                    store.data_mut().open_mounts()?;
                    *instance.insert(self.pre.instantiate_async(&mut store).await?)
                }
            };
            instantiating = Some(started.elapsed());
            work.run(&mut store, ready).await
        };
        let result = tokio::select! {
            biased;
            result = working => result.map_err(stop),
            () = async { run.cancel.cancelled().await } => Err(Stop::Cancelled),
            () = async { tokio::time::sleep_until(run.deadline.into()).await } => Err(Stop::Timeout),
        };
        let (elapsed, state) = (started.elapsed(), store.data_mut());
        let instantiating = instantiating.unwrap_or(elapsed);
        let usage = Usage {
            instantiating,
            running: elapsed - instantiating,
            memory: state.memory.held,
            shortage: state.memory.refused.take(),
        };
        let call = state.call.replace(None);
        if self.persistent && result.is_ok() {
            *self.kept.lock() = instance.map(|instance| (store, instance));
        }
        Ran { result, call, usage }
    }

    fn new_store(&self) -> Store<State> {
        let memory = Limiter::new(self.account.clone(), self.limits.memory.0);
        let call = CallSlot::default();
        let outbound =
            Outbound { grants: self.grants.clone(), call, connections: self.connections.clone() };
        let output_limit = self.limits.output.0 as usize;
        let mut store =
            Store::new(self.pre.engine(), State::new(outbound, memory, self.handles, output_limit));
        store.limiter(|state| &mut state.memory);
        store.set_hostcall_fuel(output_limit.saturating_mul(2).max(MIN_COPY_BYTES));
        store
    }

    fn begin(&self, store: &mut Store<State>, call: Option<Box<Call>>, deadline: Instant) {
        let state = store.data_mut();
        state.call.replace(call);
        state.calls = state.calls.wrapping_add(1);
        let pace = self.pace.clone();
        store.set_epoch_deadline(FIRST_SLICE_TICKS);
        store.epoch_deadline_callback(move |_| {
            Ok(match Instant::now() < deadline {
                true => UpdateDeadline::YieldCustom(1, Box::pin(pace.clone().give_way())),
                false => UpdateDeadline::Interrupt,
            })
        });
    }
}

fn stop(error: wasmtime::Error) -> Stop {
    let cause = error.root_cause().to_string();
    match (error.downcast_ref::<Trap>(), error.downcast_ref::<I32Exit>()) {
        (Some(Trap::Interrupt), _) => Stop::Timeout,
        (_, Some(I32Exit(status))) => Stop::Trap(format!("it exited with status {status}")),
        _ if error.is::<PoolConcurrencyLimitError>() => Stop::NoSlot,
        _ if matches!(error.downcast_ref(), Some(ResourceTableError::Full)) => Stop::TooManyHandles,
        // wasmtime does not export this error's type.
        _ if cause.contains("fuel allocated for hostcalls") => Stop::TooMuchData,
        _ => Stop::Trap(cause),
    }
}
