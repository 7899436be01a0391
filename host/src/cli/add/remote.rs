//! `belljar add mcp:URL`

use anyhow::{Context, Result, ensure};
use toml_edit::DocumentMut;

use super::report::{Added, Status, skipped_note};
use super::{Args, agree_to_replace, warn_of_hidden};
use crate::catalog::inspect_description;
use crate::cli::progress::while_working;
use crate::install::remote::{RemoteServer, surface};
use crate::install::{ComponentFile, Stem, ToolsFolder};
use crate::source::remote::Pinned;

pub async fn add(args: &Args, url: &str) -> Result<Added> {
    ensure!(
        args.base_url.is_none() && args.key.is_none() && args.sha256.is_none(),
        "--base-url, --key and --sha256 are not for a remote server"
    );
    let server = RemoteServer { url: url.trim(), access: &args.access };
    let own_name = server.stem()?;
    let stem = args.name.as_ref().map_or(Ok(own_name), |name| name.parse())?;
    add_as(args, &server, &stem).await.with_context(|| format!("cannot add the server {stem}"))
}

async fn add_as(args: &Args, server: &RemoteServer<'_>, stem: &Stem) -> Result<Added> {
    let folder = ToolsFolder::at(args.dir.clone());
    let pin = folder.pin(stem)?.unwrap_or_default();
    let (name, manifest_path) = (stem.pinned_list_file(), folder.path().join(stem.manifest_file()));
    let manifest: DocumentMut = folder.manifest_text(stem)?.unwrap_or_default().parse()?;
    let old_url = manifest.get("mcp").and_then(|it| it.as_str()).map(String::from);

    let listing = while_working("Listing", server.survey(&manifest_path, manifest)).await?;
    let file = ComponentFile::new(Pinned::text(&listing)?.into_bytes());
    let new = surface(server.url, &listing);
    let invisible = warn_of_hidden(&new)?;
    let description = listing.describe(file.digest.clone());
    ensure!(description.offers() > 0, "it offers no tool, prompt or resource");
    let found = inspect_description(&description, stem.as_str(), &pin)?;

    // Only the pinned bytes are what was agreed to. Without them, everything is shown.
    let old = Pinned::read(&folder.path().join(&name)).ok();
    let old = old.filter(|old| pin.sha256.as_ref().is_none_or(|it| *it == old.digest));
    let old = old.zip(old_url).map(|(old, url)| surface(&url, &old.listing));
    let (is_new, mut changes) = (old.is_none() && pin.sha256.is_none(), Vec::new());
    if !is_new {
        changes = old.unwrap_or_default().changes_to(&new);
    }
    let status = match changes.is_empty() {
        _ if is_new => Status::Added,
        true => Status::Unchanged,
        false => {
            agree_to_replace(stem, &changes, args.yes)?;
            Status::Replaced
        }
    };
    folder.install_file(stem, &name, &file, None, |manifest| server.configure(manifest))?;

    let mut notes: Vec<_> = found.skipped.iter().map(skipped_note).collect();
    notes.push(format!(
        "It runs elsewhere and is not sandboxed. To let it ask the user questions, run `belljar \
         grant {stem} --ask elicitation`."
    ));
    Ok(Added {
        status,
        file: folder.shown(&name),
        manifest: manifest_path.display().to_string(),
        manifest_kept: folder.has_edited_manifest(stem) && !is_new,
        granted: Some("requests to the server".into()),
        sha256: file.digest,
        signed: false,
        tools: found.tools.iter().map(|tool| tool.name.to_string()).collect(),
        changes,
        invisible,
        notes,
    })
}
