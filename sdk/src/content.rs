//! Short ways to build the contract's content types.

use crate::bindings::prompts::{Message, Role};
use crate::bindings::types::{Body, Content, Media, ResourceContents, ResourceInfo};

impl Content {
    /// Plain text or Markdown.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    /// An image, from its raw bytes.
    pub fn image(data: impl Into<Vec<u8>>, mime_type: &str) -> Self {
        Self::Image(Media { data: data.into(), mime_type: mime_type.to_owned() })
    }

    /// A sound, from its raw bytes.
    pub fn audio(data: impl Into<Vec<u8>>, mime_type: &str) -> Self {
        Self::Audio(Media { data: data.into(), mime_type: mime_type.to_owned() })
    }

    /// A resource, included whole. `body` is text or bytes.
    pub fn embedded(uri: impl Into<String>, mime_type: &str, body: impl Into<Body>) -> Self {
        Self::Embedded(ResourceContents {
            uri: uri.into(),
            mime_type: Some(mime_type.to_owned()),
            body: body.into(),
        })
    }

    /// A pointer to a resource that the client may read.
    pub fn link(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self::Link(ResourceInfo {
            uri: uri.into(),
            name: name.into(),
            title: None,
            description: None,
            mime_type: None,
        })
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

impl From<String> for Body {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Body {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<Vec<u8>> for Body {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Binary(bytes)
    }
}

impl From<&[u8]> for Body {
    fn from(bytes: &[u8]) -> Self {
        Self::Binary(bytes.to_vec())
    }
}

impl Message {
    /// Something that the person says.
    pub fn user(content: impl Into<Content>) -> Self {
        Self { role: Role::User, content: content.into() }
    }

    /// Something that the model says.
    pub fn assistant(content: impl Into<Content>) -> Self {
        Self { role: Role::Assistant, content: content.into() }
    }
}
