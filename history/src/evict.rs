//! Keeping a file within its size and age. The oldest batches go first, with their entries.

use anyhow::Result;
use belljar_telemetry::now;
use rusqlite::Connection;

pub(crate) struct Bounds {
    /// Bytes in use.
    pub size: i64,
    /// Free bytes that the file may hold on to.
    pub slack: i64,
    /// Nanoseconds.
    pub keep: i64,
}

/// Returns whether anything had expired.
pub(crate) fn evict(connection: &Connection, bounds: &Bounds) -> Result<bool> {
    let pragma = |name: &str| -> rusqlite::Result<i64> {
        connection.query_row(&format!("PRAGMA {name}"), [], |row| row.get(0))
    };
    let (page, expiry) = (pragma("page_size")?, (now() as i64).saturating_sub(bounds.keep));
    let mut expired = false;
    // Weights are estimates, so it can take more than one round.
    loop {
        let excess = (pragma("page_count")? - pragma("freelist_count")?) * page - bounds.size;
        let Some(written) = remove_oldest(connection, excess, expiry)? else { break };
        expired |= written < expiry;
    }
    // What has expired must not linger in free pages.
    if expired || pragma("freelist_count")? * page > bounds.slack {
        connection.pragma_query(None::<&str>, "incremental_vacuum", |_| Ok(()))?;
    }
    Ok(expired)
}

/// Removes batches that weigh `excess`, and any from before `expiry`. Returns when the last of
/// them was written.
fn remove_oldest(connection: &Connection, mut excess: i64, expiry: i64) -> Result<Option<i64>> {
    let (mut last, mut newest_key) = (None, 0);
    let mut oldest_first =
        connection.prepare_cached("SELECT id, written, weight, newest FROM batches ORDER BY id")?;
    let batches =
        oldest_first.query_map([], |row| <(i64, i64, i64, Option<i64>)>::try_from(row))?;
    for batch in batches {
        let (id, written, weight, newest) = batch?;
        if excess <= 0 && written >= expiry {
            break;
        }
        excess -= weight;
        (last, newest_key) = (Some((id, written)), newest_key.max(newest.unwrap_or(0)));
    }
    let Some((id, written)) = last else { return Ok(None) };
    for (statement, bound) in [
        ("DELETE FROM batches WHERE id <= ?", id),
        ("DELETE FROM directory WHERE batch <= ?", id),
        ("DELETE FROM code WHERE digest IN (SELECT digest FROM code_use WHERE batch <= ?)", id),
        ("DELETE FROM code_use WHERE batch <= ?", id),
        ("DELETE FROM entries WHERE key <= ?", newest_key),
        ("DELETE FROM labels WHERE newest <= ?", newest_key),
        ("UPDATE about SET evicted = ?", written),
    ] {
        connection.prepare_cached(statement)?.execute([bound])?;
    }
    Ok(Some(written))
}
