//! A response as a result that fits a model.

mod filter;
mod narrowing;
mod outline;

use http::response::Parts;
use http::{HeaderName, header};
use serde::{Deserialize, Serialize};

pub use self::filter::check_filter;
pub use self::narrowing::Narrowing;
use crate::{clipped, essence};

const BYTES_PER_TOKEN: usize = 4;
const MAX_FAILURE_BYTES: usize = 2000;
const MAX_HEADER_BYTES: usize = 4000;
const MAX_HEADERS: usize = 12;
/// The formats that models read.
const IMAGES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// The most that a result may take of a model's context, in tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Budget(pub u32);

impl Default for Budget {
    fn default() -> Self {
        Self(10_000)
    }
}

impl Budget {
    fn bytes(self) -> usize {
        self.0 as usize * BYTES_PER_TOKEN
    }
}

/// What a response says, before any filter.
pub struct ApiResponse {
    pub content: Content,
    /// The headers that lead to more, such as `Link`, a line each.
    pub links: Option<String>,
}

pub enum Content {
    /// The status and the start of the body.
    Failure(String),
    /// Words in place of a body that is empty or cannot be shown.
    Notice(String),
    /// JSON or other text, which may need [`Narrowing`].
    Text(String),
    Image {
        media_type: String,
        bytes: Vec<u8>,
    },
    /// Any other bytes, within the budget.
    File {
        media_type: String,
        bytes: Vec<u8>,
    },
}

impl ApiResponse {
    pub fn new(head: &Parts, body: Vec<u8>, budget: Budget) -> Self {
        let useful = head.headers.iter().filter(|(name, _)| leads_on(name)).take(MAX_HEADERS);
        let lines = useful.map(|(name, value)| {
            let value = String::from_utf8_lossy(value.as_bytes());
            format!("{name}: {}", clipped(&value, MAX_HEADER_BYTES))
        });
        let links = lines.reduce(|all, line| format!("{all}\n{line}"));
        Self { content: content(head, body, budget), links }
    }
}

fn leads_on(name: &HeaderName) -> bool {
    let paging =
        ["page", "pages", "pagination", "cursor", "next", "total", "continuation", "hasmore"];
    [header::LINK, header::LOCATION, header::CONTENT_RANGE, header::RETRY_AFTER].contains(name)
        || name.as_str().split('-').any(|word| paging.contains(&word))
}

fn content(head: &Parts, body: Vec<u8>, budget: Budget) -> Content {
    let reason = head.status.canonical_reason().unwrap_or_default();
    let status = format!("HTTP {} {reason}", head.status.as_str()).trim_end().to_owned();
    if !head.status.is_success() {
        let start = String::from_utf8_lossy(&body[..body.len().min(MAX_FAILURE_BYTES + 4)]);
        return Content::Failure(match start.trim() {
            "" => status,
            start => format!("{status}: {}", clipped(start, MAX_FAILURE_BYTES)),
        });
    }
    if body.is_empty() {
        return Content::Notice(status);
    }
    let stated = head.headers.get(header::CONTENT_TYPE).and_then(|it| it.to_str().ok());
    let media_type = essence(&clipped(stated.unwrap_or("application/octet-stream"), 200));
    if IMAGES.contains(&&*media_type) {
        return Content::Image { media_type, bytes: body };
    }
    let is_text = media_type.starts_with("text/") || media_type.ends_with("json");
    if is_text || !body.contains(&0) && str::from_utf8(&body).is_ok() {
        return Content::Text(String::from_utf8_lossy(&body).trim_start_matches('\u{feff}').into());
    }
    // Base64 takes four bytes for three.
    if body.len() / 3 * 4 <= budget.bytes() {
        return Content::File { media_type, bytes: body };
    }
    Content::Notice(format!("{status}: {} bytes of {media_type}, too many to show", body.len()))
}
