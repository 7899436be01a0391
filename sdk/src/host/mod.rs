//! What the SDK needs from the host: the real imports in a component, a stand-in elsewhere.

#[cfg(not(target_arch = "wasm32"))]
pub mod native;
#[cfg(target_arch = "wasm32")]
mod wasi_http;

#[cfg(not(target_arch = "wasm32"))]
pub use native::*;
#[cfg(target_arch = "wasm32")]
pub use {
    crate::bindings::client::{answer, can_ask, notify, progress, resource_updated, state},
    crate::bindings::tracing::{Span, baggage, current_context, log},
    wasi_http::send,
};
