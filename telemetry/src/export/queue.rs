//! Encoded records waiting for export, grouped by resource.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use foldhash::fast::RandomState;
use parking_lot::Mutex;
use prost::encoding::{WireType, encode_key, encode_varint};
use tokio::sync::Notify;

use super::{DropReason, Signal, wire};
use crate::terminal;

const MAX_BYTES: usize = 64 << 20;
const CHUNK_BYTES: usize = 256 << 10;
/// Collectors commonly refuse gRPC messages over 4 MiB.
const REQUEST_BYTES: usize = 2 << 20;

/// An encoded scope.
struct Chunk {
    bytes: Vec<u8>,
    records: usize,
}

/// One resource's records of one signal.
struct Lane {
    resource: Bytes,
    chunks: VecDeque<Chunk>,
    records: usize,
    bytes: usize,
}

/// A resource is known by the address of its encoding, which its lane keeps alive.
type LaneKey = (usize, Signal);

#[derive(Default)]
struct Waiting {
    lanes: std::collections::HashMap<LaneKey, Lane, RandomState>,
    records: usize,
    bytes: usize,
}

impl Waiting {
    fn pop(&mut self, key: LaneKey) -> Option<(Bytes, Chunk)> {
        let lane = self.lanes.get_mut(&key)?;
        let chunk = lane.chunks.pop_front()?;
        let resource = lane.resource.clone();
        lane.records -= chunk.records;
        lane.bytes -= chunk.bytes.len();
        self.records -= chunk.records;
        self.bytes -= chunk.bytes.len();
        if lane.chunks.is_empty() {
            self.lanes.remove(&key);
        }
        Some((resource, chunk))
    }
}

pub(super) struct Batch {
    pub request: wire::Request,
    pub records: usize,
    /// Whether more was waiting than one request holds.
    pub full: bool,
}

pub(crate) struct Queue {
    capacity: usize,
    waiting: Mutex<Waiting>,
    filled: [Notify; Signal::ALL.len()],
    dropped: [AtomicU64; DropReason::ALL.len()],
    warned: [AtomicBool; Signal::ALL.len()],
}

impl Queue {
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            waiting: Mutex::default(),
            filled: Default::default(),
            dropped: Default::default(),
            warned: Default::default(),
        }
    }

    pub fn push(&self, signal: Signal, resource: &Bytes, record: &[u8]) {
        let key = (resource.as_ptr() as usize, signal);
        let mut guard = self.waiting.lock();
        let waiting = &mut *guard;
        if !self.make_room(waiting, key) {
            return;
        }
        let lane = waiting.lanes.entry(key).or_insert_with(|| {
            self.filled[signal as usize].notify_one();
            Lane { resource: resource.clone(), chunks: VecDeque::new(), records: 0, bytes: 0 }
        });
        let (chunk, before) = match lane.chunks.back_mut() {
            Some(chunk) if chunk.bytes.len() < CHUNK_BYTES => {
                let before = chunk.bytes.len();
                (chunk, before)
            }
            _ => (lane.chunks.push_back_mut(Chunk { bytes: wire::empty_scope(), records: 0 }), 0),
        };
        encode_key(wire::RECORDS_FIELD, WireType::LengthDelimited, &mut chunk.bytes);
        encode_varint(record.len() as u64, &mut chunk.bytes);
        chunk.bytes.extend_from_slice(record);
        chunk.records += 1;
        let added = chunk.bytes.len() - before;
        lane.records += 1;
        lane.bytes += added;
        waiting.records += 1;
        waiting.bytes += added;
    }

    /// A full queue drops from whoever holds most of it, so a flood costs only its source.
    fn make_room(&self, waiting: &mut Waiting, key: LaneKey) -> bool {
        let too_many = waiting.records >= self.capacity;
        if !too_many && waiting.bytes < MAX_BYTES {
            return true;
        }
        let share = |lane: &Lane| if too_many { lane.records } else { lane.bytes };
        let largest = waiting.lanes.iter().max_by_key(|(_, lane)| share(lane));
        let other = largest.map(|(key, _)| *key).filter(|largest| *largest != key);
        let evicted = other.and_then(|other| waiting.pop(other));
        let lost = evicted.as_ref().map_or(1, |(_, chunk)| chunk.records);
        self.lose(
            other.unwrap_or(key).1,
            DropReason::QueueFull,
            lost as u64,
            "the export queue is full",
        );
        evicted.is_some()
    }

    pub(super) async fn filled(&self, signal: Signal) {
        self.filled[signal as usize].notified().await;
    }

    /// Takes one request's worth, a chunk from each resource in turn.
    pub(super) fn take(&self, signal: Signal) -> Option<Batch> {
        let mut waiting = self.waiting.lock();
        let mut turns: VecDeque<_> =
            waiting.lanes.keys().filter(|key| key.1 == signal).copied().collect();
        let (mut resources, mut records, mut bytes) = (Vec::new(), 0, 0);
        while bytes < REQUEST_BYTES
            && let Some(key) = turns.pop_front()
        {
            let Some((resource, chunk)) = waiting.pop(key) else { continue };
            records += chunk.records;
            bytes += chunk.bytes.len();
            resources.push(wire::Resource { resource, scopes: vec![chunk.bytes.into()] });
            turns.push_back(key);
        }
        let full = bytes >= REQUEST_BYTES;
        (records > 0).then_some(Batch { request: wire::Request { resources }, records, full })
    }

    pub fn count_dropped(&self, reason: DropReason, records: u64) {
        self.dropped[reason as usize].fetch_add(records, Relaxed);
    }

    pub fn dropped(&self, reason: DropReason) -> u64 {
        self.dropped[reason as usize].load(Relaxed)
    }

    /// Counts a loss, and warns of each signal's first.
    pub(super) fn lose(&self, signal: Signal, reason: DropReason, records: u64, cause: &str) {
        self.count_dropped(reason, records);
        if !self.warned[signal as usize].swap(true, Relaxed) {
            terminal::notice(format!(
                "warning: {} are being dropped: {cause}; belljar.telemetry.dropped counts them",
                signal.name()
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;

    #[test]
    fn a_flood_loses_its_own_records_and_no_others() {
        let queue = Queue::new(100);
        let (loud, quiet) = (Bytes::from_static(b"loud"), Bytes::from_static(b"quiet"));
        for _ in 0..150 {
            queue.push(Signal::Traces, &loud, b"span");
        }
        assert_eq!(queue.dropped(DropReason::QueueFull), 50);
        queue.push(Signal::Traces, &quiet, b"span");

        let batch = queue.take(Signal::Traces).unwrap();
        let sent = wire::split(batch.request.encode_to_vec().into()).unwrap();
        assert!(sent.iter().any(|(resource, records)| *resource == quiet && records.len() == 1));
        assert_eq!(batch.records as u64 + queue.dropped(DropReason::QueueFull), 151);
    }
}
