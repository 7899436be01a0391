//! Joining the pieces of a streamed object, whatever its fields.

use serde_json::{Value, json};

/// These name a thing, so a server that repeats one means the same again, not more of it.
const WHOLE: [&str; 7] = ["role", "id", "type", "name", "format", "signature", "thought_signature"];

pub fn is_blank(value: &Value) -> bool {
    value.is_null() || *value == "" || value.as_array().is_some_and(Vec::is_empty)
}

/// Text is appended, objects are joined key by key, and a list's items go on or begin.
pub fn join(whole: &mut Value, delta: Value) {
    match (whole, delta) {
        (_, Value::Null) => {}
        (Value::String(text), Value::String(more)) => *text += &more,
        (Value::Object(members), Value::Object(more)) => {
            for (key, value) in more {
                let is_whole = WHOLE.contains(&key.as_str()) && !is_blank(&value);
                let member = members.entry(key).or_insert(Value::Null);
                if is_whole { *member = value } else { join(member, value) }
            }
        }
        (Value::Array(items), Value::Array(more)) => {
            for item in more {
                match items.iter_mut().rfind(|earlier| continues(earlier, &item)) {
                    Some(earlier) => join(earlier, item),
                    None => items.push(item),
                }
            }
        }
        // Content that began as a list of parts, as it does where thinking is one.
        (Value::Array(parts), Value::String(text)) if !text.is_empty() => {
            parts.push(json!({ "type": "text", "text": text }));
        }
        (Value::Array(_), Value::String(_)) => {}
        (whole, delta) => *whole = delta,
    }
}

/// OpenAI numbers its calls. Gemini gives only ids, and Ollama may give each call the number 0.
fn continues(earlier: &Value, item: &Value) -> bool {
    let agree = |key| is_blank(&earlier[key]) || is_blank(&item[key]) || earlier[key] == item[key];
    let is_labelled = !is_blank(&item["index"]) || !is_blank(&item["id"]);
    let begins = !is_blank(&item["function"]["name"]) || !item.is_object();
    ["index", "id", "type"].into_iter().all(agree) && (is_labelled || !begins)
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
