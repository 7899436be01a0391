//! Uses its store as an author would, and as components from other hosts do.

use std::sync::OnceLock;

use belljar_sdk::{Json, Result, json, store, tool};

mod first {
    wit_bindgen::generate!({ world: "drafts", generate_all });
    pub use self::wasi::keyvalue::*;
}

mod second {
    wit_bindgen::generate!({ world: "imports", path: "../../../sdk/src/host/wasi-keyvalue.wit" });
    pub use self::wasi::keyvalue::*;
}

/// Reads a value.
#[tool(read_only)]
fn get(key: &str) -> Result<String> {
    Ok(store::get(key)?.unwrap_or(Json::Null).to_string())
}

/// Sets a text, repeated.
#[tool]
fn set(key: &str, text: &str, times: Option<usize>) -> Result<()> {
    store::set(key, &text.repeat(times.unwrap_or(1)))
}

/// Removes a key.
#[tool]
fn delete(key: &str) -> Result<()> {
    store::delete(key)
}

/// Lists the keys.
#[tool]
fn keys() -> Result<String> {
    Ok(store::keys()?.join(" "))
}

/// Adds to a counter.
#[tool]
fn count(key: &str, by: Option<i64>) -> Result<String> {
    Ok(store::increment(key, by.unwrap_or(1))?.to_string())
}

/// Appends to a list.
#[tool]
fn append(key: &str, item: u32) -> Result<()> {
    store::update(key, |old: Option<Vec<u32>>| [old.unwrap_or_default(), vec![item]].concat())?;
    Ok(())
}

/// Sets `count` numbered keys in one batch, each to `size` bytes.
#[tool]
fn fill(from: u32, count: u32, size: usize) -> Result<()> {
    let pairs = Vec::from_iter((from..from + count).map(|it| (it.to_string(), vec![b'7'; size])));
    Ok(second::batch::set_many(&second::store::open("default")?, &pairs)?)
}

/// Gives the size of each key's value, from one batch, and then may delete them in another.
#[tool]
fn sizes(keys: Vec<String>, delete: Option<bool>) -> Result<String> {
    let bucket = second::store::open("default")?;
    let pairs = second::batch::get_many(&bucket, &keys)?.into_iter();
    if delete == Some(true) {
        second::batch::delete_many(&bucket, &keys)?;
    }
    Ok(json!(Vec::from_iter(pairs.map(|(key, it)| (key, it.map(|it| it.len()))))).to_string())
}

/// Opens compare-and-swap handles for as long as it is let.
#[tool]
fn hoard(key: &str) -> Result<()> {
    let bucket = second::store::open("default")?;
    loop {
        std::mem::forget(second::atomics::Cas::new(&bucket, key)?);
    }
}

/// Uses each function of the first draft, through a handle that a kept instance holds on to.
#[tool]
fn first_draft(bucket: &str) -> Result<String> {
    static KEPT: OnceLock<first::store::Bucket> = OnceLock::new();
    let opened = first::store::open(bucket)?;
    let bucket = KEPT.get_or_init(|| opened);
    bucket.set("a", &[0, 255])?;
    first::batch::set_many(bucket, &["b", "c"].map(|key| (key.into(), Vec::new())))?;
    bucket.delete("b")?;
    let pairs = first::batch::get_many(bucket, &["b".into(), "c".into()])?;
    first::batch::delete_many(bucket, &["c".into()])?;
    let count = first::atomics::increment(bucket, "n", 2)?;
    let page = bucket.list_keys(None)?;
    let exist = [bucket.exists("a")?, bucket.exists("c")?];
    Ok(json!([bucket.get("a")?, pairs, count, page.keys, page.cursor, exist]).to_string())
}
