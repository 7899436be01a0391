//! Published npm MCP servers as components.
//!
//! A [`Spec`] resolves to a [`Lock`], from which the [`Workshop`] builds a [`Packed`] component:
//! the engine (`js/`) with the package's bundle (`builder/`) in a custom section. Nothing here runs
//! a package's code. The host does, in its sandbox, and keeps the outcome with [`snapshot`].
//!
//! A TypeScript tool project takes the same road, but its snapshot is the component.

mod lock;
mod node;
mod packed;
mod sections;
pub mod snapshot;
mod spec;
mod workshop;

pub use lock::{Lock, Locked};
pub use packed::{Hints, Label, Packed};
pub use spec::Spec;
pub use workshop::Workshop;

/// The SHA-256 of these parts, in hex. Where one ends and the next begins counts too.
pub fn fingerprint<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut digest = aws_lc_rs::digest::Context::new(&aws_lc_rs::digest::SHA256);
    for part in parts {
        digest.update(&(part.len() as u64).to_le_bytes());
        digest.update(part);
    }
    hex::encode(digest.finish())
}
