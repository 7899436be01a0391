//! Running the calls that take a shortcut, on this thread or, when many are in flight, on two.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures::future::BoxFuture;
use rmcp::model::{RequestId, ServerJsonRpcMessage};
use tokio_util::sync::CancellationToken;

use super::outbox::Outbox;
use crate::mcp::delivery::Delivery;
use crate::mcp::shortcut;
use crate::mcp::unanswered::Unanswered;
use crate::sandbox::serving_thread;

/// With fewer calls in flight, handing some over costs more than it saves.
const MANY: usize = 12;
const SECOND_CORE: usize = 1;

pub(super) struct Call {
    id: RequestId,
    cancel: CancellationToken,
    delivery: Arc<Delivery>,
    answering: BoxFuture<'static, ServerJsonRpcMessage>,
}

impl Call {
    pub fn new<F: Future<Output = ServerJsonRpcMessage> + Send + 'static>(
        id: RequestId,
        answer: impl FnOnce(CancellationToken, Arc<Delivery>) -> F,
    ) -> Self {
        let (cancel, delivery) = (CancellationToken::new(), Arc::<Delivery>::default());
        Self { answering: Box::pin(answer(cancel.clone(), delivery.clone())), id, cancel, delivery }
    }
}

#[derive(Default)]
pub(super) struct Replies {
    pub outbox: Outbox,
    pub unanswered: Unanswered,
    on_second_thread: AtomicUsize,
}

impl Replies {
    fn expect(&self, call: &Call) {
        self.unanswered.add(call.id.clone(), call.delivery.clone(), Some(call.cancel.clone()));
    }

    /// For a call that was expected. One that panicked has no reply.
    fn give(&self, call: Call, reply: Option<ServerJsonRpcMessage>) {
        if let Some(reply) = reply.filter(|_| !call.cancel.is_cancelled()) {
            self.outbox.push(&reply, Some(call.delivery)).ok();
        }
        self.unanswered.remove(&call.id);
    }

    async fn give_when_ready(&self, mut call: Call) {
        let reply = (&mut call.answering).await;
        self.give(call, Some(reply));
    }

    /// The replies of the short ones go out together, since each would wake the writer.
    async fn run_handed_over(self: Arc<Self>, calls: Vec<Call>) {
        let mut ended = Vec::with_capacity(calls.len());
        for mut call in calls {
            if let Some(reply) = shortcut::begin(&mut call.answering) {
                ended.push((call, reply.ok()));
                continue;
            }
            let replies = self.clone();
            tokio::spawn(async move {
                replies.give_when_ready(call).await;
                replies.on_second_thread.fetch_sub(1, Relaxed);
            });
        }
        self.on_second_thread.fetch_sub(ended.len(), Relaxed);
        ended.into_iter().for_each(|(call, reply)| self.give(call, reply));
    }
}

pub(super) struct Calls {
    replies: Arc<Replies>,
    /// Those that go to the second thread with the next hand-over.
    leaving: Vec<Call>,
}

impl Calls {
    pub fn new(replies: Arc<Replies>) -> Self {
        Self { replies, leaving: Vec::new() }
    }

    /// For a call whose place among the others does not matter. `unread` more are waiting.
    pub fn start_anywhere(&mut self, call: Call, unread: usize) {
        let in_flight = self.replies.unanswered.count() + unread + 1;
        let there = self.replies.on_second_thread.load(Relaxed) + self.leaving.len();
        if in_flight < MANY || there >= in_flight / 2 || serving_thread(SECOND_CORE).is_none() {
            return self.start_here(call);
        }
        self.replies.expect(&call);
        self.leaving.push(call);
    }

    pub fn start_here(&mut self, mut call: Call) {
        self.hand_over();
        let Some(ended) = shortcut::begin(&mut call.answering) else {
            let replies = self.replies.clone();
            replies.expect(&call);
            tokio::spawn(async move { replies.give_when_ready(call).await });
            return;
        };
        ended.ok().map(|reply| self.replies.outbox.push(&reply, Some(call.delivery)));
    }

    /// Must come before this thread waits for input.
    pub fn hand_over(&mut self) {
        if !self.leaving.is_empty()
            && let Some(thread) = serving_thread(SECOND_CORE)
        {
            self.replies.on_second_thread.fetch_add(self.leaving.len(), Relaxed);
            thread.spawn(self.replies.clone().run_handed_over(std::mem::take(&mut self.leaving)));
        }
    }
}
