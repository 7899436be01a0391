//! Editing a manifest so that its operator's comments stay where they are.

use toml_edit::{Item, Value};

/// Sets a value, keeping the comment beside the old one.
pub fn set(item: &mut Item, value: impl Into<Value>) {
    let mut value = value.into();
    if let Some(old) = item.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    *item = value.into();
}

/// The comments that are about the whole file, and so stay above any key that is added: an
/// opening paragraph, or else a directive such as `#:schema`.
pub fn preamble_length(manifest: &str) -> usize {
    let length_of = |prefix| -> usize {
        let lines = manifest.split_inclusive('\n');
        lines.take_while(|it| it.starts_with(prefix) && it.ends_with('\n')).map(str::len).sum()
    };
    let comments = length_of("#");
    match manifest[comments..].split_inclusive('\n').next().unwrap_or_default() {
        line if line.trim().is_empty() => comments,
        _ => length_of("#:"),
    }
}
