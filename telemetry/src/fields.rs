//! Fields of an OTLP record, encoded as they are set.
//!
//! Building a message first would take two allocations for each attribute, which for a short call
//! costs more than its tool does. Protobuf lets fields come in any order, so the rest of the record
//! is appended when it ends.

use prost::Message;
use prost::encoding::{WireType, encode_varint, encoded_len_varint};

use crate::IntoValue;

/// Room for what a tool call sets.
const USUAL_BYTES: usize = 640;
const KEY: u8 = 1;
const VALUE: u8 = 2;
const TEXT: u8 = 1;

/// Every field's number must be under 16.
#[derive(Debug, Default)]
pub(crate) struct Fields(Vec<u8>);

impl Fields {
    pub fn roomy() -> Self {
        Self(Vec::with_capacity(USUAL_BYTES))
    }

    pub fn add_bytes(&mut self, field: u8, bytes: &[u8]) {
        self.open(field, bytes.len());
        self.0.extend_from_slice(bytes);
    }

    pub fn add_attribute(&mut self, field: u8, key: &str, value: impl IntoValue) {
        if let Some(text) = value.as_text() {
            self.open_attribute(field, key, size(text.len()));
            return self.add_bytes(TEXT, text.as_bytes());
        }
        let value = value.into_value();
        self.open_attribute(field, key, value.encoded_len());
        value.encode_raw(&mut self.0);
    }

    /// The whole record.
    pub fn with(mut self, rest: &impl Message) -> Vec<u8> {
        rest.encode_raw(&mut self.0);
        self.0
    }

    fn open_attribute(&mut self, field: u8, key: &str, value_length: usize) {
        self.open(field, size(key.len()) + size(value_length));
        self.add_bytes(KEY, key.as_bytes());
        self.open(VALUE, value_length);
    }

    fn open(&mut self, field: u8, length: usize) {
        let tag = field << 3 | WireType::LengthDelimited as u8;
        if length < 0x80 {
            return self.0.extend_from_slice(&[tag, length as u8]);
        }
        self.0.push(tag);
        encode_varint(length as u64, &mut self.0);
    }
}

/// Of a field that holds `length` bytes.
fn size(length: usize) -> usize {
    1 + encoded_len_varint(length as u64) + length
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{attribute, otlp};

    #[test]
    fn fields_read_as_those_of_a_built_message() {
        for length in (0..300).chain([16_383, 16_384, 3 << 20]) {
            let (text, mut fields) = ("x".repeat(length), Fields::default());
            fields.add_attribute(9, &text, text.as_str());
            fields.add_attribute(9, "number", length);
            fields.add_attribute(9, "list", vec![text.clone()]);
            let attributes = vec![attribute("last", 0.5)];
            let mut span = otlp::Span { attributes, name: text.clone(), ..Default::default() };
            let read = otlp::Span::decode(&*fields.with(&span)).unwrap();
            let list = attribute("list", vec![text.clone()]);
            span.attributes
                .splice(..0, [attribute(&text, &text), attribute("number", length), list]);
            assert!(read == span, "{length}");
        }
    }
}
