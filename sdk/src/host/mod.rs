//! What the SDK needs from the host: the real imports in a component, a stand-in elsewhere.

#[cfg(not(target_arch = "wasm32"))]
pub mod native;
#[cfg(target_arch = "wasm32")]
mod wasi_http;

#[cfg_attr(target_arch = "wasm32", path = "wasi_store.rs")]
#[cfg_attr(not(target_arch = "wasm32"), path = "native_store.rs")]
pub mod store;

#[cfg(not(target_arch = "wasm32"))]
pub use native::*;
#[cfg(target_arch = "wasm32")]
pub use {
    crate::bindings::client::{answer, can_ask, notify, progress, resource_updated, state},
    crate::bindings::tracing::{Span, baggage, current_context, log},
    wasi_http::send,
};

/// The error kind when the manifest has no `[store]`, or a read-only call would change it.
pub const STORE_DENIED: &str = "StoreDenied";
/// The error kind when the store is full or unusable, or a value is too large or of another type.
pub const STORE_FAILED: &str = "StoreFailed";
