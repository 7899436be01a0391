//! What a large JSON value looks like, and how it begins. Whatever is left out is marked.

use serde_json::{Map, Value, json};

use crate::clipped;

const MAX_KEY_BYTES: usize = 200;
/// How many items of a list tell its shape.
const SAMPLE: usize = 20;

/// The value's types and lengths, in about `room` bytes.
pub fn shape(value: &Value, room: usize) -> Value {
    let tries = [(8, 100), (5, 100), (3, 100), (3, 20), (2, 20), (1, 20), (1, 3)];
    let mut shapes = tries.into_iter().map(|(levels, keys)| shape_of(&[value], levels, keys));
    shapes.find(|it| fits(it, room)).unwrap_or_else(|| shape_of(&[value], 0, 0))
}

/// `values` stand in the same place, as one member of each item of a list does.
fn shape_of(values: &[&Value], levels: usize, keys: usize) -> Value {
    let telling = values.iter().find(|it| it.as_array().map_or(!it.is_null(), |it| !it.is_empty()));
    match telling.or(values.first()).unwrap_or(&&Value::Null) {
        Value::Null => "null".into(),
        Value::Bool(_) => "boolean".into(),
        Value::Number(_) => "number".into(),
        Value::String(_) => "string".into(),
        Value::Array(items) if levels == 0 || items.is_empty() => {
            format!("list of {}", items.len()).into()
        }
        Value::Array(items) => {
            let sample: Vec<_> = items.iter().take(SAMPLE).collect();
            json!([format!("list of {}", items.len()), shape_of(&sample, levels - 1, keys)])
        }
        Value::Object(members) if levels == 0 => format!("object of {} keys", members.len()).into(),
        Value::Object(members) => first_members(members, keys, |key, _| {
            let alike: Vec<_> = values.iter().filter_map(|it| it.get(key)).collect();
            shape_of(&alike, levels - 1, keys)
        }),
    }
}

/// The first items of each list, in about `room` bytes. A cursor beside a list is kept.
pub fn start(value: &Value, room: usize) -> Value {
    let whole_items =
        [20, 10, 5, 3, 1].map(|items| Cut { items, keys: 200, bytes: room / 2, levels: 64 });
    let smaller = [(200, 64), (20, 64), (20, 3), (5, 2)];
    let smaller = smaller.map(|(keys, levels)| Cut { items: 1, keys, bytes: room / 20, levels });
    let mut starts = whole_items.into_iter().chain(smaller).map(|cut| cut.apply(value));
    starts.find(|it| fits(it, room)).unwrap_or("…".into())
}

#[derive(Clone, Copy)]
struct Cut {
    items: usize,
    keys: usize,
    bytes: usize,
    levels: usize,
}

impl Cut {
    fn apply(self, value: &Value) -> Value {
        let inner = Self { levels: self.levels.saturating_sub(1), ..self };
        match value {
            Value::Array(_) | Value::Object(_) if self.levels == 0 => "…".into(),
            Value::String(text) => clipped(text, self.bytes).into(),
            Value::Array(items) => {
                let rest = items.len().saturating_sub(self.items);
                let mark = (rest > 0).then(|| format!("… {rest} more items").into());
                items.iter().take(self.items).map(|item| inner.apply(item)).chain(mark).collect()
            }
            Value::Object(members) => first_members(members, self.keys, |_, it| inner.apply(it)),
            scalar => scalar.clone(),
        }
    }
}

fn first_members(
    members: &Map<String, Value>,
    most: usize,
    each: impl Fn(&str, &Value) -> Value,
) -> Value {
    let rest = members.len().saturating_sub(most);
    let mark = (rest > 0).then(|| ("…".to_owned(), format!("{rest} more keys").into()));
    let first =
        members.iter().take(most).map(|(key, it)| (clipped(key, MAX_KEY_BYTES), each(key, it)));
    Value::Object(first.chain(mark).collect())
}

fn fits(value: &Value, room: usize) -> bool {
    value.to_string().len() <= room
}

/// A filter that works on this value: a few fields of the first items of its longest list.
pub fn example_filter(value: &Value) -> String {
    let (mut path, mut at) = (String::new(), value);
    while let Some((key, member)) =
        at.as_object().and_then(largest_member).filter(|_| path.len() < 100)
    {
        (path, at) = (format!("{path}.{key}"), member);
    }
    let path = if path.is_empty() { "." } else { &path };
    let first = at[0].as_object().into_iter().flatten();
    let scalars = first.filter(|(key, it)| is_word(key) && !it.is_object() && !it.is_array());
    let fields: Vec<_> = scalars.take(3).map(|(key, _)| key.as_str()).collect();
    match at {
        Value::Array(_) if !fields.is_empty() => {
            format!("{path}[:20] | map({{{}}})", fields.join(", "))
        }
        Value::Array(_) => format!("{path}[:3]"),
        Value::Object(_) => format!("{path} | keys[:50]"),
        _ => format!("{path} | tostring[:2000]"),
    }
}

fn largest_member(members: &Map<String, Value>) -> Option<(&String, &Value)> {
    let named = members.iter().filter(|(key, _)| is_word(key)).take(50);
    named.max_by_key(|(_, member)| member.to_string().len()).filter(|_| members.len() <= 50)
}

/// Whether jq takes it after a dot with no quotes.
fn is_word(key: &str) -> bool {
    key.len() <= 40
        && key.starts_with(|c: char| c.is_ascii_alphabetic())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
