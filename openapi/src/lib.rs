//! OpenAPI descriptions as tools. It does no I/O: the host reads the description, sends the
//! requests, and gives [`Narrowing::run`] a process of its own.
//!
//! Imports point one way: `describe`, `request` and `result` share only `operation`.

mod describe;
mod document;
mod operation;
mod request;
mod result;

pub use self::describe::{Api, Credential, Skipped};
pub use self::operation::{Operation, SELECT};
pub use self::request::{BaseUrl, add_to_query};
pub use self::result::{ApiResponse, Budget, Content, Narrowing, check_filter};

/// The start of `text`, with an ellipsis if there is more than `bytes` of it.
fn clipped(text: &str, bytes: usize) -> String {
    match text.len() > bytes {
        true => format!("{}…", &text[..text.floor_char_boundary(bytes)]),
        false => text.into(),
    }
}

/// A media type in lower case, without its parameters.
fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

fn is_json(essence: &str) -> bool {
    essence.ends_with("/json") || essence.ends_with("+json")
}
