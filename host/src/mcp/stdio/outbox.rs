//! Messages waiting to be written. Those that gather during one write go out in the next.

use parking_lot::Mutex;
use rmcp::model::ServerJsonRpcMessage;
use tokio::io::AsyncWriteExt;
use tokio::sync::Notify;

use super::streams::Output;

/// Past this much unread output, no more input is read.
const BUDGET_BYTES: usize = 8 << 20;

#[derive(Default)]
struct Pending {
    waiting: Vec<u8>,
    being_written: usize,
}

#[derive(Default)]
pub(super) struct Outbox {
    pending: Mutex<Pending>,
    filled: Notify,
    written: Notify,
}

impl Outbox {
    pub fn push(&self, message: &ServerJsonRpcMessage) -> sonic_rs::Result<()> {
        let waiting = &mut self.pending.lock().waiting;
        let before = waiting.len();
        // It escapes text with vector instructions, where serde_json goes byte by byte.
        sonic_rs::to_writer(&mut *waiting, message).inspect_err(|_| waiting.truncate(before))?;
        waiting.push(b'\n');
        if before == 0 {
            self.filled.notify_one();
        }
        Ok(())
    }

    pub async fn has_room(&self) {
        self.at_most(BUDGET_BYTES).await;
    }

    pub async fn is_empty(&self) {
        self.at_most(0).await;
    }

    async fn at_most(&self, bytes: usize) {
        let holds = || {
            let pending = self.pending.lock();
            pending.waiting.len() + pending.being_written <= bytes
        };
        while !holds() {
            let written = self.written.notified();
            if !holds() {
                written.await;
            }
        }
    }

    /// Returns only when the client is gone.
    pub async fn write_to(&self, mut output: Output) {
        let mut batch = Vec::new();
        loop {
            self.filled.notified().await;
            {
                let mut pending = self.pending.lock();
                std::mem::swap(&mut pending.waiting, &mut batch);
                pending.being_written = batch.len();
            }
            if output.write_all(&batch).await.is_err() || output.flush().await.is_err() {
                return;
            }
            batch.clear();
            batch.shrink_to(BUDGET_BYTES);
            self.pending.lock().being_written = 0;
            self.written.notify_waiters();
        }
    }
}
