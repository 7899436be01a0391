//! Getting components into a tools folder: writing, reviewing, fetching and pinning them.

mod component;
mod cosign;
mod download;
mod folder;
mod outline;
mod pin;
mod registry;
mod review;
mod scaffold;
mod source;
mod stem;
mod surface;
pub mod terminal;
mod toolchain;
mod wants;

pub use component::Component;
pub use cosign::PublicKey;
pub use folder::Folder;
pub use review::Review;
pub use scaffold::{Language, Project};
pub use source::{Signer, Source};
pub use stem::Stem;
pub use surface::{Change, Hidden, Surface};
