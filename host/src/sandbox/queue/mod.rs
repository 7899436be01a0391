//! A component's running calls, and the queue behind them.
//!
//! Callers take turns. A call that could not finish within its timeout is turned away, as soon as
//! that is known, since running it would only take the turn of one that could.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

pub const MAX_QUEUED_CALLS: usize = 1024;
const REMEMBERED_RUNS: usize = 8;

/// Why a call got no turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NoTurn {
    Full,
    TooLate,
}

pub struct Queue {
    pub capacity: usize,
    state: Mutex<Lanes>,
}

#[derive(Default)]
struct Lanes {
    running: usize,
    /// One for each caller that waits, in the order in which they are served.
    lanes: VecDeque<Lane>,
    /// Calls that stepped out to wait for a person. They go first.
    returning: VecDeque<oneshot::Sender<Result<Turn, NoTurn>>>,
    recent_runs: VecDeque<Duration>,
}

struct Lane {
    caller: Option<Arc<str>>,
    waiting: VecDeque<Waiter>,
}

struct Waiter {
    deadline: Instant,
    timeout: Duration,
    tell: oneshot::Sender<Result<Turn, NoTurn>>,
}

/// The right to run, until it is dropped.
pub struct Turn(Option<Arc<Queue>>);

impl Queue {
    pub fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self { capacity, state: Mutex::default() })
    }

    pub fn try_enter(self: &Arc<Self>) -> Option<Turn> {
        self.take_free_turn(&mut self.state.lock())
    }

    fn take_free_turn(self: &Arc<Self>, state: &mut Lanes) -> Option<Turn> {
        (state.running < self.capacity).then(|| {
            state.running += 1;
            Turn(Some(self.clone()))
        })
    }

    pub async fn enter(
        self: &Arc<Self>,
        caller: Option<Arc<str>>,
        deadline: Instant,
    ) -> Result<Turn, NoTurn> {
        let (tell, told) = oneshot::channel();
        let latest_start = {
            let mut state = self.state.lock();
            if let Some(turn) = self.take_free_turn(&mut state) {
                return Ok(turn);
            }
            let waiter = Waiter { deadline, timeout: deadline - Instant::now(), tell };
            let latest_start = waiter.latest_start(state.estimate().long);
            state.add(caller, waiter);
            state.shed(self.capacity);
            latest_start
        };
        timeout_at(latest_start, told)
            .await
            .ok()
            .and_then(Result::ok)
            .unwrap_or(Err(NoTurn::TooLate))
    }

    /// For a call that gave up its turn halfway. It is never turned away.
    pub async fn reenter(self: &Arc<Self>) -> Option<Turn> {
        let (tell, told) = oneshot::channel();
        {
            let mut state = self.state.lock();
            if let Some(turn) = self.take_free_turn(&mut state) {
                return Some(turn);
            }
            state.returning.push_back(tell);
        }
        told.await.ok()?.ok()
    }

    /// Tells the queue how long a call takes.
    pub fn note_run(&self, took: Duration) {
        let runs = &mut self.state.lock().recent_runs;
        runs.truncate(REMEMBERED_RUNS - 1);
        runs.push_front(took);
    }

    fn pass_on(self: &Arc<Self>) {
        let mut state = self.state.lock();
        state.shed(self.capacity);
        while let Some(next) = state.next() {
            match next.send(Ok(Turn(Some(self.clone())))) {
                // Its call has gone. Dropping the turn as it is would come back here.
                Err(Ok(mut unused)) => unused.0 = None,
                _ => return,
            }
        }
        state.running -= 1;
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if let Some(queue) = self.0.take() {
            queue.pass_on();
        }
    }
}

impl Waiter {
    /// Even a call that may need all of its timeout waits a little, for a burst to pass.
    fn latest_start(&self, run: Duration) -> Instant {
        self.deadline - (run + run / 10).min(self.timeout - self.timeout / 10)
    }
}

/// How long recent calls ran. One slow call alone moves neither figure.
#[derive(Default)]
struct Estimate {
    usual: Duration,
    long: Duration,
}

impl Lanes {
    fn estimate(&self) -> Estimate {
        let mut runs = Vec::from_iter(self.recent_runs.iter().copied());
        runs.sort();
        let Some(last) = runs.len().checked_sub(1) else { return Estimate::default() };
        Estimate { usual: runs[last / 2], long: runs[last.saturating_sub(1)] }
    }

    fn add(&mut self, caller: Option<Arc<str>>, waiter: Waiter) {
        match self.lanes.iter_mut().find(|lane| lane.caller == caller) {
            Some(lane) => lane.waiting.push_back(waiter),
            None => self.lanes.push_back(Lane { caller, waiting: [waiter].into() }),
        }
    }

    /// Those that gave up stand at the front. Finding the cancelled ones too takes a search.
    fn forget_departed(&mut self) {
        let is_full = self.queued() > MAX_QUEUED_CALLS;
        for Lane { waiting, .. } in &mut self.lanes {
            while waiting.pop_front_if(|first| first.tell.is_closed()).is_some() {}
            if is_full {
                waiting.retain(|waiter| !waiter.tell.is_closed());
            }
        }
        self.lanes.retain(|lane| !lane.waiting.is_empty());
    }

    fn queued(&self) -> usize {
        self.lanes.iter().map(|lane| lane.waiting.len()).sum()
    }

    /// Turns away the last call of the longest lane, for as long as that is one too many.
    fn shed(&mut self, capacity: usize) {
        self.forget_departed();
        if self.lanes.is_empty() {
            return;
        }
        let (estimate, now, mut queued) = (self.estimate(), Instant::now(), self.queued());
        while let Some(longest) =
            (0..self.lanes.len()).max_by_key(|index| self.lanes[*index].waiting.len())
        {
            let waiting = &mut self.lanes[longest].waiting;
            let start = now + estimate.usual * ((queued - 1) / capacity) as u32;
            let why = match waiting.back() {
                _ if queued > MAX_QUEUED_CALLS => NoTurn::Full,
                Some(last) if last.latest_start(estimate.long) < start => NoTurn::TooLate,
                _ => return,
            };
            waiting.pop_back().map(|last| last.tell.send(Err(why)));
            queued -= 1;
            if waiting.is_empty() {
                self.lanes.remove(longest);
            }
        }
    }

    fn next(&mut self) -> Option<oneshot::Sender<Result<Turn, NoTurn>>> {
        if let Some(returning) = self.returning.pop_front() {
            return Some(returning);
        }
        while let Some(mut lane) = self.lanes.pop_front() {
            let first = lane.waiting.pop_front()?;
            if !lane.waiting.is_empty() {
                self.lanes.push_back(lane);
            }
            if first.latest_start(self.estimate().long) >= Instant::now() {
                return Some(first.tell);
            }
            first.tell.send(Err(NoTurn::TooLate)).ok();
        }
        None
    }
}

#[cfg(test)]
mod tests;
