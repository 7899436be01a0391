//! Writing `source` and `sha256` into a manifest's text.

use anyhow::Result;
use toml_edit::{DocumentMut, Item, Value};

use super::component::sha256;

/// `manifest` with this pin. Whatever an operator wrote stays, comments included.
pub fn pinned(manifest: Option<&str>, source: &str, digest: &str) -> Result<String> {
    let Some(edited) = manifest.filter(|text| is_edited(text)) else {
        let body = with_pin("", source, digest)?;
        return Ok(heading(&body) + &body);
    };
    with_pin(edited, source, digest)
}

/// Whether the text is anything but what `pinned` wrote from nothing.
pub fn is_edited(manifest: &str) -> bool {
    manifest.split_once('\n').is_none_or(|(_, body)| manifest != heading(body) + body)
}

fn heading(body: &str) -> String {
    let check = &sha256(body.as_bytes())[..8];
    format!(
        "# Written by `belljar add` ({check}). Put grants below; `belljar inspect` suggests some.\n"
    )
}

fn with_pin(manifest: &str, source: &str, digest: &str) -> Result<String> {
    let mut document: DocumentMut = manifest.parse()?;
    let unexpanded = source.replace("${", "$${");
    for (key, text) in [("source", &*unexpanded), ("sha256", digest)] {
        let mut value = Value::from(text);
        let item = document.entry(key).or_insert(Item::None);
        if let Some(old) = item.as_value() {
            *value.decor_mut() = old.decor().clone();
        }
        *item = Item::Value(value);
    }
    Ok(document.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_change_counts_as_an_edit() {
        let first = pinned(None, "a.wasm", "11").unwrap();
        let second = pinned(Some(&first), "b.wasm", "22").unwrap();
        assert!(!is_edited(&first) && !is_edited(&second));
        for edited in [second.replace("b.wasm", "c.wasm"), second + "# mine\n", String::new()] {
            assert!(is_edited(&edited), "{edited}");
        }
    }

    #[test]
    fn comments_and_layout_are_kept() {
        let manifest = "# Ours.\nsha256   = '11' # reviewed\n\n[env] # units\nA = 'b'\n";
        assert_eq!(
            pinned(Some(manifest), "a.wasm", "22").unwrap(),
            "# Ours.\nsha256   = \"22\" # reviewed\nsource = \"a.wasm\"\n\n[env] # units\nA = 'b'\n"
        );
    }
}
