//! Finding traces' records, through the directory.

use std::collections::BTreeMap;

use anyhow::Result;
use rusqlite::OptionalExtension;

use crate::batch::{records, unpack};
use crate::database::Source;
use crate::entry::{TraceId, digest};
use crate::search::{File, Reader, SELECT};
use crate::trace::Trace;

impl Reader {
    /// None if nothing of it is kept.
    pub fn trace(&self, id: TraceId) -> Result<Option<Trace>> {
        let found = self.read(&[id], true)?.pop();
        Ok(found.filter(|trace| !trace.spans.is_empty() || !trace.logs.is_empty()))
    }

    /// Each of `ids` without its logs and recordings, in one pass.
    pub fn outlines(&self, ids: &[TraceId]) -> Result<Vec<Trace>> {
        self.read(ids, false)
    }

    fn read(&self, ids: &[TraceId], with_logs: bool) -> Result<Vec<Trace>> {
        let mut traces: Vec<_> = ids.iter().map(|&id| Trace::new(id)).collect();
        let mut evicted = vec![0; ids.len()];
        self.each(|file| {
            for (batch, wanting) in batches_of(file, ids)?.into_iter().rev() {
                for &at in &wanting {
                    evicted[at] = file.evicted.max(evicted[at]);
                }
                let open = wanting.into_iter().filter(|&at| !traces[at].is_full());
                let wanted: BTreeMap<_, _> = open.map(|at| (ids[at], at)).collect();
                if !wanted.is_empty() {
                    read_batch(file, batch, &wanted, &mut traces, with_logs)?;
                }
            }
            Ok(())
        })?;
        traces.iter_mut().zip(evicted).for_each(|(trace, evicted)| trace.finish(evicted));
        Ok(traces)
    }
}

/// Each batch that mentions any of `ids`, with the indexes of those.
fn batches_of(file: &File, ids: &[TraceId]) -> Result<BTreeMap<i64, Vec<usize>>> {
    let mut digests: Vec<_> = ids.iter().map(digest).zip(0..).collect();
    digests.sort_unstable();
    let mut batches = BTreeMap::<_, Vec<_>>::new();
    let mut directory = file.connection.prepare("SELECT pairs FROM directory")?;
    let mut rows = directory.query([])?;
    while let Some(row) = rows.next()? {
        let (numbers, _) = row.get_ref(0)?.as_blob()?.as_chunks();
        for [trace, batch] in numbers.as_chunks().0 {
            let trace = u64::from_le_bytes(*trace);
            let first = digests.partition_point(|(digest, _)| *digest < trace);
            for (_, at) in digests[first..].iter().take_while(|(digest, _)| *digest == trace) {
                batches.entry(i64::from_le_bytes(*batch)).or_default().push(*at);
            }
        }
    }
    Ok(batches)
}

fn read_batch(
    file: &File,
    batch: i64,
    wanted: &BTreeMap<TraceId, usize>,
    traces: &mut [Trace],
    with_logs: bool,
) -> Result<()> {
    let query = "SELECT oldest, newest, body FROM batches WHERE id = ? AND written >= ?";
    let stored: Option<(Option<i64>, Option<i64>, Vec<u8>)> = (file.connection)
        .prepare_cached(query)?
        .query_row((batch, file.expiry as i64), |row| row.try_into())
        .optional()?;
    let Some((oldest, newest, packed)) = stored else { return Ok(()) };
    for record in records(&unpack(&packed)?)? {
        if let Some(&at) = wanted.get(&record.trace_id) {
            traces[at].take(&record, (file.source, batch), with_logs)?;
        }
    }
    if file.source == Source::Own {
        let query = format!("{SELECT} WHERE key BETWEEN ? AND ? AND instr(?, trace)");
        let ids: Vec<u8> = wanted.keys().flatten().copied().collect();
        for found in file.select(&query, (oldest, newest, ids))? {
            if let Some(&at) = wanted.get(&found.entry.trace_id) {
                traces[at].take_call(found.entry);
            }
        }
    }
    Ok(())
}
