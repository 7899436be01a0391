//! The store, through `wasi:keyvalue`.

use self::wasi::keyvalue::atomics::{self, Cas, CasError};
use self::wasi::keyvalue::store::{self, Bucket};
use super::{STORE_DENIED, STORE_FAILED};
use crate::error::{Error, Result};

wit_bindgen::generate!({ world: "imports", path: "src/host/wasi-keyvalue.wit" });

fn explain(error: store::Error) -> Error {
    match error {
        store::Error::Other(why) => Error::new(STORE_FAILED, why),
        _ => Error::new(STORE_DENIED, "the manifest has no [store], or the call is read-only"),
    }
}

fn with_bucket<T>(action: impl FnOnce(&Bucket) -> Result<T, store::Error>) -> Result<T> {
    store::open("default").and_then(|bucket| action(&bucket)).map_err(explain)
}

pub fn get(key: &str) -> Result<Option<Vec<u8>>> {
    with_bucket(|bucket| bucket.get(key))
}

pub fn set(key: &str, value: &[u8]) -> Result<()> {
    with_bucket(|bucket| bucket.set(key, value))
}

pub fn delete(key: &str) -> Result<()> {
    with_bucket(|bucket| bucket.delete(key))
}

pub fn increment(key: &str, by: i64) -> Result<i64> {
    with_bucket(|bucket| atomics::increment(bucket, key, by))
}

pub fn keys() -> Result<Vec<String>> {
    with_bucket(|bucket| {
        let mut all = bucket.list_keys(None)?;
        while let Some(cursor) = all.cursor {
            let page = bucket.list_keys(Some(&cursor))?;
            all.keys.extend(page.keys);
            all.cursor = page.cursor;
        }
        Ok(all.keys)
    })
}

/// A key's value at one moment.
pub struct Seen(Cas);

impl Seen {
    pub fn new(key: &str) -> Result<Self> {
        with_bucket(|bucket| Cas::new(bucket, key)).map(Self)
    }

    pub fn value(&self) -> Result<Option<Vec<u8>>> {
        self.0.current().map_err(explain)
    }

    /// Sets the key, unless it has a newer value, which is then given.
    pub fn swap(self, value: &[u8]) -> Result<Option<Self>> {
        match atomics::swap(self.0, value) {
            Ok(()) => Ok(None),
            Err(CasError::CasFailed(newer)) => Ok(Some(Self(newer))),
            Err(CasError::StoreError(error)) => Err(explain(error)),
        }
    }
}
