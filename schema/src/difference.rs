//! Two JSON documents compared value by value: the one comparison behind the review of an update
//! and the warning of an incompatible one.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

/// Each innermost value of a document, by the keys that lead to it.
pub type Leaves = BTreeMap<Vec<String>, Value>;

pub struct Difference<'a> {
    pub path: &'a [String],
    pub before: Option<&'a Value>,
    pub after: Option<&'a Value>,
}

/// A list of plain values, such as `required`, stays whole.
pub fn leaves(document: Value) -> Leaves {
    let mut found = Leaves::new();
    let mut waiting = vec![(Vec::new(), document)];
    while let Some((at, value)) = waiting.pop() {
        let is_nested = holds_containers(&value);
        let members: Vec<_> = match value {
            Value::Object(members) if !members.is_empty() => members.into_iter().collect(),
            Value::Array(items) if is_nested => {
                (0..).map(|index: usize| index.to_string()).zip(items).collect()
            }
            plain => {
                found.insert(at, plain);
                continue;
            }
        };
        waiting.extend(members.into_iter().map(|(key, it)| ([&at[..], &[key]].concat(), it)));
    }
    found
}

pub(super) fn holds_containers(list: &Value) -> bool {
    list.as_array().is_some_and(|items| items.iter().any(|it| it.is_object() || it.is_array()))
}

pub fn differences<'a>(
    old: &'a Leaves,
    new: &'a Leaves,
) -> impl DoubleEndedIterator<Item = Difference<'a>> {
    let paths: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let compared =
        |path: &'a Vec<String>| Difference { path, before: old.get(path), after: new.get(path) };
    paths.into_iter().map(compared).filter(|it| it.before != it.after)
}
