//! Writing `source` and `sha256` into a manifest's text.

use anyhow::Result;
use toml_edit::{DocumentMut, Item};

use super::layout::{preamble_length, set};
use crate::catalog::sha256;
use crate::config::literal;

/// `manifest` with this pin. Whatever an operator wrote stays, comments included. With no
/// `source`, so does the one that it names. What `edit` does is `add`'s own doing, and no edit.
pub fn pinned(
    manifest: Option<&str>,
    source: Option<&str>,
    digest: &str,
    edit: impl FnOnce(&mut DocumentMut) -> Result<()>,
) -> Result<String> {
    let ours = match manifest {
        Some(text) if is_edited(text) => return with_pin(text, source, digest, edit),
        Some(text) => text.split_once('\n').unwrap_or_default().1,
        None => "",
    };
    let body = with_pin(ours, source, digest, edit)?;
    Ok(heading(&body) + &body)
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

fn with_pin(
    manifest: &str,
    source: Option<&str>,
    digest: &str,
    edit: impl FnOnce(&mut DocumentMut) -> Result<()>,
) -> Result<String> {
    let (preamble, rest) = manifest.split_at(preamble_length(manifest));
    let mut document: DocumentMut = rest.parse()?;
    edit(&mut document)?;
    let unexpanded = source.map(|text| ("source", literal(text)));
    for (key, text) in unexpanded.into_iter().chain([("sha256", digest.into())]) {
        set(document.entry(key).or_insert(Item::None), text);
    }
    // No two builds of an npm server are the same bytes, so its lock is its pin.
    if source.and_then(belljar_npm::Spec::parse).is_some() {
        document.remove("sha256");
    }
    Ok(format!("{preamble}{document}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pinned(manifest: Option<&str>, source: Option<&str>, digest: &str) -> Result<String> {
        super::pinned(manifest, source, digest, |_| Ok(()))
    }

    #[test]
    fn any_change_counts_as_an_edit() {
        let first = pinned(None, Some("a.wasm"), "11").unwrap();
        let second = pinned(Some(&first), Some("b.wasm"), "22").unwrap();
        assert!(!is_edited(&first) && !is_edited(&second));
        for edited in [second.replace("b.wasm", "c.wasm"), second + "# mine\n", String::new()] {
            assert!(is_edited(&edited), "{edited}");
        }
    }

    #[test]
    fn a_new_pin_goes_below_the_comments_that_open_the_file() {
        for (above, below) in [
            ("#:schema m.json\n", "# Units.\n[env]\n"),
            ("# Ours.\n", "\n[env]\n"),
            ("# Ours.\n", ""),
            ("", "# Ours."),
        ] {
            let after = pinned(Some(&format!("{above}{below}")), None, "11").unwrap();
            assert_eq!(after, format!("{above}sha256 = \"11\"\n{below}"));
        }
    }

    #[test]
    fn comments_and_layout_are_kept() {
        let manifest = "# Ours.\nsha256   = '11' # reviewed\n\n[env] # units\nA = 'b'\n";
        assert_eq!(
            pinned(Some(manifest), Some("a.wasm"), "22").unwrap(),
            "# Ours.\nsha256   = \"22\" # reviewed\nsource = \"a.wasm\"\n\n[env] # units\nA = 'b'\n"
        );
    }
}
