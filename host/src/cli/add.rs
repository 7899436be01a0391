//! `belljar add`

mod npm;
mod openapi;
mod remote;

use std::fmt;
use std::io::{Write, stderr};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use belljar_telemetry::terminal::inert;
use serde::Serialize;

use super::output::{confirm, report};
use super::progress::while_working;
use super::replay::try_upgrade;
use crate::catalog::Pin;
use crate::install::{
    self, Access, Change, ComponentFile, Hidden, Location, PublicKey, Signer, Stem, Surface,
    ToolsFolder,
};

const STORE_NOTE: &str = "It can keep data between calls, if its manifest has [store].";

/// Tools that are named in the report; `--json` has them all.
const MAX_TOOLS_SHOWN: usize = 40;

/// Install a component, a server or an API, pinned, with no grant but an address that you give
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  belljar add npm:@modelcontextprotocol/server-filesystem -- /data
  belljar add target/wasm32-wasip2/release/weather.wasm
  belljar add https://example.com/weather.wasm --sha256 9f86d0…
  belljar add oci://ghcr.io/acme/weather:1.2 --key cosign.pub
  belljar add mcp:https://grafana-mcp.example.com/mcp --header 'Authorization: Bearer ${TOKEN}'
  belljar add openapi:pager.yaml --base-url https://pager.example.com/api")]
pub struct Args {
    /// npm:PACKAGE[@VERSION];
    /// a path, an https:// URL, or oci://REGISTRY/NAME with :TAG or @sha256:DIGEST; or
    /// openapi: before the path or URL of an API's description; or mcp: before a remote server's URL
    source: String,
    /// The tools folder, which is made if need be
    #[arg(long, default_value = "tools")]
    dir: PathBuf,
    /// Install under this name [default: the source's]
    #[arg(long)]
    name: Option<String>,
    /// Refuse any bytes but those with this digest
    #[arg(long, value_name = "HEX")]
    sha256: Option<String>,
    /// Require a cosign signature by this public key
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// The signature of a path or URL [default: SOURCE.sigstore.json]
    #[arg(long, value_name = "PATH_OR_URL", requires = "key")]
    signature: Option<String>,
    /// Where an API is served. Reads there are allowed, and writes are held for approval
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    #[command(flatten)]
    access: Access,
    /// Which of an npm package's programs is the server
    #[arg(long, value_name = "PROGRAM")]
    bin: Option<String>,
    /// An npm server's command line
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,
    /// Replace an installed component without asking
    #[arg(long, short)]
    yes: bool,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    if let Some(spec) = belljar_npm::Spec::parse(&args.source) {
        report(&npm::add(&args, &spec?).await?, args.json)?;
        return Ok(ExitCode::SUCCESS);
    }
    ensure!(
        args.bin.is_none() && args.arguments.is_empty(),
        "--bin and arguments after -- are only for an npm: server"
    );
    let added = match args.source.strip_prefix(install::openapi::SCHEME) {
        Some(description) => openapi::add(&args, description).await?,
        None if let Some(url) = args.source.strip_prefix(install::remote::SCHEME) => {
            remote::add(&args, url).await?
        }
        None => add_component(&args).await?,
    };
    report(&added, args.json)?;
    Ok(ExitCode::SUCCESS)
}

async fn add_component(args: &Args) -> Result<Added> {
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
    add(args, &source, stem).await.with_context(|| format!("cannot add {source}"))
}

async fn add(args: &Args, source: &Location, stem: Stem) -> Result<Added> {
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
        file: folder.path().join(stem.component_file()).display().to_string(),
        manifest: folder.path().join(stem.manifest_file()).display().to_string(),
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

fn warn_of_hidden(surface: &Surface) -> Result<Vec<Hidden>> {
    let invisible = surface.hidden();
    for hidden in &invisible {
        writeln!(stderr(), "warning: {hidden}")?;
    }
    Ok(invisible)
}

async fn fetch(args: &Args, source: &Location) -> Result<(ComponentFile, Location)> {
    let signature =
        args.signature.as_ref().map(|it| Location::parse(it, Path::new(""))).transpose()?;
    let key = args.key.as_deref().map(PublicKey::read).transpose()?;
    let signer = key.map(|key| Signer { key, signature });
    let (component, exact) = source.fetch(signer.as_ref()).await?;
    if let Some(expected) = &args.sha256 {
        let actual = &component.digest;
        ensure!(
            component.matches(expected),
            "its sha256 is {actual}, not {expected}; check the digest with its publisher"
        );
    }
    Ok((component, exact))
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

fn agree_to_replace(stem: &Stem, changes: &[Change], yes: bool) -> Result<()> {
    for change in changes {
        writeln!(stderr(), "{change}")?;
    }
    if changes.is_empty() {
        writeln!(stderr(), "The code differs; descriptions, schemas and imports are the same.")?;
    }
    ensure!(
        yes || confirm(&format!("Replace {stem}, and give the new code its grants?"))?,
        "it would replace {stem}, so nothing was changed; pass --yes to go ahead, or --name to \
         keep both"
    );
    Ok(())
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Added,
    Replaced,
    Unchanged,
}

#[derive(Serialize)]
struct Added {
    status: Status,
    file: String,
    manifest: String,
    /// Whether the manifest holds an operator's lines.
    manifest_kept: bool,
    sha256: String,
    signed: bool,
    tools: Vec<String>,
    changes: Vec<Change>,
    invisible: Vec<Hidden>,
    /// What this command granted, in words.
    granted: Option<String>,
    /// What the operator should know or do next.
    notes: Vec<String>,
}

impl fmt::Display for Added {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let verb = match self.status {
            Status::Added => "Added",
            Status::Replaced => "Replaced",
            Status::Unchanged => "Already had",
        };
        let signed = if self.signed { ", signature verified" } else { "" };
        writeln!(f, "{verb} {}{signed}", inert(&self.file))?;
        writeln!(f, "  sha256  {}", self.sha256)?;
        let (shown, rest) = self.tools.split_at(self.tools.len().min(MAX_TOOLS_SHOWN));
        let rest =
            if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        writeln!(f, "  tools   {}{rest}", inert(&shown.join(", ")))?;
        let grants = match &self.granted {
            _ if self.manifest_kept => "as already written in".into(),
            Some(granted) => format!("{}; see", inert(granted)),
            None => "none; give them in".into(),
        };
        writeln!(f, "  grants  {grants} {}", inert(&self.manifest))?;
        self.notes.iter().try_for_each(|note| writeln!(f, "{}", inert(note)))
    }
}
