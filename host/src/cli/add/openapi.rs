//! `belljar add openapi:…`

use std::path::Path;

use anyhow::{Context, Error, Result, ensure};
use belljar_openapi::BaseUrl;

use super::report::{Added, Status, skipped_note};
use super::{Args, agree_to_replace, fetch, warn_of_hidden};
use crate::catalog::Inspection;
use crate::cli::replay::try_upgrade;
use crate::config::Text;
use crate::install::openapi::{ApiFile, SCHEME};
use crate::install::{Location, Surface, ToolsFolder};

/// OpenAI's models take no more.
const MAX_TOOLS_FOR_CLIENTS: usize = 128;
const MAX_SKIPPED_SHOWN: usize = 10;

pub async fn add(args: &Args, source: &str) -> Result<Added> {
    let source = Location::parse(source, Path::new(""))?;
    add_from(args, &source).await.with_context(|| format!("cannot add {SCHEME}{source}"))
}

async fn add_from(args: &Args, source: &Location) -> Result<Added> {
    let typed = args.base_url.as_deref().map(|url| url.trim().trim_end_matches('/'));
    let base_url = typed.map(|url| Text::parse(url)?.as_str().parse().map_err(Error::msg));
    let base_url: Option<BaseUrl> = base_url.transpose()?;
    ensure!(
        base_url.is_some() || !args.access.is_given(),
        "--header and --private are for one address; pass --base-url too"
    );
    let new = ApiFile::read(fetch(args, source).await?.0)?;
    let stem = match &args.name {
        Some(name) => name.parse()?,
        None => new.stem(source).context("pass --name, since the source's own will not do")?,
    };
    let folder = ToolsFolder::at(args.dir.clone());
    let pin = folder.pin(&stem)?.unwrap_or_default();
    let found = new.inspect(&stem, &pin)?;
    let surface = Surface::of(&found);
    let invisible = warn_of_hidden(&surface)?;

    let (name, names) = (new.name(&stem), stem.description_files());
    let installed = names.iter().find_map(|name| folder.read(name));
    let known = pin.sha256.clone().or(installed.as_ref().map(|old| old.digest.clone()));
    let status = match known {
        None => Status::Added,
        Some(digest) if new.file.matches(&digest) => Status::Unchanged,
        Some(_) => Status::Replaced,
    };
    let mut changes = Vec::new();
    if let Status::Replaced = status {
        // Only the pinned bytes are what was agreed to. Without them, everything is shown.
        let old = installed.filter(|old| pin.sha256.as_ref().is_none_or(|it| old.matches(it)));
        let old = old.and_then(|old| ApiFile::read(old).ok()?.inspect(&stem, &pin).ok());
        changes = old.as_ref().map(Surface::of).unwrap_or_default().changes_to(&surface);
        try_upgrade(&args.dir, &stem.to_string(), &new.file.bytes).await?;
        agree_to_replace(&stem, &changes, args.yes)?;
    }

    let mut has_address = false;
    let recorded = folder.source_to_record(&stem, &name, SCHEME, source)?;
    folder.install_file(&stem, &name, &new.file, recorded.as_deref(), |manifest| {
        new.configure(manifest, &stem, typed, &args.access)?;
        has_address = manifest.contains_key("base_url");
        Ok(())
    })?;
    let stale = names.iter().filter(|it| **it != name && folder.read(it).is_some());
    stale.into_iter().try_for_each(|name| folder.delete(name))?;

    let mut notes = about_tools(&found);
    notes.extend(about_address(new.api.server.as_deref(), base_url.as_ref(), has_address));
    Ok(Added {
        status,
        file: folder.shown(&name),
        manifest: folder.shown(&stem.manifest_file()),
        manifest_kept: folder.has_edited_manifest(&stem) || has_address && typed.is_none(),
        granted: typed.map(|url| format!("reads at {url}, and writes that a person approves")),
        sha256: new.file.digest,
        signed: args.key.is_some(),
        tools: found.tools.iter().map(|tool| tool.name.to_string()).collect(),
        changes,
        invisible,
        notes,
    })
}

fn about_tools(found: &Inspection) -> Vec<String> {
    let skipped = found.skipped.iter().take(MAX_SKIPPED_SHOWN);
    let mut notes: Vec<_> = skipped.map(skipped_note).collect();
    if found.skipped.len() > MAX_SKIPPED_SHOWN {
        notes.push(format!("`belljar list` shows all {} that were skipped.", found.skipped.len()));
    }
    if found.tools.len() > MAX_TOOLS_FOR_CLIENTS {
        notes.push(format!(
            "That is {} tools, and some clients take {MAX_TOOLS_FOR_CLIENTS} at most. Choose with \
             `only` at the top of the manifest, as in only = [\"*list*\", \"*get*\"].",
            found.tools.len()
        ));
    }
    notes
}

/// `server` is where the description says that it is served.
fn about_address(
    server: Option<&str>,
    typed: Option<&BaseUrl>,
    has_address: bool,
) -> Option<String> {
    if !has_address {
        let hint = server.map(|url| format!(" The description names {url}.")).unwrap_or_default();
        return Some(format!("To call its tools, add it again with --base-url URL.{hint}"));
    }
    let typed = typed.filter(|url| url.path().is_empty())?;
    let after_scheme = server?.rsplit("//").next()?;
    let path = after_scheme[after_scheme.find('/')?..].trim_end_matches('/');
    (!path.is_empty()).then(|| {
        format!("The description's paths go after {path}. Unless yours do not, use --base-url {typed}{path}.")
    })
}
