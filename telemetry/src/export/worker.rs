//! The export thread. It sleeps while the queue is empty.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio::task::JoinSet;

use super::queue::Batch;
use super::transport::{Refusal, Transport};
use super::{DropReason, Queue};
use crate::config::Destination;
use crate::terminal;

/// How long records gather. A stdio server is often killed, so this is short.
const LINGER: Duration = Duration::from_millis(40);
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(5);
const RETRY_FOR: Duration = Duration::from_secs(60);

pub(crate) struct Worker {
    closing: watch::Sender<bool>,
    finished: mpsc::Receiver<()>,
}

impl Worker {
    pub fn start(queue: Arc<Queue>, destinations: Vec<Destination>) -> std::io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (closing, closed) = watch::channel(false);
        let (finish, finished) = mpsc::channel();
        std::thread::Builder::new().name("otlp-export".into()).spawn(move || {
            // A task per signal: a collector that stalls on one still takes the others.
            let tasks =
                destinations.into_iter().map(|to| export(queue.clone(), to, closed.clone()));
            runtime.block_on(async { tasks.collect::<JoinSet<_>>().join_all().await });
            drop(finish);
        })?;
        Ok(Self { closing, finished })
    }

    /// Sends what is queued, for at most `limit`. False if that was not enough.
    pub fn finish(self, limit: Duration) -> bool {
        self.closing.send_replace(true);
        let late = self.finished.recv_timeout(limit) == Err(mpsc::RecvTimeoutError::Timeout);
        if late {
            terminal::notice("warning: the collector did not take the last telemetry in time");
        }
        !late
    }
}

async fn export(queue: Arc<Queue>, to: Destination, mut closed: watch::Receiver<bool>) {
    let mut transport = None;
    loop {
        let gathered = async {
            queue.filled(to.signal).await;
            tokio::time::sleep(LINGER).await;
        };
        let closing = until_closed(&mut closed, gathered).await;
        while let Some(batch) = queue.take(to.signal) {
            let (lost, cause) = match deliver(&mut transport, &to, &batch, &mut closed).await {
                Ok(rejected) => (rejected, "the collector rejected some".into()),
                Err(cause) => (batch.records as u64, cause),
            };
            if lost > 0 {
                queue.lose(to.signal, DropReason::ExportFailed, lost, &cause);
            }
            if !batch.full && !closing {
                break;
            }
        }
        if closing {
            return;
        }
    }
}

async fn deliver(
    transport: &mut Option<Transport>,
    to: &Destination,
    batch: &Batch,
    closed: &mut watch::Receiver<bool>,
) -> Result<u64, String> {
    let transport = match transport {
        Some(transport) => transport,
        None => transport.insert(Transport::new(to).map_err(|error| format!("{error:#}"))?),
    };
    let (started, mut backoff) = (Instant::now(), FIRST_BACKOFF);
    loop {
        match transport.send(to, &batch.request).await {
            Ok(rejected) => return Ok(rejected),
            Err(Refusal { retry_after: Some(asked), .. })
                if started.elapsed() < RETRY_FOR && !*closed.borrow() =>
            {
                let jittered = backoff.mul_f64(0.75 + fastrand::f64() / 2.0);
                until_closed(closed, tokio::time::sleep(asked.clamp(jittered, RETRY_FOR))).await;
                backoff = (backoff * 2).min(MAX_BACKOFF);
            }
            Err(refusal) => return Err(refusal.cause),
        }
    }
}

/// Waits for `wait`; true if closing cut it short.
async fn until_closed(closed: &mut watch::Receiver<bool>, wait: impl Future<Output = ()>) -> bool {
    tokio::select! {
        biased;
        _ = closed.wait_for(|closed| *closed) => true,
        () = wait => false,
    }
}
