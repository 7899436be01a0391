//! `belljar add npm:…`

use anyhow::{Context, Result, ensure};
use belljar_npm::{Lock, Spec};

use super::report::{Added, Status, skipped_note};
use super::{Args, agree_to_replace, warn_of_hidden};
use crate::catalog::Pin;
use crate::cli::progress::while_working;
use crate::cli::replay::try_upgrade;
use crate::install::npm::{Place, StartedServer, label, workshop};
use crate::install::{ComponentFile, Stem, Surface, ToolsFolder};

pub async fn add(args: &Args, spec: &Spec) -> Result<Added> {
    let foreign = [args.sha256.is_some(), args.key.is_some(), args.base_url.is_some()];
    ensure!(
        !foreign.contains(&true) && !args.access.is_given(),
        "--sha256, --key, --base-url, --header and --private are not for an npm server: its lock \
         pins it, and `belljar grant` gives it access"
    );
    let stem = match &args.name {
        Some(name) => name.parse()?,
        None => spec.short_name().parse().context("pass --name, since its own will not do")?,
    };
    let folder = ToolsFolder::at(args.dir.clone());
    let place = Place { folder: &folder, stem: &stem };
    add_at(place, args, spec).await.with_context(|| format!("cannot add {spec}"))
}

async fn add_at(place: Place<'_>, args: &Args, spec: &Spec) -> Result<Added> {
    let Place { folder, stem } = place;
    let pin = folder.pin(stem)?.unwrap_or_default();
    let old_lock = place.lock().ok().flatten();
    let chosen_before = old_lock.as_ref().filter(|it| it.package == spec.name).map(|it| &*it.bin);

    let workshop = workshop()?;
    let resolving = workshop.resolve(spec, args.bin.as_deref().or(chosen_before));
    let lock = while_working("Choosing versions", resolving).await?;
    let file = match place.built_from(&lock) {
        Some(file) => file,
        None => ComponentFile::new(while_working("Building", workshop.build(&lock)).await?),
    };
    let started = while_working("Starting", place.try_out(&file, &args.arguments)).await?;
    let surface = Surface::of(&started.found).with_packages(&lock);
    let invisible = warn_of_hidden(&surface)?;

    let status = status(place, &pin, old_lock.as_ref(), &lock);
    let mut changes = Vec::new();
    if let Status::Replaced = status {
        if let Some(why) = &started.wanting {
            let what = belljar_telemetry::terminal::inert(&why.what);
            eprintln!("warning: the new {stem} has no tools to compare: {what}");
        }
        changes = surface_before(place, old_lock.as_ref()).await.changes_to(&surface);
        try_upgrade(&args.dir, &stem.to_string(), &file.bytes).await?;
        agree_to_replace(stem, &changes, args.yes)?;
    }

    place.install(&file, &lock, &args.arguments)?;
    Ok(Added {
        status,
        file: folder.shown(&stem.component_file()),
        manifest: folder.shown(&stem.manifest_file()),
        manifest_kept: folder.has_edited_manifest(stem),
        granted: None,
        sha256: file.digest,
        signed: false,
        tools: started.found.tools.iter().map(|tool| tool.name.to_string()).collect(),
        changes,
        invisible,
        notes: notes(stem, &lock, &started, &folder.shown(&stem.component_file())),
    })
}

/// Whatever the stem's grants were meant for, other code gets them only after a review.
fn status(place: Place, pin: &Pin, old_lock: Option<&Lock>, lock: &Lock) -> Status {
    let Place { folder, stem } = place;
    let built = folder.component(stem).as_ref().and_then(label).map(|label| label.lock);
    let named = pin.source.as_deref().map(|it| Spec::parse(it).and_then(Result::ok));
    let names_other = named.is_some_and(|it| it.is_none_or(|it| !it.allows(&lock.spec())));
    match old_lock.map(Lock::fingerprint).or(built) {
        Some(before) if before == lock.fingerprint() => Status::Unchanged,
        _ if names_other || pin.sha256.is_some() || !folder.files(stem).is_empty() => {
            Status::Replaced
        }
        _ => Status::Added,
    }
}

/// As much as can be known of what is replaced. The rest of the new server shows as added.
async fn surface_before(place: Place<'_>, lock: Option<&Lock>) -> Surface {
    let mut surface = Surface::default();
    if let Some(file) = place.folder.component(place.stem)
        && let Ok(started) = while_working("Comparing", place.try_out(&file, &[])).await
    {
        surface = Surface::of(&started.found);
    }
    lock.into_iter().fold(surface, Surface::with_packages)
}

fn notes(stem: &Stem, lock: &Lock, started: &StartedServer, file: &str) -> Vec<String> {
    let (count, lock_file) = (lock.packages.len(), stem.lock_file());
    let mut notes =
        vec![format!("  lock    {}, {count} packages in all, in {lock_file}", lock.spec())];
    notes.extend(started.found.skipped.iter().map(skipped_note));
    if let Some(error) = &started.manifest_error {
        notes.push(format!("It was tried without its grants: {error}."));
    }
    if let Some(wanting) = &started.wanting {
        notes.push(format!("It is installed, but has no tools yet: {}.", wanting.what));
        notes.extend(wanting.words.0.lines().map(|line| format!("  | {line}")));
        notes.push(format!(
            "Give it what it asks for with `belljar grant {stem}` and --env KEY=VALUE, --secret \
             VAR --send-to URL or --mount FOLDER:/PATH, or with `args` in its manifest. Nothing \
             has to be rebuilt."
        ));
    }
    notes.push(format!("`belljar inspect {file}` shows the hosts and variables that it mentions."));
    notes
}
