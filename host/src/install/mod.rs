//! Getting components into a tools folder: reviewing, fetching and pinning them.

mod access;
mod component;
mod cosign;
mod download;
mod folder;
mod grant;
pub mod import;
mod layout;
mod location;
pub mod npm;
pub mod openapi;
mod outline;
mod pin;
mod registry;
pub mod remote;
mod review;
mod stem;
mod surface;
mod wants;

pub use access::Access;
pub use component::ComponentFile;
pub use cosign::PublicKey;
pub use folder::ToolsFolder;
pub use grant::{Draft, HttpGrant, MountGrant};
pub use location::{Location, Signer};
pub use review::Review;
pub use stem::Stem;
pub use surface::{Change, Hidden, Surface};
