//! What is written in one transaction, and the layout of its spans and logs.

use std::collections::HashMap;
use std::hash::BuildHasher;

use anyhow::{Context, Result, ensure};
use belljar_telemetry::archive::Kind;
use bytes::{Buf, BufMut, Bytes};
use foldhash::quality::RandomState;

use crate::code::Code;
use crate::entry::{Entry, Labels, TraceId, digest, key_at};

/// A batch is closed once it weighs this much.
const FULL: usize = 512 << 10;
/// Roughly what a row and its line in the directory take on disk.
const ROW_WEIGHT: usize = 72;
/// More than any OTLP request holds. A body that claims more is damaged.
const MAX_BODY: usize = 64 << 20;

const RESOURCE: u8 = 0;
const SPAN: u8 = 1;
const LOG: u8 = 2;
const RECORDING: u8 = 3;

pub(crate) struct Row {
    pub key: i64,
    pub id: [u8; 8],
    pub trace_id: TraceId,
    pub duration: i64,
    /// An index into the batch's labels.
    pub labels: usize,
    pub cause: Option<String>,
    pub denials: Option<String>,
}

#[derive(Default)]
pub(crate) struct Batch {
    /// Frames of a tag, a resource's number, a trace id, a length and that many bytes of OTLP.
    pub body: Vec<u8>,
    pub rows: Vec<Row>,
    pub labels: Vec<Labels<String>>,
    /// The digests of the traces that have anything here.
    pub traces: Vec<u64>,
    /// What its recordings ran.
    pub code: Vec<Code>,
    /// What rows and labels will take on disk.
    pub rows_weight: usize,
    records: usize,
    labels_by_hash: HashMap<u64, usize, RandomState>,
    /// A resource is known by the address of its encoding, which this keeps alive.
    resources: HashMap<usize, (u32, Bytes), RandomState>,
}

impl Batch {
    /// One that will not need to grow, for when the last was filled.
    pub fn roomy() -> Self {
        Self { body: Vec::with_capacity(FULL + FULL / 8), ..Self::default() }
    }

    pub fn add_entry(&mut self, entry: &Entry<&str>) {
        let hash = self.labels_by_hash.hasher().hash_one(&entry.labels);
        let labels = *self.labels_by_hash.entry(hash).or_insert_with(|| {
            self.labels.push(entry.labels.owned());
            self.rows_weight += ROW_WEIGHT;
            self.labels.len() - 1
        });
        let texts = entry.cause.map_or(0, str::len) + entry.denials.map_or(0, str::len);
        self.rows_weight += ROW_WEIGHT + texts;
        self.rows.push(Row {
            key: key_at(entry.started) | i64::from_be_bytes(entry.id) & 0x1ff,
            id: entry.id,
            trace_id: entry.trace_id,
            duration: entry.duration.try_into().unwrap_or(i64::MAX),
            labels,
            cause: entry.cause.map(String::from),
            denials: entry.denials.map(String::from),
        });
        self.mention(&entry.trace_id);
    }

    pub fn add_record(&mut self, kind: Kind, resource: &Bytes, trace_id: TraceId, record: &[u8]) {
        let next = self.resources.len() as u32;
        let (number, _) = self.resources.entry(resource.as_ptr() as usize).or_insert_with(|| {
            frame(&mut self.body, RESOURCE, next, &TraceId::default(), resource);
            (next, resource.clone())
        });
        let tag = if kind == Kind::Span { SPAN } else { LOG };
        frame(&mut self.body, tag, *number, &trace_id, record);
        self.records += 1;
        self.mention(&trace_id);
    }

    /// `entry`'s recording follows its id.
    pub fn add_recorded(&mut self, entry: &Entry<&str>, recording: &[u8], code: Code) {
        self.add_entry(entry);
        frame(&mut self.body, RECORDING, 0, &entry.trace_id, &[&entry.id, recording].concat());
        if self.code.iter().all(|known| known.digest != code.digest) {
            self.code.push(code);
        }
    }

    fn mention(&mut self, trace_id: &TraceId) {
        let digest = digest(trace_id);
        if self.traces.last() != Some(&digest) {
            self.traces.push(digest);
        }
    }

    pub fn weight(&self) -> usize {
        self.body.len() + self.rows_weight
    }

    pub fn is_full(&self) -> bool {
        self.weight() >= FULL
    }

    /// Of rows, spans and logs.
    pub fn count(&self) -> u64 {
        (self.rows.len() + self.records) as u64
    }

    pub fn packed_body(&self) -> Vec<u8> {
        lz4_flex::block::compress_prepend_size(&self.body)
    }
}

fn frame(body: &mut Vec<u8>, tag: u8, resource: u32, trace_id: &TraceId, bytes: &[u8]) {
    body.put_u8(tag);
    body.put_u32_le(resource);
    body.put_slice(trace_id);
    body.put_u32_le(bytes.len() as u32);
    body.put_slice(bytes);
}

/// A span, a log or a recording, as it was stored.
pub(crate) struct Record<'a> {
    /// None for a recording.
    pub kind: Option<Kind>,
    pub trace_id: TraceId,
    pub resource: &'a [u8],
    pub bytes: &'a [u8],
}

pub(crate) fn unpack(packed: &[u8]) -> Result<Vec<u8>> {
    let size = { packed }.try_get_u32_le()?;
    ensure!(size as usize <= MAX_BODY, "a batch claims to hold {size} bytes");
    Ok(lz4_flex::block::decompress_size_prepended(packed)?)
}

/// The records of an unpacked body.
pub(crate) fn records(mut body: &[u8]) -> Result<Vec<Record<'_>>> {
    let (mut resources, mut records) = (Vec::new(), Vec::new());
    while !body.is_empty() {
        let (tag, number) = (body.try_get_u8()?, body.try_get_u32_le()?);
        let (trace_id, length) = (body.try_get_u128()?.to_be_bytes(), body.try_get_u32_le()?);
        let bytes = body.split_off(..length as usize).context("a batch is cut short")?;
        if tag == RESOURCE {
            resources.push(bytes);
            continue;
        }
        let kind = (tag != RECORDING).then_some(if tag == SPAN { Kind::Span } else { Kind::Log });
        let resource =
            kind.map(|_| resources.get(number as usize).context("a batch lacks a resource"));
        let resource = resource.transpose()?.copied().unwrap_or_default();
        records.push(Record { kind, trace_id, resource, bytes });
    }
    Ok(records)
}
