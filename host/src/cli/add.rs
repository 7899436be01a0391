//! `belljar add`: its options, and the steps that its kinds of source share.

mod component;
mod npm;
mod openapi;
mod remote;
mod report;

use std::io::{Write, stderr};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::output::{confirm, report};
use crate::install::{
    self, Access, Change, ComponentFile, Hidden, Location, PublicKey, Signer, Stem, Surface,
};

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
        None => component::add(&args).await?,
    };
    report(&added, args.json)?;
    Ok(ExitCode::SUCCESS)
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
