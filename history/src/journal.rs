//! The batches that wait for one file, and the thread that writes them.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use anyhow::Result;
use belljar_telemetry::names::metric::BELLJAR_HISTORY_DROPPED;
use belljar_telemetry::terminal::notice;
use parking_lot::{Condvar, Mutex};
use rusqlite::ErrorCode;

use crate::Options;
use crate::batch::Batch;
use crate::database::{Source, code};
use crate::write::Writer;

/// How long a record waits for others to share its transaction.
const GATHER: Duration = Duration::from_millis(50);
const TIDY_EVERY: Duration = Duration::from_secs(60);
/// Of closed batches, in bytes.
const MAX_WAITING: usize = 64 << 20;

#[derive(Default)]
struct Queue {
    open: Batch,
    closed: VecDeque<Batch>,
    closed_weight: usize,
    /// How many batches were ever closed, and how many of those are written or given up.
    queued: u64,
    settled: u64,
    stopped: bool,
}

impl Queue {
    fn close(&mut self, next: Batch) {
        let batch = std::mem::replace(&mut self.open, next);
        if batch.count() > 0 {
            self.closed_weight += batch.weight();
            self.closed.push_back(batch);
            self.queued += 1;
        }
    }
}

pub(crate) struct Journal {
    source: Source,
    options: Options,
    queue: Mutex<Queue>,
    work: Condvar,
    progress: Condvar,
    started: Once,
    warned: Once,
    dropped: AtomicU64,
    trouble: Mutex<Option<String>>,
}

impl Journal {
    pub fn new(source: Source, options: Options) -> Arc<Self> {
        Arc::new(Self {
            source,
            options,
            queue: Mutex::default(),
            work: Condvar::new(),
            progress: Condvar::new(),
            started: Once::new(),
            warned: Once::new(),
            dropped: 0.into(),
            trouble: Mutex::default(),
        })
    }

    pub fn start(self: &Arc<Self>) {
        self.started.call_once(|| {
            let journal = self.clone();
            let thread = std::thread::Builder::new().name("history".into());
            if let Err(error) = thread.spawn(move || journal.run()) {
                self.lose(0, || format!("cannot start a thread: {error}"));
            }
        });
    }

    /// Lets `add` put one thing into the open batch.
    pub fn add(self: &Arc<Self>, add: impl FnOnce(&mut Batch)) {
        self.start();
        let mut queue = self.queue.lock();
        if queue.closed_weight >= MAX_WAITING {
            return self.overflow(1);
        }
        let was_idle = queue.open.count() == 0;
        add(&mut queue.open);
        if queue.open.is_full() {
            queue.close(Batch::roomy());
        } else if !was_idle {
            return;
        }
        self.work.notify_one();
    }

    /// Queues batches that are to share a transaction with nothing else.
    pub fn add_whole(self: &Arc<Self>, batches: Vec<Batch>) {
        self.start();
        let mut queue = self.queue.lock();
        if queue.closed_weight >= MAX_WAITING {
            return self.overflow(batches.iter().map(Batch::count).sum());
        }
        batches.into_iter().chain([Batch::default()]).for_each(|batch| queue.close(batch));
        self.work.notify_one();
    }

    pub fn flush(&self, deadline: Instant) {
        let mut queue = self.queue.lock();
        queue.close(Batch::default());
        self.work.notify_one();
        let target = queue.queued;
        self.progress.wait_while_until(&mut queue, |queue| queue.settled < target, deadline);
        if queue.settled < target {
            self.lose(0, || "the store is slow, or another program has it locked".into());
        }
    }

    pub fn stop(&self) {
        self.queue.lock().stopped = true;
        self.work.notify_one();
    }

    pub fn dropped(&self) -> u64 {
        self.dropped.load(Relaxed)
    }

    pub fn trouble(&self) -> Option<String> {
        self.trouble.lock().clone()
    }

    fn overflow(&self, records: u64) {
        self.lose(records, || "records come faster than they can be written".into());
    }

    /// Counts a loss, and warns of the first.
    fn lose(&self, records: u64, cause: impl FnOnce() -> String) {
        self.dropped.fetch_add(records, Relaxed);
        let mut trouble = self.trouble.lock();
        let cause = trouble.get_or_insert_with(cause);
        self.warned.call_once(|| {
            notice(format!(
                "warning: history is not being kept: {cause}. {BELLJAR_HISTORY_DROPPED} counts \
                 what is lost"
            ));
        });
    }

    fn run(&self) {
        let mut writer = None;
        self.tidy(&mut writer);
        loop {
            let mut queue = self.queue.lock();
            let idle = |queue: &mut Queue| {
                queue.closed.is_empty() && queue.open.count() == 0 && !queue.stopped
            };
            let rest = self.options.keep.clamp(Duration::from_secs(1), TIDY_EVERY);
            self.work.wait_while_for(&mut queue, idle, rest);
            if queue.closed.is_empty() && queue.open.count() > 0 {
                self.work.wait_while_for(&mut queue, |queue| queue.closed.is_empty(), GATHER);
            }
            if queue.closed.is_empty() {
                queue.close(Batch::default());
            }
            let (next, stopped) = (queue.closed.pop_front(), queue.stopped);
            drop(queue);
            match next {
                Some(batch) => self.store(&mut writer, &batch),
                None if stopped => return,
                None => self.tidy(&mut writer),
            }
        }
    }

    fn store(&self, writer: &mut Option<Writer>, batch: &Batch) {
        loop {
            match self.write(writer, Some(batch)) {
                // Others are writing. Meanwhile the queue fills, and counts what it cannot hold.
                Err(error) if code(&error) == Some(ErrorCode::DatabaseBusy) => {
                    std::thread::sleep(GATHER);
                    continue;
                }
                Err(error) => {
                    self.lose(batch.count(), || self.options.place.explain(self.source, &error));
                }
                Ok(()) => *self.trouble.lock() = None,
            }
            break;
        }
        let mut queue = self.queue.lock();
        queue.closed_weight -= batch.weight();
        queue.settled += 1;
        self.progress.notify_all();
    }

    /// A failure here loses nothing, so it is left for the next write to report.
    fn tidy(&self, writer: &mut Option<Writer>) {
        if self.options.place.file(self.source).is_none_or(|file| file.exists()) {
            self.write(writer, None).ok();
        }
    }

    fn write(&self, writer: &mut Option<Writer>, batch: Option<&Batch>) -> Result<()> {
        writer.take_if(|writer| !writer.is_current());
        match writer {
            Some(writer) => writer.write(batch),
            None => writer.insert(Writer::open(self.source, &self.options)?).write(batch),
        }
    }
}
