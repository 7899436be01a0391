//! A project that `belljar new` wrote: how it is built, and what that leaves.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use regex::Regex;

use crate::config::read_text;
use crate::install::Stem;
use crate::scaffold::Language;

/// In this order, since a project in any language may have a Makefile.
const BUILD_FILES: [(&str, Language); 3] = [
    ("Cargo.toml", Language::Rust),
    ("package.json", Language::Js),
    ("Makefile", Language::Python),
];

pub struct Project {
    pub folder: PathBuf,
    language: Language,
    build_file: PathBuf,
}

pub(super) struct Product {
    pub stem: Stem,
    pub component: PathBuf,
    pub manifest: PathBuf,
}

impl Project {
    pub fn open(folder: &Path) -> Result<Self> {
        let mut files = BUILD_FILES.iter().map(|&(name, language)| (folder.join(name), language));
        let (build_file, language) = files.find(|(file, _)| file.is_file()).with_context(|| {
            format!(
                "there is no Cargo.toml, package.json or Makefile in `{}`; name a project's \
                 folder, or write one with `belljar new`",
                folder.display()
            )
        })?;
        Ok(Self { folder: folder.into(), language, build_file })
    }

    pub(super) fn command(&self) -> &'static str {
        self.language.build_command()
    }

    /// Read anew each time, since a save may rename it.
    pub(super) fn product(&self) -> Result<Product> {
        let text = read_text(&self.build_file)?;
        let name = self.name_in(text.trim_start_matches('\u{feff}')).with_context(|| {
            format!("cannot tell from {} which .wasm file it builds", self.build_file.display())
        })?;
        let (stem, component) = self.language.component(&name)?;
        let manifest = self.folder.join(stem.manifest_file());
        Ok(Product { stem, component: self.folder.join(component), manifest })
    }

    fn name_in(&self, build_file: &str) -> Result<String> {
        match self.language {
            Language::Rust => {
                let cargo: toml::Table = build_file.parse()?;
                let name = |table| cargo.get(table)?.get("name")?.as_str();
                Ok(name("lib").or(name("package")).context("it has no package name")?.into())
            }
            Language::Js => {
                let package: serde_json::Value = serde_json::from_str(build_file)?;
                let name = package["name"].as_str().and_then(|name| name.rsplit('/').next());
                Ok(name.context("it has no name")?.into())
            }
            Language::Python => {
                let rule = Regex::new(r"(?m)^([\w.-]+)\.wasm *:")?.captures(build_file);
                Ok(rule.context("it has no rule for NAME.wasm")?[1].into())
            }
        }
    }

    /// Whether nothing was saved but the manifest, which needs no build.
    pub(super) fn is_only_grants(&self, saved: &BTreeSet<PathBuf>) -> bool {
        self.product().is_ok_and(|it| saved.iter().all(|path| *path == it.manifest))
    }

    /// Makes the last build look old. `make` goes by times alone, so it would miss a deleted file,
    /// or one that was saved while that build ran.
    pub(super) fn outdate(&self) {
        // To `make`, time 0 can mean that there is no file.
        let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1);
        if let Ok(product) = self.product() {
            File::open(product.component).and_then(|file| file.set_modified(long_ago)).ok();
        }
    }
}
