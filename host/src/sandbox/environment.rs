//! One call's world. Every effect of a call passes through here, whatever its source: HTTP
//! (`http`), files (`file_access`), clocks (`clocks`), randomness (`random`), printing (`stdio`) and
//! questions. Each of those modules adds its own methods.

use std::future::poll_fn;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::time::Duration;

use futures::task::AtomicWaker;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::oneshot;

use super::clocks::CallClock;
use super::http::HttpUse;
use super::kept::Kept;
use super::memory::{Precedence, Reservation};
use super::{Approve, Call, HeldWrite, Question, Sandbox, Shortage, StoppedWrite, Tape};
use crate::caller::Caller;

/// A handle, which is cheap to clone.
#[derive(Clone)]
pub struct Environment(Arc<Surroundings>);

pub struct Surroundings {
    pub sandbox: Arc<Sandbox>,
    pub rights: Rights,
    pub clock: CallClock,
    pub usage: Mutex<Usage>,
    pub precedence: Precedence,
    /// Where this caller's instance is kept, unless each call has a fresh one.
    pub kept: Option<Arc<Kept>>,
    /// Set before it runs, if the call is being recorded or replayed.
    pub tape: OnceLock<Tape>,
    /// Taken by the instance that the call runs in.
    pub(super) memory: Mutex<Option<(Reservation, u64)>>,
    pub(super) http: HttpUse,
    /// What was printed while there was no call to record it.
    pub(super) start_up_output: Mutex<Vec<u8>>,
    call: Mutex<Option<Call>>,
    need_came: AtomicWaker,
}

/// On whose behalf a call runs.
#[derive(Clone)]
pub struct Rights {
    pub caller: Arc<Caller>,
    /// What tells this caller from others, if anything does.
    pub owner: Option<Arc<str>>,
    /// Set if the caller or the tool is read-only.
    pub read_only: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub instantiating: Duration,
    pub memory: u64,
    pub shortage: Option<Shortage>,
}

/// Something that a running call cannot go on without. The call stands still until it has it.
pub enum Need {
    Answer(Box<Question>, oneshot::Sender<Result<Value, String>>),
    Approval(Approve, HeldWrite, oneshot::Sender<bool>),
}

impl Deref for Environment {
    type Target = Surroundings;

    fn deref(&self) -> &Surroundings {
        &self.0
    }
}

impl Environment {
    pub fn new(
        sandbox: Arc<Sandbox>,
        rights: Rights,
        call: Option<Call>,
        kept: Option<Arc<Kept>>,
    ) -> Self {
        Self(Arc::new(Surroundings {
            clock: CallClock::start(sandbox.limits.timeout.0),
            sandbox,
            rights,
            usage: Mutex::default(),
            precedence: Precedence::default(),
            kept,
            tape: OnceLock::new(),
            memory: Mutex::default(),
            http: HttpUse::default(),
            start_up_output: Mutex::default(),
            call: Mutex::new(call),
            need_came: AtomicWaker::new(),
        }))
    }

    /// For code that runs while a source loads. It has no caller, and can change nothing.
    pub fn for_start_up(sandbox: Sandbox) -> Self {
        let rights = Rights { caller: Arc::default(), owner: None, read_only: true };
        Self::new(Arc::new(sandbox), rights, None, None)
    }

    /// Acts on the call, if it is still running.
    pub fn with<T>(&self, action: impl FnOnce(&mut Call) -> T) -> Option<T> {
        self.call.lock().as_mut().map(action)
    }

    /// Ends the call. Whatever still holds a handle can do nothing more with it.
    pub fn close(&self) -> Option<Call> {
        self.precedence.give_up();
        self.memory.lock().take();
        self.call.lock().take()
    }

    /// Hands over the memory that the call was admitted with, of which `input` is not for its
    /// instance.
    pub fn provide_memory(&self, reservation: Reservation, input: u64) {
        *self.memory.lock() = Some((reservation, input));
    }

    /// Whether the call may change anything: it is not read-only, and no write of its has been
    /// declined. A refusal of `what` goes into its result.
    pub fn may_write(&self, what: &str) -> bool {
        let allowed = self.with(|call| {
            if self.rights.read_only && call.incidents.stopped_write.is_none() {
                call.incidents.stopped_write = Some(StoppedWrite::ReadOnly(call.quote(what)));
            }
            call.incidents.stopped_write.is_none()
        });
        allowed == Some(true)
    }

    /// Puts a question to the client, in either protocol era, and waits. The error says why there
    /// is no answer.
    pub async fn ask(&self, question: Question) -> Result<Value, String> {
        let asking = async {
            let (reply, answer) = oneshot::channel();
            self.need(Need::Answer(question.into(), reply));
            answer.await.unwrap_or_else(|_| Err("the client cannot be asked".into()))
        };
        match self.tape.get() {
            Some(tape) => tape.answer(asking).await,
            None => asking.await,
        }
    }

    /// A call that has no way to its client drops it.
    pub(super) fn need(&self, need: Need) {
        self.with(|call| call.needs.extend(call.client.sender.as_ref().map(|_| need)));
        self.need_came.wake();
    }

    pub async fn next_need(&self) -> Need {
        poll_fn(|context| {
            self.need_came.register(context.waker());
            self.with(|call| call.needs.pop_front()).flatten().map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}
