//! `belljar grant`

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use belljar_telemetry::terminal::{inert, notice};
use clap::ArgGroup;
use serde::Serialize;

use super::output::report;
use crate::catalog::Manifest;
use crate::config;
use crate::install::{Draft, HttpGrant, MountGrant, Stem, ToolsFolder};
use crate::sandbox::Ask;

/// Let a tool do more, or less: edit its manifest and show the change
#[derive(clap::Args)]
#[command(group = ArgGroup::new("what").required(true).multiple(true), after_help = "\
Examples:
  belljar grant weather --http https://api.example.com/v1/
  belljar grant ops --http https://ops.example.com/restart --method POST --approve
  belljar grant notes --mount ~/notes:/notes:rw
  belljar grant slack --secret SLACK_TOKEN --send-to https://slack.example.com/api/
  belljar grant weather --revoke --http https://api.example.com/v1/")]
pub struct Args {
    /// The component's file name, with or without .wasm
    name: String,
    /// Requests under this prefix
    #[arg(long, value_name = "URL", group = "what")]
    http: Option<String>,
    /// With --http; may be repeated [default: GET and HEAD]
    #[arg(long, requires = "http", value_delimiter = ',')]
    method: Vec<String>,
    /// With --http: the name may resolve to an address that is not public
    #[arg(long, requires = "http")]
    private: bool,
    /// With --http: hold each write until a person approves it
    #[arg(long, requires = "http")]
    approve: bool,
    /// A folder, where the tool finds it, and whether it may write there
    #[arg(long, value_name = "HOST:GUEST[:rw]", group = "what")]
    mount: Vec<MountGrant>,
    /// A store of its own, of this size [default: 16MiB]
    #[arg(long, value_name = "SIZE", group = "what")]
    store: Option<Option<String>>,
    /// What it may ask of the client: elicitation, sampling or roots
    #[arg(long, value_name = "KIND", group = "what", value_parser = ask)]
    ask: Vec<Ask>,
    /// A variable that the tool sees
    #[arg(long, value_name = "KEY=VALUE", group = "what")]
    env: Vec<String>,
    /// A secret, which the host takes from its own variable of this name
    #[arg(long, value_name = "VAR", group = "what")]
    secret: Option<String>,
    /// With --secret: the tool sees a placeholder, which the host replaces only under this prefix
    #[arg(long, value_name = "URL", requires = "secret")]
    send_to: Option<String>,
    /// Take the same away
    #[arg(long)]
    revoke: bool,
    /// The tools folder
    #[arg(long, default_value = "tools")]
    dir: PathBuf,
    /// Print the change as JSON
    #[arg(long)]
    json: bool,
}

fn ask(kind: &str) -> Result<Ask, toml::de::Error> {
    toml::Value::from(kind).try_into()
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let stem: Stem = args.name.strip_suffix(".toml").unwrap_or(&args.name).parse()?;
    let folder = ToolsFolder::at(args.dir.clone());
    ensure!(
        folder.component_path(&stem).or(folder.manifest_path(&stem)).is_some(),
        "{} has no component named {stem}; `belljar list` shows what it has",
        folder.path().display()
    );
    let path = folder.path().join(stem.manifest_file());
    let mut change = Change { manifest: path.display().to_string(), ..Change::default() };
    folder.edit_manifest(&stem, |text| {
        let mut draft = Draft::new(&path, text)?;
        let (untouched, before) = (draft.text(), draft.describe());
        edit(&mut draft, args).with_context(|| format!("{} is unchanged", path.display()))?;
        let after = draft.describe();
        change.removed = before.iter().filter(|it| !after.contains(it)).cloned().collect();
        change.added = after.into_iter().filter(|it| !before.contains(it)).collect();
        Ok(Some(draft.text()).filter(|text| *text != untouched))
    })?;
    report(&change, args.json)?;
    if let Err(error) = config::load::<Manifest>(&path).value {
        notice(format!("note: with this shell's variables, it would not load: {error:#}"));
    }
    Ok(ExitCode::SUCCESS)
}

fn edit(draft: &mut Draft, args: &Args) -> Result<()> {
    let revoke = args.revoke;
    if let Some(url) = args.http.clone() {
        let methods = args.method.iter().map(|name| name.trim().to_uppercase()).collect();
        let grant = HttpGrant { url, methods, private: args.private, approve: args.approve };
        if revoke { draft.revoke_http(&grant)? } else { draft.grant_http(&grant)? }
    }
    for mount in &args.mount {
        if revoke { draft.revoke_mount(mount)? } else { draft.grant_mount(mount)? }
    }
    if let Some(size) = &args.store {
        if revoke { draft.revoke_store() } else { draft.grant_store(size.as_deref())? }
    }
    args.ask.iter().for_each(|kind| draft.set_ask(*kind, !revoke));
    for pair in &args.env {
        if revoke {
            draft.revoke_variable(pair.split('=').next().unwrap_or_default());
        } else {
            let (name, text) = pair.split_once('=').context("write --env KEY=VALUE")?;
            draft.grant_variable(name, text)?;
        }
    }
    match &args.secret {
        Some(name) if revoke => draft.revoke_variable(name),
        Some(name) => {
            ensure!(!name.contains('='), "--secret takes the name of a variable, and no value");
            draft.grant_secret(name, args.send_to.as_deref())?;
        }
        None => {}
    }
    Ok(())
}

#[derive(Default, Serialize)]
struct Change {
    manifest: String,
    removed: Vec<String>,
    added: Vec<String>,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.added.is_empty() && self.removed.is_empty() {
            return writeln!(f, "{} already says so.", inert(&self.manifest));
        }
        writeln!(f, "Changed {}", inert(&self.manifest))?;
        self.removed.iter().try_for_each(|line| writeln!(f, "- {}", inert(line)))?;
        self.added.iter().try_for_each(|line| writeln!(f, "+ {}", inert(line)))
    }
}
