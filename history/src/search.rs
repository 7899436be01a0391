//! Finding entries, newest first.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use belljar_telemetry::now;
use belljar_telemetry::terminal::notice;
use rusqlite::{Connection, Row, ToSql, named_params};

use crate::database::{Place, Source};
use crate::entry::{Entry, Labels, key_at, time_of};

pub(crate) const SELECT: &str = "
    SELECT key, entries.id, trace, duration, cause, denials,
        method, tool, component, caller, outcome, mark, denied, recorded
    FROM entries CROSS JOIN labels ON labels.id = entries.labels";

const MATCHING_LABELS: &str = "
    FROM labels WHERE (:tool IS NULL OR tool = :tool) AND (:caller IS NULL OR caller = :caller)
        AND (:outcome IS NULL OR outcome = :outcome) AND (failed OR NOT :failed)
        AND (:mark IS NULL OR mark = :mark OR :mark = 'denied' AND denied
            OR :mark = 'recorded' AND recorded)
        AND (:recorded_of IS NULL OR recorded AND component = :recorded_of)
        AND (:handshakes OR NOT handshake)";

const MAX_CHOICES: i64 = 1000;

/// Every part must hold.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub tool: Option<String>,
    pub caller: Option<String>,
    pub outcome: Option<String>,
    pub failed: bool,
    /// `repeat`, `retry`, `cycle`, `denied` or `recorded`.
    pub mark: Option<String>,
    /// Only the recorded calls of this component.
    pub recorded_of: Option<String>,
    /// Nanoseconds since the Unix epoch.
    pub since: u64,
    pub until: Option<u64>,
    /// The first hex digits of a call's or a trace's id.
    pub id: Option<String>,
    /// Also requests that run no component.
    pub handshakes: bool,
    /// Also spans that other programs sent.
    pub received: bool,
    /// The `position` of the last entry of the page before.
    pub after: Option<i64>,
}

#[derive(Clone, Debug)]
pub struct Found {
    pub entry: Entry<String>,
    /// The tools folder that was being served.
    pub folder: String,
    pub position: i64,
}

/// The values that occur, for a filter to offer.
#[derive(Default)]
pub struct Choices {
    pub tools: BTreeSet<String>,
    pub callers: BTreeSet<String>,
    pub outcomes: BTreeSet<String>,
}

pub(crate) struct File {
    place: Place,
    pub source: Source,
    pub connection: Connection,
    folder: String,
    /// What is older has expired, even if no host has run since to remove it.
    pub expiry: u64,
    pub evicted: u64,
    is_left_out: Cell<bool>,
}

impl File {
    fn open(place: &Place, source: Source) -> Result<Option<Self>> {
        let Some(connection) = place.open_to_read(source)? else { return Ok(None) };
        let (folder, keep, evicted): (String, i64, i64) =
            connection
                .query_row("SELECT folder, keep, evicted FROM about", [], |it| it.try_into())?;
        let (expiry, evicted) = (now().saturating_sub(keep as u64), evicted as u64);
        Ok(Some(Self {
            place: place.clone(),
            source,
            connection,
            folder,
            expiry,
            evicted,
            is_left_out: false.into(),
        }))
    }

    pub fn select(&self, query: &str, values: impl rusqlite::Params) -> Result<Vec<Found>> {
        let mut statement = self.connection.prepare_cached(query)?;
        Ok(statement.query_map(values, |row| self.found(row))?.collect::<Result<_, _>>()?)
    }

    fn found(&self, row: &Row) -> rusqlite::Result<Found> {
        let position = row.get(0)?;
        let entry = Entry {
            started: time_of(position),
            id: row.get(1)?,
            trace_id: row.get(2)?,
            duration: row.get::<_, i64>(3)? as u64,
            cause: row.get(4)?,
            denials: row.get(5)?,
            labels: Labels {
                method: row.get(6)?,
                tool: row.get(7)?,
                component: row.get(8)?,
                caller: row.get(9)?,
                outcome: row.get(10)?,
                mark: row.get(11)?,
                denied: row.get(12)?,
                recorded: row.get(13)?,
            },
        };
        Ok(Found { entry, folder: self.folder.clone(), position })
    }

