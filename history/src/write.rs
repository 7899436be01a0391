//! Putting batches into one file.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use belljar_telemetry::now;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use crate::Options;
use crate::batch::Batch;
use crate::code::Shelf;
use crate::database::{Place, Source};
use crate::evict::{Bounds, evict};

/// A row of the directory takes more pairs until it is this long, so that reading all of it
/// costs the same whether calls came fast or slowly.
const DIRECTORY_ROW: usize = 4000;
/// The most that the write-ahead log may hold before it is emptied into the file.
const MAX_LOG: u64 = 4 << 20;
/// How long a busy writer lets the log hold what has expired.
const LINGER: Duration = Duration::from_secs(60);

pub(crate) struct Writer {
    connection: Connection,
    /// The file's path, and which file that was when it was opened.
    file: Option<(PathBuf, u64)>,
    bounds: Bounds,
    shelf: Shelf,
    /// Since when the log or the file has held old pages with expired records.
    lingering: Option<Instant>,
}

impl Writer {
    pub fn open(source: Source, options: &Options) -> Result<Self> {
        let connection = options.place.open_to_write(source)?;
        let keep = i64::try_from(options.keep.as_nanos()).unwrap_or(i64::MAX);
        connection.execute(
            "UPDATE about SET folder = ?1, keep = ?2 WHERE folder != ?1 OR keep != ?2",
            params![options.folder, keep],
        )?;
        let file = match options.place.file(source) {
            Some(path) => Some((path.clone(), path.metadata()?.ino())),
            None => None,
        };
        // Room is left for the log, for the batch that overfills it, and for free pages.
        let slack = (options.size / 8).min(MAX_LOG);
        connection.pragma_update(None::<&str>, "journal_size_limit", slack as i64)?;
        let bounds = Bounds { size: (options.size - 3 * slack) as i64, slack: slack as i64, keep };
        Ok(Self { connection, file, bounds, shelf: Shelf::default(), lingering: None })
    }

    /// False once the file has been deleted, which is how a user clears the history.
    pub fn is_current(&self) -> bool {
        let same =
            |(path, inode): &(PathBuf, u64)| path.metadata().is_ok_and(|it| it.ino() == *inode);
        self.file.as_ref().is_none_or(same)
    }

    /// Stores `batch`, if there is one, and removes what no longer fits.
    pub fn write(&mut self, batch: Option<&Batch>) -> Result<()> {
        let packed = batch.map(|batch| (batch, batch.packed_body()));
        let code = batch.map_or(&[][..], |batch| &batch.code);
        let missing = self.shelf.read_missing(&self.connection, code, self.bounds.size / 2)?;
        let transaction =
            self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if let Some((batch, body)) = packed {
            ensure!(
                (body.len() as i64) < self.bounds.size,
                "one record is larger than all the room that there is; raise `size` under [history]"
            );
            let id = insert(&transaction, batch, &body)?;
            Shelf::store(&transaction, code, missing, id)?;
        }
        if evict(&transaction, &self.bounds)? {
            self.lingering.get_or_insert_with(Instant::now);
        }
        transaction.commit()?;
        self.empty_log(batch.is_none());
        Ok(())
    }

    /// A failure loses nothing, and the next write tries again.
    fn empty_log(&mut self, is_idle: bool) {
        let Some((path, _)) = &self.file else { return };
        let log = path.with_extension("sqlite-wal").metadata();
        let is_due = self.lingering.is_some_and(|since| is_idle || since.elapsed() > LINGER);
        if is_due || log.is_ok_and(|log| log.len() > self.bounds.slack as u64) {
            // Writing over the log is quicker than growing it again, but leaves old pages behind.
            let mode = if is_due || is_idle { "TRUNCATE" } else { "RESTART" };
            let query = format!("PRAGMA wal_checkpoint({mode})");
            let was_busy = self.connection.query_row(&query, [], |row| row.get(0)).unwrap_or(true);
            self.lingering.take_if(|_| is_due && !was_busy);
        }
    }
}

