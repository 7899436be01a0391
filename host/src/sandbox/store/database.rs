//! A store's SQLite file: its format, making it, and opening it.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use belljar_telemetry::folders;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};

const FILE: &str = "store.sqlite";
const VERSION: i64 = 1;
/// How long to wait for another host's transaction.
const PATIENCE: Duration = Duration::from_secs(30);

const SCHEMA: &str = "
PRAGMA page_size = 8192;
PRAGMA auto_vacuum = FULL;
BEGIN;

-- `weight` is what an entry counts against the quota.
CREATE TABLE entries (
    id INTEGER PRIMARY KEY,
    bucket TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL,
    weight INT AS (32 + octet_length(bucket) + octet_length(key) + octet_length(value)),
    UNIQUE (bucket, key)
);

-- One row: the sum of the weights.
CREATE TABLE about (used INT NOT NULL);
INSERT INTO about VALUES (0);
CREATE TRIGGER added AFTER INSERT ON entries
    BEGIN UPDATE about SET used = used + new.weight; END;
CREATE TRIGGER changed AFTER UPDATE ON entries
    BEGIN UPDATE about SET used = used + new.weight - old.weight; END;
CREATE TRIGGER deleted AFTER DELETE ON entries
    BEGIN UPDATE about SET used = used - old.weight; END;
";

/// A commit outlasts the process without waiting for the disk, and deleted values are blanked.
const SESSION: &str = "
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = FAST;
PRAGMA cache_size = -512;
PRAGMA wal_autocheckpoint = 256;
PRAGMA journal_size_limit = 4194304;
";

pub(super) struct Database {
    pub connection: Connection,
    identity: (u64, u64),
}

impl Database {
    /// None if there is none, and it is not `wanted` enough to make one.
    pub fn open(folder: &Path, wanted: bool) -> Result<Option<Self>> {
        if !folder.join(FILE).try_exists()? {
            if !wanted {
                return Ok(None);
            }
            make(folder)?;
        }
        // Nothing is read from a state folder that others can write to.
        folders::state()?;
        let identity = identity(folder)?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(folder.join(FILE), flags)?;
        connection.busy_timeout(PATIENCE)?;
        // It is closed on whichever thread drops it, which must not wait for the disk.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let version: i64 =
            connection.pragma_query_value(None::<&str>, "user_version", |it| it.get(0))?;
        ensure!(
            version <= VERSION,
            "a newer Belljar wrote it, in format {version}; upgrade Belljar"
        );
        ensure!(version > 0, "it is not a store; {START_AFRESH}");
        connection.execute_batch(SESSION)?;
        Ok(Some(Self { connection, identity }))
    }

    /// False once it has been moved or deleted, as `belljar remove` does under a running host.
    pub fn is_at(&self, folder: &Path) -> bool {
        identity(folder).is_ok_and(|now| now == self.identity)
    }
}

fn identity(folder: &Path) -> std::io::Result<(u64, u64)> {
    folder.join(FILE).metadata().map(|it| (it.dev(), it.ino()))
}

/// It appears whole, so a host that is killed, or that races another, leaves no half of one.
fn make(folder: &Path) -> Result<()> {
    folders::state()?;
    let parent = folders::private(folder.parent().context("it has no folder")?.into())?;
    let draft = tempfile::tempdir_in(parent)?;
    Connection::open(draft.path().join(FILE))?.execute_batch(&format!(
        "{SCHEMA} PRAGMA user_version = {VERSION}; COMMIT; PRAGMA journal_mode = WAL"
    ))?;
    match std::fs::rename(draft.path(), folder) {
        Err(error) if !folder.join(FILE).exists() => {
            Err(error).context(format!("it lacks {FILE}; {START_AFRESH}"))
        }
        _ => Ok(()),
    }
}

const START_AFRESH: &str = "restore that folder from a backup, or move it away to start afresh";

/// The cause and the remedy.
pub(super) fn explain(error: &anyhow::Error) -> String {
    match error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            format!("{error}; {START_AFRESH}")
        }
        Some(_) => error.to_string(),
        None => format!("{error:#}"),
    }
}