    fn search(&self, filter: &Filter, limit: i64) -> Result<Vec<Found>> {
        let labels: &[(&str, &dyn ToSql)] = named_params! {
            ":tool": filter.tool, ":caller": filter.caller, ":outcome": filter.outcome,
            ":failed": filter.failed, ":mark": filter.mark, ":handshakes": filter.handshakes,
            ":recorded_of": filter.recorded_of,
        };
        // Only the stretch of time in which such entries occur is read.
        let query = format!("SELECT min(oldest), max(newest) {MATCHING_LABELS}");
        let stretch: (Option<i64>, Option<i64>) =
            self.connection.query_row(&query, labels, |row| row.try_into())?;
        let (Some(oldest), Some(newest)) = stretch else { return Ok(Vec::new()) };
        let from = oldest.max(key_at(filter.since.max(self.expiry)));
        let ends = [filter.until.map(key_at), filter.after].into_iter().flatten();
        let to = ends.map(|end| end.saturating_sub(1)).fold(newest, i64::min);

        let bound = |digit: &str| {
            let digits = filter.id.as_deref().unwrap_or_default();
            hex::decode(digits.to_owned() + &digit.repeat(32_usize.saturating_sub(digits.len())))
        };
        let (Ok(low), Ok(high)) = (bound("0"), bound("f")) else { return Ok(Vec::new()) };
        // A call's id is half as long as a trace's.
        let short_low =
            if filter.id.as_ref().is_some_and(|id| id.len() > 16) { &high } else { &low[..8] };
        let (by_id, ids): (_, &[(&str, &dyn ToSql)]) = match filter.id {
            Some(_) => (
                "(entries.id BETWEEN :short_low AND :high OR trace BETWEEN :low AND :high) AND",
                named_params! {":low": low, ":high": high, ":short_low": short_low},
            ),
            None => ("", &[]),
        };
        let query = format!(
            "{SELECT} WHERE key BETWEEN :from AND :to AND {by_id}
             +entries.labels IN (SELECT id {MATCHING_LABELS}) ORDER BY key DESC LIMIT :limit"
        );
        let page: &[(&str, &dyn ToSql)] = named_params! {":from": from, ":to": to, ":limit": limit};
        self.select(&query, [labels, ids, page].concat().as_slice())
    }
}

/// History as it was when this was opened. Drop it soon: writers wait for it to empty their log.
#[derive(Default)]
pub struct Reader {
    files: Vec<File>,
    /// Why any file was left out.
    pub unreadable: Vec<String>,
}

impl Reader {
    pub fn open(places: &[Place]) -> Self {
        let mut reader = Self::default();
        for place in places {
            for source in [Source::Own, Source::Received] {
                match File::open(place, source) {
                    Ok(file) => reader.files.extend(file),
                    Err(error) => reader.unreadable.push(place.explain(source, &error)),
                }
            }
        }
        reader.unreadable.dedup();
        reader
    }

    /// Whether there is no file to read.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Asks each file in turn. One that fails is left out if another folder's history can still be
    /// read. Otherwise the error names it.
    pub(crate) fn each(&self, mut ask: impl FnMut(&File) -> Result<()>) -> Result<()> {
        let usable = || self.files.iter().filter(|file| !file.is_left_out.get());
        for file in usable() {
            let Err(error) = ask(file) else { continue };
            let why = file.place.explain(file.source, &error);
            ensure!(
                usable().any(|it| it.folder != file.folder),
                "cannot read the history in {why}"
            );
            notice(format!("warning: left out {why}"));
            file.is_left_out.set(true);
        }
        Ok(())
    }

    /// The newest `limit` entries that match.
    pub fn search(&self, filter: &Filter, limit: usize) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        self.each(|file| {
            if filter.received || file.source == Source::Own {
                found.extend(file.search(filter, limit.try_into().unwrap_or(i64::MAX))?);
            }
            Ok(())
        })?;
        found.sort_by_key(|it| Reverse(it.position));
        found.truncate(limit);
        Ok(found)
    }

    /// Our newest `limit` calls in which something was refused.
    pub fn denied(&self, limit: u32) -> Result<Vec<Found>> {
        let query =
            format!("{SELECT} WHERE denials IS NOT NULL AND key >= ? ORDER BY key DESC LIMIT ?");
        let mut found = Vec::new();
        self.each(|file| {
            found.extend(file.select(&query, (key_at(file.expiry), limit))?);
            Ok(())
        })?;
        Ok(found)
    }

    pub fn choices(&self) -> Result<Choices> {
        let mut choices = Choices::default();
        let Choices { tools, callers, outcomes } = &mut choices;
        for (column, values) in [("tool", tools), ("caller", callers), ("outcome", outcomes)] {
            let query =
                format!("SELECT DISTINCT {column} FROM labels WHERE {column} != '' LIMIT ?");
            self.each(|file| {
                let mut statement = file.connection.prepare(&query)?;
                for value in statement.query_map([MAX_CHOICES], |row| row.get(0))? {
                    values.insert(value?);
                }
                Ok(())
            })?;
        }
        Ok(choices)
    }

    /// Changes whenever anything is stored or removed.
    pub fn revision(&self) -> Result<u64> {
        let mut revision = 0_u64;
        self.each(|file| {
            let query = "SELECT ifnull((SELECT written FROM batches ORDER BY id DESC LIMIT 1), 0)";
            let written: i64 = file.connection.query_row(query, [], |row| row.get(0))?;
            revision = revision.wrapping_add(written as u64).wrapping_add(file.evicted);
            Ok(())
        })?;
        Ok(revision)
    }
}
