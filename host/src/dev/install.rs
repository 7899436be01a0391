//! Putting a build into the tools folder, once it is known to load.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::grants;
use super::project::{Product, Project};
use crate::catalog::Pin;
use crate::config::read_text;
use crate::install::{Location, ToolsFolder};

/// Gives a note for the operator, if the project's manifest does not apply.
pub(super) async fn install(project: &Project, tools: &ToolsFolder) -> Result<Option<String>> {
    let Product { stem, component: path, manifest } = project.product()?;
    let source = Location::File(path.clone());
    let (component, _) =
        source.fetch(None).await.with_context(|| format!("the build left no usable {source}"))?;

    let pin = tools.pin(&stem)?.unwrap_or_default();
    let is_ours = match &pin.source {
        Some(named) => Location::parse(named, tools.path()).is_ok_and(|it| it.leads_to(&path)),
        None => tools.files(&stem).is_empty(),
    };
    ensure!(
        is_ours,
        "{} already has a `{stem}` from elsewhere; pass another --dir, or replace it once with \
         `belljar add {source}`",
        tools.path().display()
    );

    let installed = tools.path().join(stem.manifest_file());
    let is_copied = || {
        !tools.has_edited_manifest(&stem)
            || read_text(&installed).is_ok_and(|text| grants::is_copy(&text))
    };
    let has_grants = manifest.exists();
    let pin = match (is_copied(), has_grants) {
        (true, true) => Pin::read(&manifest)?,
        (true, false) => Pin::default(),
        (false, _) => pin,
    };
    component.validate(&stem, &pin).await.with_context(|| format!("{source} does not load"))?;

    let text = if has_grants { read_text(&manifest)? } else { String::new() };
    tools.edit_manifest(&stem, |old| is_copied().then(|| grants::copy(&text, old)).transpose())?;
    if has_grants && is_copied() {
        keep_as_private(&installed, &manifest)
            .with_context(|| format!("cannot set who may read {}", installed.display()))?;
    }
    tools.install(&stem, &component, &source)?;
    Ok((has_grants && !is_copied()).then(|| {
        format!(
            "warning: {} was edited, so its grants apply, and not those of {}; to follow the \
             project's again, delete it and {}",
            installed.display(),
            manifest.display(),
            stem.component_file()
        )
    }))
}

/// A manifest may spell out a secret, so nobody reads the copy who cannot read the original.
fn keep_as_private(copy: &Path, original: &Path) -> std::io::Result<()> {
    let mode = |path: &Path| path.metadata().map(|it| it.permissions().mode());
    std::fs::set_permissions(copy, Permissions::from_mode(mode(copy)? & (mode(original)? | 0o700)))
}
