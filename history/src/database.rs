//! Where the files are, what is in them, and opening them.

use std::fs::{DirBuilder, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

const VERSION: i64 = 1;
/// How long to wait for another host's transaction.
const PATIENCE: Duration = Duration::from_secs(2);

const SCHEMA: &str = "
-- One row. `keep` is in nanoseconds. What was written before `evicted` may be gone.
CREATE TABLE about (folder TEXT NOT NULL, keep INT NOT NULL, evicted INT NOT NULL);
INSERT INTO about VALUES ('', 0, 0);

-- Each combination that occurs, and the keys of the first and last entry that had it.
CREATE TABLE labels (
    id INTEGER PRIMARY KEY,
    method TEXT, tool TEXT, component TEXT, caller TEXT, outcome TEXT, mark TEXT, denied INT,
    recorded INT, handshake INT, failed INT, oldest INT, newest INT,
    UNIQUE (method, tool, component, caller, outcome, mark, denied, recorded)
);

CREATE TABLE entries (
    key INTEGER PRIMARY KEY,
    labels INT, id BLOB, trace BLOB, duration INT, cause TEXT, denials TEXT
);
CREATE INDEX denied ON entries (key) WHERE denials IS NOT NULL;

-- `oldest` and `newest` are the keys of the entries written with it. `body` is in LZ4.
CREATE TABLE batches (
    id INTEGER PRIMARY KEY,
    written INT, weight INT, oldest INT, newest INT, body BLOB
);

-- Pairs of a trace's digest and a batch's id, packed, under the last batch that they name.
CREATE TABLE directory (batch INTEGER PRIMARY KEY, pairs BLOB);

-- What recordings ran, in LZ4, and the last batch that needs each.
CREATE TABLE code (digest TEXT PRIMARY KEY, bytes BLOB);
CREATE TABLE code_use (digest TEXT PRIMARY KEY, batch INT);
";

#[derive(Clone, Debug)]
pub enum Place {
    Folder(PathBuf),
    /// This process's memory, for a console that may keep nothing.
    Memory,
    /// Nowhere, for this reason.
    Unusable(String),
}

/// Each source has its own file, and so its own quota.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Own,
    Received,
}

impl Source {
    fn file(self) -> &'static str {
        match self {
            Self::Own => "calls.sqlite",
            Self::Received => "received.sqlite",
        }
    }
}

impl Place {
    pub(crate) fn file(&self, source: Source) -> Option<PathBuf> {
        match self {
            Self::Folder(folder) => Some(folder.join(source.file())),
            Self::Memory | Self::Unusable(_) => None,
        }
    }

    fn address(&self, source: Source) -> PathBuf {
        self.file(source).unwrap_or_else(|| format!("file:/{}?vfs=memdb", source.file()).into())
    }

    /// Names the file, the cause and the remedy.
    pub(crate) fn explain(&self, source: Source, error: &anyhow::Error) -> String {
        if let Self::Unusable(why) = self {
            return why.clone();
        }
        let remedy = match code(error) {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                "; delete its folder to start a new history"
            }
            Some(ErrorCode::DiskFull) => "; free some space, or lower `size` under [history]",
            _ => "",
        };
        format!("{}: {error}{remedy}", self.address(source).display())
    }

    /// None if nothing has been stored yet.
    pub(crate) fn open_to_read(&self, source: Source) -> Result<Option<Connection>> {
        if self.file(source).map(|file| file.try_exists()).transpose()? == Some(false) {
            return Ok(None);
        }
        let connection = self.open(source, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        // One snapshot for all that the reader asks.
        connection.execute_batch("BEGIN")?;
        Ok(is_made(&connection)?.then_some(connection))
    }

    pub(crate) fn open_to_write(&self, source: Source) -> Result<Connection> {
        if let Self::Folder(folder) = self {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            // SQLite gives its other files this one's permissions. Only a new file is opened here:
            // closing any would release the locks that this process holds on it.
            let file = folder.join(source.file());
            match OpenOptions::new().write(true).create_new(true).mode(0o600).open(file) {
                Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error)?,
                _ => {}
            }
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
        let mut connection = self.open(source, flags)?;
        if !is_made(&connection)? {
            make(&mut connection)?;
        }
        // A commit survives the process without waiting for the disk. The writer checkpoints.
        connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0")?;
        // Deleted rows are blanked in the pages that stay.
        connection.pragma_update(None::<&str>, "secure_delete", "FAST")?;
        Ok(connection)
    }

    fn open(&self, source: Source, flags: OpenFlags) -> Result<Connection> {
        ensure!(!matches!(self, Self::Unusable(_)), "there is no folder for it");
        let flags = flags | OpenFlags::SQLITE_OPEN_NO_MUTEX | OpenFlags::SQLITE_OPEN_URI;
        let connection = Connection::open_with_flags(self.address(source), flags)?;
        connection.busy_timeout(PATIENCE)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        Ok(connection)
    }
}

fn is_made(connection: &Connection) -> Result<bool> {
    let version: i64 = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
    ensure!(
        version <= VERSION,
        "its format is version {version}, and this Belljar knows up to {VERSION}; upgrade Belljar"
    );
    Ok(version > 0)
}

fn make(connection: &mut Connection) -> Result<()> {
    connection.execute_batch(
        "PRAGMA synchronous = OFF; PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL",
    )?;
    connection.query_row("PRAGMA journal_mode = WAL", [], |_| Ok(()))?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another host may have got here first.
    if !is_made(&transaction)? {
        transaction.execute_batch(&format!("{SCHEMA} PRAGMA user_version = {VERSION}"))?;
    }
    Ok(transaction.commit()?)
}

pub(crate) fn code(error: &anyhow::Error) -> Option<ErrorCode> {
    error.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()
}
