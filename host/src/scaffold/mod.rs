//! Writing a new project from the templates in the binary.

mod toolchain;

use std::fmt;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use belljar_telemetry::terminal::inert;
use cap_std::ambient_authority;
use cap_std::fs::Dir;
use serde::Serialize;

use crate::catalog::tool_name;
use crate::install::Stem;

/// Each file's path under `templates/`, and its text.
const TEMPLATES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/templates.rs"));
/// Leaves room in a tool's 64 characters for the function's name.
const MAX_NAME_LENGTH: usize = 40;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Language {
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript")]
    Js,
}

impl Language {
    pub fn check_toolchain(self) -> Result<()> {
        match self {
            Self::Rust => toolchain::rust(),
            Self::Python => toolchain::python(),
            Self::Js => toolchain::javascript(),
        }
    }

    pub fn build_command(self) -> &'static str {
        match self {
            Self::Rust => "cargo build --release --target wasm32-wasip2",
            Self::Python => "make",
            Self::Js => "npm run build",
        }
    }

    /// The name of the project `name`'s component, and where in the project a build leaves it.
    pub fn component(self, name: &str) -> Result<(Stem, String)> {
        let (folder, stem): (_, Stem) = match self {
            // Cargo spells a library's file with underscores.
            Self::Rust => ("target/wasm32-wasip2/release/", name.replace('-', "_").parse()?),
            Self::Python | Self::Js => ("", name.parse()?),
        };
        let path = format!("{folder}{}", stem.component_file());
        Ok((stem, path))
    }

    fn templates(self) -> &'static str {
        match self {
            Self::Rust => "rust/",
            Self::Python => "python/",
            Self::Js => "js/",
        }
    }
}

#[derive(Serialize)]
pub struct Project {
    folder: String,
    /// The command that builds it, in its folder.
    build: &'static str,
    /// What that command leaves.
    component: String,
    /// The tool to try first.
    tool: String,
    #[serde(skip)]
    stem: Stem,
    #[serde(skip)]
    templates: &'static str,
    /// What the printed commands need to reach the tools folder.
    #[serde(skip)]
    dir_option: String,
}

impl Project {
    pub fn new(name: &str, language: Language, dir: Option<&Path>) -> Result<Self> {
        ensure!(
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
                && name.len() <= MAX_NAME_LENGTH,
            "{name:?} cannot name a project: use at most {MAX_NAME_LENGTH} letters, digits, `_` \
             and `-`, starting with a letter, such as `weather`"
        );
        let (stem, component) = language.component(name)?;
        let dir_option = match dir {
            Some(dir) => format!(" --dir {}", shlex::try_quote(&dir.to_string_lossy())?),
            None => String::new(),
        };
        Ok(Self {
            folder: name.into(),
            build: language.build_command(),
            component,
            tool: tool_name(stem.as_str(), "greet"),
            stem,
            templates: language.templates(),
            dir_option,
        })
    }

    /// Makes the folder and fills it, or leaves nothing behind.
    pub fn write(&self) -> Result<()> {
        let here = Dir::open_ambient_dir(".", ambient_authority())?;
        let folder = &self.folder;
        match here.create_dir(folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                bail!("./{folder} already exists: choose another name, or move it away")
            }
            made => made.with_context(|| format!("cannot make ./{folder}"))?,
        }
        self.fill(&here.open_dir(folder)?).or_else(|error| {
            here.remove_dir_all(folder)?;
            Err(error).with_context(|| format!("cannot write to ./{folder}"))
        })
    }

    fn fill(&self, project: &Dir) -> std::io::Result<()> {
        for (template, text) in TEMPLATES {
            let Some(template) = template.strip_prefix(self.templates) else { continue };
            // The suffix hides a file from git and Cargo while it is a template.
            let path = match template.trim_end_matches(".tmpl") {
                "gitignore" => ".gitignore".into(),
                path => path.replace("NAME", self.stem.as_str()),
            };
            if let Some(parent) = Path::new(&path).parent() {
                project.create_dir_all(parent)?;
            }
            let vendored = template.starts_with("vendor/");
            project.write(&path, if vendored { (*text).into() } else { self.filled_in(text) })?;
        }
        Ok(())
    }

    fn filled_in(&self, text: &str) -> String {
        text.replace("{{name}}", self.stem.as_str())
            .replace("{{folder}}", &self.folder)
            .replace("{{greet}}", &self.tool)
            .replace("{{whoami}}", &tool_name(self.stem.as_str(), "whoami"))
    }
}

impl fmt::Display for Project {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { folder, build, component, tool, .. } = self;
        let dir = inert(&self.dir_option);
        // They stay in this folder: from inside the project, `tools` would be another one.
        writeln!(f, "Wrote ./{folder}. To add it to your tools and see its first trace:\n")?;
        writeln!(f, "  (cd {folder} && {build})\n  belljar add {folder}/{component}{dir}")?;
        writeln!(f, r#"  belljar call {tool} '{{"name": "Ada"}}' --trace{dir}"#)?;
        writeln!(f, "\nTo rebuild it on each save, and try it on a web page:\n")?;
        writeln!(f, "  belljar dev {folder}{dir}")
    }
}
