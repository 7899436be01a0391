//! A client's MCP servers, as what `belljar add` takes.

mod file;
mod launch;
mod secrets;
mod variables;

use std::path::{Path, PathBuf};

use serde_json::Value;
use toml_edit::{DocumentMut, InlineTable, Table, value};
use url::Url;

pub use self::file::{Client, ClientFile};
pub use self::launch::Stays;
use self::launch::{Launch, Pairs};
use self::variables::Rewriter;
pub use self::variables::{Origin, Variables};
use super::Stem;

/// An entry that can move. It holds no secret, only variables that stand for them.
pub struct Move {
    pub stem: Stem,
    /// `npm:…` or `mcp:…`.
    pub source: String,
    /// For `belljar add`.
    pub options: Vec<String>,
    /// The server's own command line.
    pub args: Vec<String>,
    /// For its manifest.
    env: Pairs,
    pub variables: Vec<String>,
    /// The arguments of each `belljar grant` that it may need.
    pub grants: Vec<Vec<String>>,
}

impl Move {
    pub fn of(
        name: &str,
        entry: &Value,
        workspace: &Path,
        all: &mut Variables,
    ) -> Result<Self, Stays> {
        let launch = Launch::of(entry)?;
        let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let plain = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        let stem: Stem = plain.parse().map_err(|_| Stays {
            reason: "its name cannot be a file's in the tools folder".into(),
            route: "rename it, and import the file again".into(),
        })?;
        let mut values = Rewriter { all, server: &plain, workspace, needed: Vec::new() };
        let (source, options, args, env) = match launch {
            Launch::Remote { url, headers } => {
                let lines =
                    headers.iter().map(|(name, it)| format!("{name}: {}", values.header(name, it)));
                let options = lines.flat_map(|line| ["--header".into(), line]).collect();
                (format!("mcp:{}", values.url(&url)), options, Vec::new(), Pairs::new())
            }
            Launch::Npm { package, bin, args, env } => {
                let options = bin.into_iter().flat_map(|bin| ["--bin".into(), bin]).collect();
                let in_full = |arg: String| {
                    folder(&arg, workspace).map_or(arg, |it| it.display().to_string())
                };
                let args = values.arguments(&args).into_iter().map(in_full).collect();
                let env = env.iter().map(|(key, it)| (key.clone(), values.variable(key, it)));
                (format!("npm:{package}"), options, args, env.collect())
            }
        };
        let grants = likely_grants(&args, &env, workspace);
        Ok(Self { stem, source, options, args, env, variables: values.needed, grants })
    }

    /// What it must have before it is first started. None if that is nothing.
    pub fn manifest(&self, all: &Variables) -> Option<String> {
        let entries = self.env.iter().map(|(key, text)| {
            let variable = text.strip_prefix("${").and_then(|it| it.strip_suffix('}'));
            let is_secret =
                matches!(variable.and_then(|it| all.0.get(it)), Some(Origin::Secret(_)))
                    || text.contains("${") && secrets::looks_secret(key, text);
            let under = |word| value(InlineTable::from_iter([(word, text)]));
            // Bare, a name such as `timeout` is taken for a manifest's own key out of place.
            let word = is_secret
                .then_some("secret")
                .or(key.contains(char::is_lowercase).then_some("value"));
            (key, word.map_or(value(text), under))
        });
        let mut manifest = DocumentMut::new();
        manifest["env"] = Table::from_iter(entries).into();
        (!self.env.is_empty()).then(|| manifest.to_string())
    }

    /// The arguments of `belljar add`.
    pub fn add(&self, dir: &Path) -> Vec<String> {
        let words =
            ["add", &self.source, "--name", self.stem.as_str(), "--dir", &dir.to_string_lossy()]
                .map(String::from);
        let rest =
            (!self.args.is_empty()).then(|| "--".to_owned()).into_iter().chain(self.args.clone());
        words.into_iter().chain(self.options.clone()).chain(rest).collect()
    }
}

/// The folder that a value names, if it is a path. The sandbox has no home and no working folder.
fn folder(value: &str, workspace: &Path) -> Option<PathBuf> {
    let path = match value.strip_prefix('~').or(value.strip_prefix("${HOME}")) {
        Some(rest) => dirs::home_dir()?.join(rest.trim_start_matches('/')),
        None if value.starts_with(['/', '.']) => workspace.join(value),
        None => return None,
    };
    path.is_dir().then(|| path.components().collect())
}

/// Under its client a server could reach everything. Its settings hint at what it did reach.
fn likely_grants(args: &[String], env: &Pairs, workspace: &Path) -> Vec<Vec<String>> {
    let values = || {
        let after_flag = args.iter().map(|arg| {
            arg.split_once('=').filter(|_| arg.starts_with('-')).map_or(&**arg, |it| it.1)
        });
        after_flag.chain(env.iter().map(|(_, value)| &**value))
    };
    let folders = values().filter_map(|value| folder(value, workspace));
    let mounts = folders.map(|path| vec!["--mount".into(), format!("{0}:{0}", path.display())]);
    let urls = values().filter_map(|value| Url::parse(value).ok());
    let urls = urls.filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut origins: Vec<_> = urls.map(|url| url.origin().ascii_serialization() + "/").collect();
    let secrets: Vec<_> =
        env.iter().filter(|(key, value)| *value == format!("${{{key}}}")).collect();
    if origins.is_empty() && env.iter().any(|(_, value)| value.contains("${")) {
        origins.push("https://HOST/".into());
    }
    let http = origins.iter().map(|origin| vec!["--http".into(), origin.clone()]);
    let hidden = secrets.iter().zip(origins.first().into_iter().cycle());
    let hidden = hidden.map(|((key, _), origin)| {
        vec!["--secret".into(), key.clone(), "--send-to".into(), origin.clone()]
    });
    mounts.chain(http).chain(hidden).collect()
}
