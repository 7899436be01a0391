//! The component's exports, which find what the attributes registered.
//!
//! An entry is a name and function pointers, so a fresh instance builds nothing before it runs.

pub mod completion;
pub mod prompts;
pub mod resources;
pub mod returns;
pub mod texts;
pub mod tools;

use crate::bindings::types;
use crate::error::Result;

fn find<T: inventory::Collect>(wanted: impl Fn(&T) -> bool) -> Result<&'static T, types::Error> {
    inventory::iter::<T>.into_iter().find(|entry| wanted(entry)).ok_or(types::Error::NotFound)
}

/// The linker picks the order of registration, so lists are sorted to be stable.
fn sorted<T: inventory::Collect>(key: fn(&T) -> &'static str) -> impl Iterator<Item = &'static T> {
    let mut entries: Vec<&'static T> = Vec::new();
    // An insertion sort, since the library's would add kilobytes to every component.
    for entry in inventory::iter::<T> {
        entries.insert(entries.partition_point(|other| key(other) < key(entry)), entry);
    }
    entries.into_iter()
}

/// Runs an author's code.
fn run<T>(work: impl FnOnce() -> Result<T>) -> Result<T, types::Error> {
    crate::bridge::install();
    work().map_err(|error| error.0)
}
