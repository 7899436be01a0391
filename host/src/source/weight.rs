//! What JSON costs once it is parsed, which for short values is many times its length.

use serde_json::{Map, Value};

/// A parsed value, with its share of a growing list or a table of keys.
const BYTES_PER_VALUE: usize = 128;

/// About how many values `json` holds, found without parsing it.
pub fn count_values(mut json: &[u8]) -> usize {
    let mut values = 1;
    while !json.is_empty() {
        let outside = memchr::memchr(b'"', json).unwrap_or(json.len());
        values += json[..outside].iter().filter(|byte| b",[{".contains(byte)).count();
        json = json.get(outside + 1..).map_or(&[], after_string);
    }
    values
}

fn after_string(mut json: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', json) {
        if json[at] == b'"' {
            return &json[at + 1..];
        }
        json = json.get(at + 2..).unwrap_or_default();
    }
    &[]
}

/// About how many bytes `json` takes when parsed.
pub fn parsed_weight(json: &[u8]) -> usize {
    json.len() + count_values(json) * BYTES_PER_VALUE
}

/// Whether JSON from a tool is worth parsing under an `output` limit: a value counts as 8 bytes.
pub(super) fn fits(json: &str, limit: usize) -> bool {
    json.len() <= limit && count_values(json.as_bytes()) <= limit.div_ceil(8)
}

pub(super) fn of_object(object: &Map<String, Value>) -> usize {
    object.iter().map(|(key, value)| key.len() + of_json(value)).sum()
}

fn of_json(value: &Value) -> usize {
    BYTES_PER_VALUE
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(of_json).sum(),
            Value::Object(object) => of_object(object),
            _ => 0,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_inside_a_string_is_no_value() {
        assert_eq!(count_values(br#"{"a,\",[":[1,2],"b\\":"{,"}"#), 5);
        assert_eq!(count_values(br#""unended,\"#), 1);
    }
}
