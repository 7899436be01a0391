//! Past calls, spans and logs, in SQLite files that several hosts write while others read.
//!
//! A host ends tens of thousands of calls a second, and an index on a random id would cost more
//! than the call. So a call is one narrow row, keyed by its time. Spans and logs stay encoded, in
//! compressed batches, and an append-only directory says which batches hold a trace.

mod batch;
mod code;
mod database;
mod entry;
mod evict;
mod journal;
mod lookup;
mod received;
mod search;
#[cfg(test)]
mod tests;
mod trace;
mod write;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use belljar_telemetry::archive::{Archive, Kind};
use belljar_telemetry::receiver::Export;
use bytes::Bytes;

pub use self::code::Code;
pub use self::database::Place;
use self::database::Source;
pub use self::entry::{Entry, Labels, OK, TraceId};
use self::journal::Journal;
pub use self::search::{Choices, Filter, Found, Reader};
pub use self::trace::{Completeness, Trace};
pub use self::write::remove_expired;

/// Anything smaller could not hold a few batches.
pub const MIN_SIZE: u64 = 4 << 20;
/// OTLP from other programs gets this fraction of the size, and our own calls the rest.
const RECEIVED_SHARE: u64 = 4;
const FLUSH_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Options {
    pub place: Place,
    /// The tools folder whose history this is, for people to read.
    pub folder: String,
    /// In bytes, for all of the files together.
    pub size: u64,
    pub keep: Duration,
}

/// The writing end. Nothing here fails a call: what cannot be stored is counted.
pub struct History {
    place: Place,
    keep: Duration,
    own: Arc<Journal>,
    received: Arc<Journal>,
}

impl History {
    /// Creates no file until there is something to store.
    pub fn new(options: Options) -> Self {
        let share = options.size / RECEIVED_SHARE;
        let journal = |source, size| Journal::new(source, Options { size, ..options.clone() });
        Self {
            own: journal(Source::Own, options.size - share),
            received: journal(Source::Received, share),
            place: options.place,
            keep: options.keep,
        }
    }

    /// Removes what is too old, now and from time to time, even if no call comes.
    pub fn keep_tidy(&self) {
        self.own.start();
        self.received.start();
    }

    /// Notes a request that this host answered, whether or not it was sampled.
    pub fn add(&self, entry: &Entry<&str>) {
        self.own.add(|batch| batch.add_entry(entry));
    }

    /// The same, with what is needed to run it again. Both go when its row does.
    pub fn add_recorded(&self, entry: &Entry<&str>, recording: &[u8], code: Code) {
        self.own.add(|batch| batch.add_recorded(entry, recording, code));
    }

    /// Stores another program's OTLP, apart from our own, and waits until it can be read.
    pub fn receive(&self, kind: Kind, export: Export) -> Result<()> {
        self.received.add_whole(received::batches(kind, export, self.keep)?);
        self.received.flush(Instant::now() + FLUSH_LIMIT);
        Ok(())
    }

    /// Waits, for a bounded time, until what this host has added can be read.
    pub fn flush(&self) {
        self.own.flush(Instant::now() + FLUSH_LIMIT);
    }

    /// How many calls, spans and logs could not be stored.
    pub fn dropped(&self) -> u64 {
        self.own.dropped() + self.received.dropped()
    }

    /// Why records are being lost, if they are.
    pub fn trouble(&self) -> Option<String> {
        self.own.trouble().or_else(|| self.received.trouble())
    }

    pub fn place(&self) -> &Place {
        &self.place
    }
}

impl Archive for History {
    fn keep(&self, kind: Kind, resource: &Bytes, trace_id: &[u8], record: &[u8]) {
        self.own.add(|batch| batch.add_record(kind, resource, entry::id(trace_id), record));
    }
}

impl Drop for History {
    fn drop(&mut self) {
        self.own.stop();
        self.received.stop();
    }
}
