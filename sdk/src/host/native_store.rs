//! Stands in for the store outside a component: a map for each thread.

use std::collections::BTreeMap;

use super::native::STATE;
use super::{STORE_DENIED, STORE_FAILED};
use crate::error::{Error, Result};

fn change<T>(action: impl FnOnce(&mut BTreeMap<String, Vec<u8>>) -> T) -> Result<T> {
    STATE.with_borrow_mut(|state| match state.is_read_only {
        true => Err(Error::new(STORE_DENIED, "the call is read-only")),
        false => Ok(action(&mut state.store)),
    })
}

pub fn get(key: &str) -> Result<Option<Vec<u8>>> {
    Ok(STATE.with_borrow(|state| state.store.get(key).cloned()))
}

pub fn set(key: &str, value: &[u8]) -> Result<()> {
    change(|store| _ = store.insert(key.into(), value.into()))
}

pub fn delete(key: &str) -> Result<()> {
    change(|store| _ = store.remove(key))
}

pub fn increment(key: &str, by: i64) -> Result<i64> {
    let old = get(key)?.map_or(Some(0), |json| serde_json::from_slice::<i64>(&json).ok());
    let new = old.and_then(|old| old.checked_add(by));
    let new = new.ok_or_else(|| Error::new(STORE_FAILED, "that makes no 64-bit whole number"))?;
    set(key, new.to_string().as_bytes()).map(|()| new)
}

pub fn keys() -> Result<Vec<String>> {
    Ok(STATE.with_borrow(|state| state.store.keys().cloned().collect()))
}

/// A key, and its value at one moment.
pub struct Seen(String, Option<Vec<u8>>);

impl Seen {
    pub fn new(key: &str) -> Result<Self> {
        Ok(Self(key.into(), get(key)?))
    }

    pub fn value(&self) -> Result<Option<Vec<u8>>> {
        Ok(self.1.clone())
    }

    pub fn swap(self, value: &[u8]) -> Result<Option<Self>> {
        let now = Self::new(&self.0)?;
        if now.1 == self.1 { set(&self.0, value).map(|()| None) } else { Ok(Some(now)) }
    }
}
