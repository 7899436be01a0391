//! A call whose caller has gone still has its span to end.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::Finished;

/// When dropped, it cancels the call, and lets it finish on a task of its own.
pub(super) struct FinishOnDrop {
    call: Option<BoxFuture<'static, Finished>>,
    cancel: CancellationToken,
}

impl FinishOnDrop {
    pub fn new(
        call: impl Future<Output = Finished> + Send + 'static,
        cancel: CancellationToken,
    ) -> Self {
        Self { call: Some(Box::pin(call)), cancel }
    }

    /// Moves the call to a task of its own, so that it goes on while this is not polled.
    pub fn detach(&mut self) {
        self.call = self.call.take().map(|call| {
            let task = tokio::spawn(call);
            Box::pin(async { task.await.expect("a call does not panic") }) as _
        });
    }
}

impl Future for FinishOnDrop {
    type Output = Finished;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Finished> {
        let Some(mut call) = self.call.take() else { return Poll::Pending };
        let poll = call.as_mut().poll(context);
        self.call = poll.is_pending().then_some(call);
        poll
    }
}

impl Drop for FinishOnDrop {
    fn drop(&mut self) {
        if let Some(call) = self.call.take() {
            self.cancel.cancel();
            tokio::spawn(call);
        }
    }
}