/// Removes what has expired from a store that no host may be writing, by the store's own `keep`.
pub fn remove_expired(place: &Place) -> Result<()> {
    let query = "SELECT folder, keep FROM about
        WHERE (SELECT written FROM batches ORDER BY id LIMIT 1) < ? - keep";
    for source in [Source::Own, Source::Received] {
        let Some(connection) = place.open_to_read(source)? else { continue };
        let about: Option<(String, i64)> =
            connection.query_row(query, [now() as i64], |row| row.try_into()).optional()?;
        drop(connection);
        let Some((folder, keep)) = about else { continue };
        // Its size is for its own hosts to bound.
        let (size, keep) = (i64::MAX as u64, Duration::from_nanos(keep as u64));
        let options = Options { place: place.clone(), folder, size, keep };
        Writer::open(source, &options)?.write(None)?;
    }
    Ok(())
}

/// Returns the batch's id.
fn insert(connection: &Connection, batch: &Batch, body: &[u8]) -> Result<i64> {
    let keys = insert_entries(connection, batch)?;
    let id = connection
        .prepare_cached("INSERT INTO batches VALUES (NULL, ?, ?, ?, ?, ?)")?
        .insert(params![
            now() as i64,
            (body.len() + batch.rows_weight) as i64,
            keys.map(|(oldest, _)| oldest),
            keys.map(|(_, newest)| newest),
            body
        ])?;

    let mut pairs: Vec<u8> = connection
        .prepare_cached(
            "DELETE FROM directory
             WHERE batch = (SELECT max(batch) FROM directory) AND length(pairs) < ?
             RETURNING pairs",
        )?
        .query_row([DIRECTORY_ROW as i64], |row| row.get(0))
        .optional()?
        .unwrap_or_default();
    for trace in &batch.traces {
        pairs.extend(trace.to_le_bytes());
        pairs.extend(id.to_le_bytes());
    }
    connection
        .prepare_cached("INSERT INTO directory VALUES (?, ?)")?
        .execute(params![id, pairs])?;
    Ok(id)
}

/// Returns the lowest and the highest key that it used.
fn insert_entries(connection: &Connection, batch: &Batch) -> Result<Option<(i64, i64)>> {
    let mut name = connection.prepare_cached(
        "INSERT INTO labels VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)
         ON CONFLICT DO UPDATE SET denied = denied RETURNING id",
    )?;
    // Each one's id, and the range of its keys.
    let mut labels = Vec::<(i64, i64, i64)>::new();
    for it in &batch.labels {
        let (handshake, failed) = (it.is_handshake(), it.failed());
        let values = params![
            it.method,
            it.tool,
            it.component,
            it.caller,
            it.outcome,
            it.mark,
            it.denied,
            it.recorded,
            handshake,
            failed
        ];
        labels.push((name.query_row(values, |row| row.get(0))?, i64::MAX, 0));
    }

    let mut add =
        connection.prepare_cached("INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)")?;
    let mut displaced = 0;
    for row in &batch.rows {
        let (id, oldest, newest) = &mut labels[row.labels];
        let mut key = row.key;
        while add.execute(params![
            key,
            *id,
            row.id,
            row.trace_id,
            row.duration,
            row.cause,
            row.denials
        ])? == 0
        {
            // Growing steps, so that a sender who gives many spans one time costs little.
            displaced += 1;
            key += displaced;
        }
        (*oldest, *newest) = (key.min(*oldest), key.max(*newest));
    }

    let mut widen = connection.prepare_cached(
        "UPDATE labels SET oldest = min(ifnull(oldest, ?2), ?2), newest = max(ifnull(newest, ?3), ?3)
         WHERE id = ?1",
    )?;
    for range in &labels {
        widen.execute(*range)?;
    }
    Ok(labels.iter().map(|it| it.1).min().zip(labels.iter().map(|it| it.2).max()))
}
