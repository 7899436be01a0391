//! `belljar add` for a component: a path, a URL or `oci://…`

use std::io::{Write, stderr};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::report::{Added, Status};
use super::{Args, agree_to_replace, fetch, warn_of_hidden};
use crate::catalog::Pin;
use crate::cli::progress::while_working;
use crate::cli::replay::try_upgrade;
use crate::install::{ComponentFile, Location, Stem, Surface, ToolsFolder};

const STORE_NOTE: &str = "It can keep data between calls, if its manifest has [store].";

pub async fn add(args: &Args) -> Result<Added> {
    ensure!(
        args.base_url.is_none() && !args.access.is_given(),
        "--base-url, --header and --private are not for a component; for an API, put `openapi:` \
         before its description"
    );
    let source = Location::parse(&args.source, Path::new(""))?;
    let stem = match &args.name {
        Some(name) => name.parse()?,
        None => source.stem().context("pass --name, since the source's own will not do")?,
    };
    add_as(args, &source, stem).await.with_context(|| format!("cannot add {source}"))
}

async fn add_as(args: &Args, source: &Location, stem: Stem) -> Result<Added> {
    let folder = ToolsFolder::at(args.dir.clone());
    let pin = folder.pin(&stem)?.unwrap_or_default();

    let (component, source) = fetch(args, source).await?;
    let found = while_working("Compiling", component.validate(&stem, &pin)).await?;
    let surface = Surface::of(&found);
    let wants_store = !folder.has_edited_manifest(&stem)
        && found.imports.iter().any(|name| name.starts_with("wasi:keyvalue/"));
    let invisible = warn_of_hidden(&surface)?;

    let installed = folder.component(&stem);
    let same_bytes = installed.as_ref().map(|old| old.digest == component.digest);
    let unreadable = installed.is_none() && folder.component_path(&stem).is_some();
    // A pin without its file still stands for a component that the grants were meant for.
    let moves_pin = pin.sha256.as_ref().is_some_and(|pinned| !component.matches(pinned));
    let status = match same_bytes {
        _ if moves_pin || unreadable => Status::Replaced,
        Some(false) => Status::Replaced,
        Some(true) => Status::Unchanged,
        None => Status::Added,
    };
    let mut changes = Vec::new();
    if let Status::Replaced = status {
        changes = surface_of(installed, &stem, &pin).await?.changes_to(&surface);
        try_upgrade(&args.dir, &stem.to_string(), &component.bytes).await?;
        agree_to_replace(&stem, &changes, args.yes)?;
    }

    folder.install(&stem, &component, &source)?;
    Ok(Added {
        status,
        file: folder.shown(&stem.component_file()),
        manifest: folder.shown(&stem.manifest_file()),
        manifest_kept: folder.has_edited_manifest(&stem),
        sha256: component.digest,
        signed: args.key.is_some(),
        tools: found.tools.iter().map(|tool| tool.name.to_string()).collect(),
        changes,
        invisible,
        granted: None,
        notes: Vec::from_iter(wants_store.then(|| STORE_NOTE.into())),
    })
}

/// Empty for a component that is missing or broken, so that all of the new one is shown.
async fn surface_of(old: Option<ComponentFile>, stem: &Stem, pin: &Pin) -> Result<Surface> {
    if let Some(old) = old
        && let Ok(found) = while_working("Comparing", old.validate(stem, pin)).await
    {
        return Ok(Surface::of(&found));
    }
    writeln!(stderr(), "The earlier {stem} is missing or does not load, so all of this is new.")?;
    Ok(Surface::default())
}
