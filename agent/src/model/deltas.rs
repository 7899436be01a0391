//! Joining the pieces of a streamed object, whatever its fields.

use serde_json::{Value, json};

use super::api::arguments;

/// These name a thing, so a server that repeats one means the same again, not more of it.
const WHOLE: [&str; 7] = ["role", "id", "type", "name", "format", "signature", "thought_signature"];

pub fn is_blank(value: &Value) -> bool {
    value.is_null() || *value == "" || value.as_array().is_some_and(Vec::is_empty)
}

/// Text is appended, objects are joined key by key, and a list's items go on or begin.
pub fn join(whole: &mut Value, delta: Value) {
    if is_blank(&delta) && !whole.is_null() {
        return;
    }
    // A first list is joined item by item like any other, and text so far becomes its first part.
    if delta.is_array() && !whole.is_array() {
        let text = std::mem::replace(whole, json!([]));
        if text.is_string() {
            join(whole, text);
        }
    }
    match (whole, delta) {
        (Value::String(text), Value::String(more)) => *text += &more,
        (Value::Object(members), Value::Object(more)) => {
            for (key, value) in more {
                let is_whole = WHOLE.contains(&key.as_str()) && !is_blank(&value);
                let member = members.entry(key).or_insert(Value::Null);
                if is_whole { *member = value } else { join(member, value) }
            }
        }
        (Value::Array(items), Value::Array(more)) => {
            for (place, item) in more.into_iter().enumerate() {
                match items.iter_mut().rfind(|earlier| agrees(earlier, &item)) {
                    Some(earlier) if !begins(earlier, &item, place) => join(earlier, item),
                    _ => items.push(item),
                }
            }
        }
        // Content that began as a list of parts, as it does where thinking is one.
        (Value::Array(parts), Value::String(text)) => {
            parts.push(json!({ "type": "text", "text": text }));
        }
        (whole, delta) => *whole = delta,
    }
}

fn agrees(earlier: &Value, item: &Value) -> bool {
    let agree = |key| is_blank(&earlier[key]) || is_blank(&item[key]) || earlier[key] == item[key];
    ["index", "id", "type"].into_iter().all(agree)
}

/// Whether the item at `place` in its list is a new one, although its labels agree with `earlier`.
/// OpenAI numbers its calls. Gemini gives only ids, and Ollama may give each call the number 0.
fn begins(earlier: &Value, item: &Value, place: usize) -> bool {
    let (before, now) = (&earlier["function"], &item["function"]);
    let is_named = !is_blank(&now["name"]);
    if !is_blank(&item["id"]) && item["id"] == earlier["id"] {
        return false;
    }
    if is_blank(&item["index"]) && is_blank(&item["id"]) {
        return is_named || !item.is_object() || (place > 0 && !is_blank(&item["type"]));
    }
    // Some servers repeat the name with each piece, so the name alone begins nothing.
    let is_renamed = !is_blank(&before["name"]) && before["name"] != now["name"];
    let says_more = !is_blank(&now["arguments"]) && !arguments(&now["arguments"]).trim().is_empty();
    is_named && (is_renamed || (says_more && is_object(&arguments(&before["arguments"]))))
}

fn is_object(text: &str) -> bool {
    text.trim_end().ends_with('}') && serde_json::from_str::<Value>(text).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn joined(items: Value) -> Value {
        let mut whole = json!([]);
        items.as_array().unwrap().iter().for_each(|item| join(&mut whole, json!([item])));
        whole
    }

    #[test]
    fn numbered_calls_may_interleave() {
        let pieces = json!([
            {"index": 0, "id": "a", "function": {"name": "f", "arguments": "{"}},
            {"index": 1, "id": "b", "function": {"name": "g", "arguments": "["}},
            {"index": 0, "id": "", "function": {"name": "f", "arguments": "}"}},
            {"index": 1, "id": null, "function": {"arguments": "]"}},
        ]);
        let expected = json!([
            {"index": 0, "id": "a", "function": {"name": "f", "arguments": "{}"}},
            {"index": 1, "id": "b", "function": {"name": "g", "arguments": "[]"}},
        ]);
        assert_eq!(joined(pieces), expected);
    }

    #[test]
    fn a_new_id_type_or_unlabelled_name_begins_an_item() {
        for distinct in [
            json!([{"index": 0, "id": "a"}, {"index": 0, "id": "b"}]),
            json!([{"index": 0, "type": "summary"}, {"index": 0, "type": "encrypted"}]),
            json!([{"function": {"name": "f"}}, {"function": {"name": "f"}}]),
        ] {
            assert_eq!(joined(distinct.clone()), distinct);
        }
        assert_eq!(joined(json!([{"id": "a"}, {"extra": 1}])), json!([{"id": "a", "extra": 1}]));
    }
}
