//! The copy of a project's manifest in the tools folder, and telling whether anyone has edited it.

use anyhow::Result;
use toml_edit::DocumentMut;

use crate::catalog::sha256;

/// These change with each build, and with `belljar add`.
const PIN_KEYS: [&str; 2] = ["source", "sha256"];

/// The project's manifest, with the pin of the `installed` one.
pub(super) fn copy(project: &str, installed: &str) -> Result<String> {
    let mut document = unpinned(project.trim_start_matches('\u{feff}'))?;
    let installed: DocumentMut = installed.parse()?;
    for key in PIN_KEYS {
        if let Some(text) = installed.get(key).and_then(|it| it.as_str()) {
            document[key] = toml_edit::value(text);
        }
    }
    let body = document.to_string();
    // The blank line has a new pin go above the project's comments, and not take them for its own.
    Ok(format!("{}\n{body}", heading(&body)?))
}

/// Whether it is as `copy` wrote it, but for its pin.
pub(super) fn is_copy(manifest: &str) -> bool {
    let body = manifest.split_once('\n').unwrap_or_default().1;
    heading(body).is_ok_and(|heading| manifest.starts_with(&heading))
}

/// Blank lines do not count, since writing a pin may move them.
fn heading(body: &str) -> Result<String> {
    let grants = unpinned(body)?.to_string();
    let lines: Vec<_> = grants.lines().filter(|line| !line.trim().is_empty()).collect();
    let check = &sha256(lines.join("\n").as_bytes())[..8];
    Ok(format!("# Copied from the project by `belljar dev` ({check}), until it is edited here.\n"))
}

fn unpinned(manifest: &str) -> Result<DocumentMut> {
    let mut document: DocumentMut = manifest.parse()?;
    document.retain(|key, _| !PIN_KEYS.contains(&key));
    Ok(document)
}
