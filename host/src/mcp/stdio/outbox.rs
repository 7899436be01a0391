//! Messages waiting to be written. Those that gather during one write go out in the next.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::ServerJsonRpcMessage;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::Notify;

use crate::mcp::delivery::Delivery;

/// Past this much unread output, no more input is read.
const BUDGET_BYTES: usize = 8 << 20;
/// A batch takes no more messages once it is this large, so that each is freed as it is written.
const BATCH_BYTES: usize = 256 << 10;

#[derive(Default)]
struct Batch {
    bytes: Vec<u8>,
    /// They count the batch's results against `total_memory`.
    deliveries: Vec<Arc<Delivery>>,
}

#[derive(Default)]
struct Pending {
    batches: VecDeque<Batch>,
    /// One that has been written, kept for its buffer.
    spare: Batch,
    /// With the batch that is being written.
    bytes: usize,
}

#[derive(Default)]
pub(super) struct Outbox {
    pending: Mutex<Pending>,
    filled: Notify,
    written: Notify,
}

impl Outbox {
    pub fn push(
        &self,
        message: &ServerJsonRpcMessage,
        delivery: Option<Arc<Delivery>>,
    ) -> sonic_rs::Result<()> {
        let Pending { batches, spare, bytes } = &mut *self.pending.lock();
        if batches.back().is_none_or(|last| last.bytes.len() >= BATCH_BYTES) {
            batches.push_back(std::mem::take(spare));
            self.filled.notify_one();
        }
        let batch = batches.back_mut().expect("there is one now");
        let before = batch.bytes.len();
        // It escapes text with vector instructions, where serde_json goes byte by byte.
        sonic_rs::to_writer(&mut batch.bytes, message)
            .inspect_err(|_| batch.bytes.truncate(before))?;
        batch.bytes.push(b'\n');
        batch.deliveries.extend(delivery);
        *bytes += batch.bytes.len() - before;
        // Escaping reserves six times a text's size, which a backlog must not hold on to.
        if *bytes > BUDGET_BYTES && batch.bytes.len() >= BATCH_BYTES {
            let exact = batch.bytes.to_vec();
            spare.bytes = std::mem::replace(&mut batch.bytes, exact);
            spare.bytes.clear();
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
        let holds = || self.pending.lock().bytes <= bytes;
        while !holds() {
            let written = self.written.notified();
            if !holds() {
                written.await;
            }
        }
    }

    /// Returns only when the client is gone.
    pub async fn write_to(&self, mut output: impl AsyncWrite + Unpin) {
        loop {
            let next = self.pending.lock().batches.pop_front();
            let Some(mut batch) = next else {
                self.filled.notified().await;
                continue;
            };
            if output.write_all(&batch.bytes).await.is_err() || output.flush().await.is_err() {
                return;
            }
            let mut pending = self.pending.lock();
            pending.bytes -= batch.bytes.len();
            batch.bytes.clear();
            batch.deliveries.clear();
            // A backlog escapes all its texts in one buffer, which is given back after it.
            if batch.bytes.capacity() > pending.spare.bytes.capacity() {
                pending.spare = batch;
            }
            if pending.bytes == 0 {
                pending.spare.bytes.shrink_to(BUDGET_BYTES);
            }
            self.written.notify_waiters();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rmcp::model::{ErrorData, RequestId};
    use tokio::io::{AsyncBufReadExt, BufReader};
    use tokio::time::timeout;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_client_that_does_not_read_holds_up_input_and_its_results_stay_counted() {
        let (outbox, delivery) = (Arc::new(Outbox::default()), Arc::new(Delivery::default()));
        let (near, far) = tokio::io::duplex(1 << 16);
        let writer = outbox.clone();
        let writing = tokio::spawn(async move { writer.write_to(near).await });
        for id in 0..10 {
            let error =
                ErrorData::internal_error("x".repeat(if id % 2 == 0 { 2 << 20 } else { 1 }), None);
            let message = ServerJsonRpcMessage::error(error, Some(RequestId::Number(id)));
            outbox.push(&message, Some(delivery.clone())).unwrap();
        }
        assert!(timeout(Duration::from_secs(60), outbox.has_room()).await.is_err());
        assert_eq!(Arc::strong_count(&delivery), 11);

        let mut lines = BufReader::new(far).lines();
        for id in 0..10 {
            assert!(lines.next_line().await.unwrap().unwrap().contains(&format!("\"id\":{id},")));
        }
        outbox.is_empty().await;
        assert_eq!(Arc::strong_count(&delivery), 1);

        drop(lines);
        outbox
            .push(&ServerJsonRpcMessage::error(ErrorData::internal_error("", None), None), None)
            .unwrap();
        writing.await.unwrap();
    }
}
