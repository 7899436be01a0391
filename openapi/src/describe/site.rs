//! Where an operation is in its description.

use crate::document::{Document, Node};

pub const MAX_MEDIA_TYPES: usize = 32;
/// The longest name of a parameter, a field or a media type.
pub const MAX_NAME: usize = 256;

pub struct Site<'a> {
    pub document: &'a Document,
    pub path: &'a str,
    pub method: &'static str,
    /// The path's entry, which has the operation and what it shares with others.
    pub item: &'a Node,
}

impl<'a> Site<'a> {
    pub fn node(&self) -> &'a Node {
        &self.item[self.method]
    }

    /// Swagger's `consumes` or `produces`.
    pub fn media_types(&self, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let own = self.node()[key].items();
        let listed = if own.is_empty() { self.document.root[key].items() } else { own };
        listed.iter().take(MAX_MEDIA_TYPES).filter_map(short)
    }
}

/// Text that is short enough to be a name.
pub fn short(node: &Node) -> Option<&str> {
    node.text().filter(|text| (1..=MAX_NAME).contains(&text.len()))
}
