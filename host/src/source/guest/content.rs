//! The contract's content types as MCP's.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use belljar_telemetry::redact::clip;
use rmcp::model::{ContentBlock, Resource, ResourceContents};

use crate::sandbox::bindings::types::{self, Body, Content};

const LABEL_CHARS: usize = 256;
const DESCRIPTION_CHARS: usize = 16_384;

/// A name or title, bounded.
pub(super) fn label(text: &str) -> String {
    clip(text, LABEL_CHARS).into()
}

pub(super) fn description(text: &str) -> String {
    clip(text, DESCRIPTION_CHARS).into()
}

pub(super) fn block(content: Content) -> ContentBlock {
    match content {
        Content::Text(text) => ContentBlock::text(text),
        Content::Image(media) => ContentBlock::image(BASE64.encode(media.data), media.mime_type),
        Content::Audio(media) => ContentBlock::audio(BASE64.encode(media.data), media.mime_type),
        Content::Embedded(embedded) => ContentBlock::resource(contents(embedded)),
        Content::Link(info) => ContentBlock::resource_link(resource(info)),
    }
}

pub(super) fn contents(given: types::ResourceContents) -> ResourceContents {
    let types::ResourceContents { uri, mime_type, body } = given;
    match body {
        Body::Text(text) => {
            ResourceContents::TextResourceContents { uri, mime_type, text, meta: None }
        }
        Body::Binary(bytes) => {
            let blob = BASE64.encode(bytes);
            ResourceContents::BlobResourceContents { uri, mime_type, blob, meta: None }
        }
    }
}

pub(super) fn resource(info: types::ResourceInfo) -> Resource {
    let mut resource = Resource::new(info.uri, label(&info.name));
    resource.title = info.title.as_deref().map(label);
    resource.description = info.description.as_deref().map(description);
    resource.mime_type = info.mime_type.as_deref().map(label);
    resource
}
