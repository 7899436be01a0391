//! A component's store, with large values and with many keys.

use anyhow::Result;
use serde_json::json;

use super::tenfold::{self, each_interface};
use crate::folder::{Folder, KEEPER};
use crate::lab::Lab;
use crate::measure::call_time;
use crate::row::Row;
use crate::work::Work;

/// The most keys that one batch may set.
const BATCH: usize = 1000;
/// A write answers with nothing of its own.
const DONE: &str = r#""result":"#;

/// A folder whose store has had these calls.
fn after(lab: &Lab, calls: impl IntoIterator<Item = Work>) -> Result<Folder> {
    let folder = lab.folder()?.add("keeper", KEEPER)?.configure("keeper", "[store]\n")?;
    let mut session = lab.serve(&folder).start()?;
    calls.into_iter().try_for_each(|work| session.client.call(&work))?;
    session.finish().map(|()| folder)
}

pub fn values(lab: &Lab) -> Result<Vec<Row>> {
    let usual = (10, "kB");
    let value = |size: usize| "x".repeat(size * 1000);
    let of = |tool, size: usize, expected: &str| {
        Work::without_text(tool, expected).with("key", json!(size.to_string()))
    };
    let set = |size| of("keeper_set", size, DONE).with("text", json!(value(size)));
    let get = |size| of("keeper_get", size, &value(size));
    let folder = after(lab, [set(usual.0), set(usual.0 * 10)])?;
    let mut rows = each_interface(lab, "Reading a stored value", &folder, usual, get)?;
    rows.push(tenfold::calls(lab, "Storing a value", lab.serve(&folder), 1, usual, set)?);
    Ok(rows)
}

pub fn keys(lab: &Lab) -> Result<Vec<Row>> {
    let row = |title, work: &dyn Fn(usize) -> Work| {
        tenfold::row(title, &["ms"], (5000, "keys"), |count| {
            let batch =
                Work::without_text("keeper_fill", DONE).with("count", BATCH).with("size", 64);
            let batches = (0..count).step_by(BATCH).map(|from| batch.clone().with("from", from));
            Ok(call_time(lab, lab.serve(&after(lab, batches)?), work(count)))
        })
    };
    let increment = Work::without_text("keeper_count", DONE).with("key", json!("visits"));
    Ok(vec![
        row("Adding to a stored counter", &|_| increment.clone())?,
        row("Listing a store's keys", &|count| {
            Work::without_text("keeper_keys", &format!(" {} ", count - 2))
        })?,
    ])
}
