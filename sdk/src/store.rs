//! Values that last between calls, restarts and updates. The manifest needs `[store]`.
//!
//! ```
//! use belljar_sdk::{Result, store};
//!
//! /// Keeps a note, and says how many there have been.
//! #[belljar_sdk::tool]
//! fn note(text: &str) -> Result<i64> {
//!     store::set("latest", text)?;
//!     store::increment("notes", 1)
//! }
//!
//! assert_eq!(note("Disk at 91%").unwrap(), 1);
//! assert_eq!(store::get("latest"), Ok(Some("Disk at 91%".to_owned())));
//! ```
//!
//! Values are kept as JSON, of up to 1 MiB. Calls run at the same time, so change a value with
//! [`increment`] or [`update`]: a [`get`] and then a [`set`] can lose another call's change.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::host::store as host;
pub use crate::host::{STORE_DENIED as DENIED, STORE_FAILED as FAILED};

/// The value of `key`, if it has one.
pub fn get<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
    decode(host::get(key)?)
}

/// Gives `key` a value, in place of any that it had.
pub fn set(key: &str, value: &(impl Serialize + ?Sized)) -> Result<()> {
    host::set(key, &serde_json::to_vec(value)?)
}

/// Removes `key`, if it is there.
pub fn delete(key: &str) -> Result<()> {
    host::delete(key)
}

/// Every key, sorted.
pub fn keys() -> Result<Vec<String>> {
    let mut keys = host::keys()?;
    keys.sort_unstable();
    Ok(keys)
}

/// Adds to a counter in one step, and gives the new count. A missing one counts as 0.
pub fn increment(key: &str, by: i64) -> Result<i64> {
    host::increment(key, by)
}

/// Replaces the value of `key` with what `change` makes of it, and gives the new value.
///
/// If another call changes it meanwhile, `change` runs again on that call's value.
pub fn update<T: Serialize + DeserializeOwned>(
    key: &str,
    mut change: impl FnMut(Option<T>) -> T,
) -> Result<T> {
    let mut seen = host::Seen::new(key)?;
    loop {
        let value = change(decode(seen.value()?)?);
        match seen.swap(&serde_json::to_vec(&value)?)? {
            Some(newer) => seen = newer,
            None => return Ok(value),
        }
    }
}

fn decode<T: DeserializeOwned>(stored: Option<Vec<u8>>) -> Result<Option<T>> {
    stored.map(|json| serde_json::from_slice(&json)).transpose().map_err(|error| {
        Error::new(FAILED, format!("the stored value is not the JSON expected: {error}"))
    })
}
