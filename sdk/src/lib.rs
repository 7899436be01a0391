//! Turns a documented Rust function into a Belljar tool.
//!
//! ```
//! /// Counts the words in a text.
//! #[belljar_sdk::tool(read_only)]
//! fn count_words(
//!     /// Any text.
//!     text: &str,
//! ) -> usize {
//!     let span = belljar_sdk::span("count");
//!     span.set("text.bytes", text.len());
//!     text.split_whitespace().count()
//! }
//!
//! assert_eq!(count_words("one two"), 2);
//! ```
//!
//! Build a `cdylib` for `wasm32-wasip2`. On any other target the functions stay ordinary
//! functions, and [`testing`] stands in for the host.

mod bindings;
mod bridge;
pub mod client;
mod content;
mod error;
mod exchange;
mod host;
pub mod http;
mod redirect;
mod registry;
mod schema;
pub mod store;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
mod trace;

pub use belljar_sdk_macros::{completion, prompt, resource, tool};
pub use bindings::prompts::{Message, Role};
pub use bindings::tracing::{Level, SpanContext, SpanKind, Status, Value};
pub use bindings::types::{Body, Content, Media, ResourceContents, ResourceInfo};
pub use error::{Error, Result};
pub use serde_json::{self, Value as Json, json};
pub use trace::{Span, baggage, current_context, log, span};

/// What the attributes expand to. Not for tool authors.
#[doc(hidden)]
pub mod __private {
    pub use crate::bindings::prompts::{Argument, PromptInfo};
    pub use crate::bindings::tools::{Annotations, ToolInfo};
    pub use crate::registry::completion::{Completion, Target};
    pub use crate::registry::prompts::{IntoMessages, Prompt};
    pub use crate::registry::resources::{IntoContents, Resource};
    pub use crate::registry::returns::{Infallible, Returns, Structured};
    pub use crate::registry::texts::Texts;
    pub use crate::registry::tools::{Tool, parse_arguments};
    pub use crate::schema::input_schema;
    pub use {inventory, schemars, serde};
}
