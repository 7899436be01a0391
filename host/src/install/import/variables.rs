//! A client's values as a manifest's: its variables in Belljar's spelling, and secrets left out.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use heck::ToShoutySnakeCase;
use regex::{Captures, Regex};

use super::secrets::{holds_secret, looks_secret};
use crate::config::literal;

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([^{}]*)\}|\$\{").expect("the pattern is valid"));

/// Where Belljar's variable gets its value.
#[derive(Clone, PartialEq)]
pub enum Origin {
    /// The client's file holds it, and it is written nowhere.
    Secret(String),
    /// The client's file names it so, as in `${input:token}`.
    Reference(String),
}

/// The variables of every server so far. All of them share one environment.
#[derive(Default)]
pub struct Variables(pub BTreeMap<String, Origin>);

/// Rewrites one server's values.
pub struct Rewriter<'a> {
    pub all: &'a mut Variables,
    pub server: &'a str,
    pub workspace: &'a Path,
    /// The variables that its values now name.
    pub needed: Vec<String>,
}

impl Rewriter<'_> {
    /// The value of the variable `name`.
    pub fn variable(&mut self, name: &str, value: &str) -> String {
        self.rewrite(name, name, value)
    }

    /// A header keeps its scheme, so that the variable is the token alone.
    pub fn header(&mut self, name: &str, value: &str) -> String {
        let is_scheme = |word: &str| ["bearer", "basic", "token"].contains(&&*word.to_lowercase());
        match value.split_once(' ').filter(|(scheme, _)| is_scheme(scheme)) {
            Some((scheme, token)) => format!("{scheme} {}", self.own("token", token)),
            None => self.own(name, value),
        }
    }

    /// Only a query's secret values become variables, so that the address can still be read.
    pub fn url(&mut self, url: &str) -> String {
        let Some((address, query)) = url.split_once('?') else { return self.own("url", url) };
        let address = self.own("url", address);
        let pairs = query.split('&').map(|pair| match pair.split_once('=') {
            Some((key, value)) => format!("{key}={}", self.own(key, value)),
            None => self.own("query", pair),
        });
        format!("{address}?{}", pairs.collect::<Vec<_>>().join("&"))
    }

    /// A value may follow its flag, or be joined to it by `=`.
    pub fn arguments(&mut self, args: &[String]) -> Vec<String> {
        let flags = [""].into_iter().chain(args.iter().map(String::as_str));
        let rewritten = args.iter().zip(flags).map(|(arg, before)| match arg.split_once('=') {
            Some((flag, value)) if flag.starts_with('-') => {
                format!("{flag}={}", self.own(flag, value))
            }
            _ if arg.starts_with("--") => self.own("argument", arg),
            _ if before.starts_with('-') && !before.contains('=') => self.own(before, arg),
            _ => self.own("argument", arg),
        });
        rewritten.collect()
    }

    /// A value whose variable, if it needs one, is named after the server.
    fn own(&mut self, name: &str, value: &str) -> String {
        self.rewrite(name, &spelled(&format!("{}_{name}", self.server)), value)
    }

    fn rewrite(&mut self, name: &str, variable: &str, value: &str) -> String {
        let is_secret = match REFERENCE.is_match(value) {
            // The name speaks of the reference, so only the shape of the rest can tell.
            true => holds_secret(&REFERENCE.replace_all(value, "\n")),
            false => looks_secret(name, value),
        };
        if is_secret {
            return self.refer(variable, Origin::Secret(value.into()));
        }
        REFERENCE.replace_all(value, |found: &Captures| self.translate(name, found)).into()
    }

    fn translate(&mut self, name: &str, found: &Captures) -> String {
        let shown = |path: &Path| literal(&path.to_string_lossy());
        let inside = found.get(1).map_or("", |it| it.as_str());
        let (variable, default) = inside.split_once(":-").unzip();
        let variable = variable.unwrap_or(inside);
        let variable = variable.strip_prefix("env:").unwrap_or(variable);
        let written = Origin::Reference(found[0].into());
        match (variable, default) {
            ("workspaceFolder" | "workspaceRoot", _) => shown(self.workspace),
            ("workspaceFolderBasename", _) => {
                shown(self.workspace.file_name().unwrap_or_default().as_ref())
            }
            ("userHome", _) => "${HOME}".into(),
            ("pathSeparator" | "/", _) => "/".into(),
            _ if variable.starts_with("input:") => {
                self.refer(&spelled(&variable["input:".len()..]), written)
            }
            // Any other would be Belljar's to expand, and `${file:…}` would read a file.
            _ if !is_variable(variable) => format!("${}", &found[0]),
            (_, Some(default)) if !looks_secret(name, default) => {
                format!("${{{variable}:-{default}}}")
            }
            (_, Some(default)) => self.refer(variable, Origin::Secret(default.into())),
            (_, None) => self.refer(variable, written),
        }
    }

    /// Two values never share a variable.
    fn refer(&mut self, wanted: &str, origin: Origin) -> String {
        let own = spelled(&format!("{}_{wanted}", self.server));
        let numbered = (2..).map(|number| format!("{own}_{number}"));
        let mut names = [wanted.to_owned(), own.clone()].into_iter().chain(numbered);
        let is_free = |name: &String| {
            is_variable(name) && self.all.0.get(name).is_none_or(|it| *it == origin)
        };
        let name = names.find(is_free).unwrap_or_default();
        self.all.0.insert(name.clone(), origin);
        if !self.needed.contains(&name) {
            self.needed.push(name.clone());
        }
        format!("${{{name}}}")
    }
}

fn is_variable(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn spelled(words: &str) -> String {
    words.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_shouty_snake_case()
}
