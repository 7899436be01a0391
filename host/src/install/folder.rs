//! Changing a tools folder, so that a running host never reads half a file.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use cap_std::ambient_authority;
use cap_std::fs::Dir;
use cap_tempfile::TempFile;

use super::component::ComponentFile;
use super::location::Location;
use super::stem::Stem;
use super::{download, pin};
use crate::catalog::Pin;
use crate::config::read_text;
use crate::sandbox::MAX_COMPONENT_BYTES;

/// A tools folder, which need not exist until something is installed.
pub struct ToolsFolder(PathBuf);

impl ToolsFolder {
    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Where the component is, if it is there.
    pub fn component_path(&self, stem: &Stem) -> Option<PathBuf> {
        self.existing(&stem.component_file())
    }

    /// Where the manifest is, if it is there.
    pub fn manifest_path(&self, stem: &Stem) -> Option<PathBuf> {
        self.existing(&stem.manifest_file())
    }

    pub fn manifest_text(&self, stem: &Stem) -> Result<Option<String>> {
        self.manifest_path(stem).map(|path| read_text(&path)).transpose()
    }

    /// The path of a file of this folder, for a report.
    pub fn shown(&self, name: &str) -> String {
        self.0.join(name).display().to_string()
    }

    fn existing(&self, name: &str) -> Option<PathBuf> {
        Some(self.0.join(name)).filter(|path| path.symlink_metadata().is_ok())
    }

    /// The installed bytes, if there are any that can be read.
    pub fn component(&self, stem: &Stem) -> Option<ComponentFile> {
        self.read(&stem.component_file())
    }

    pub fn read(&self, name: &str) -> Option<ComponentFile> {
        download::file(&self.existing(name)?, MAX_COMPONENT_BYTES).ok().map(ComponentFile::new)
    }

    /// The names of the stem's files that are there, but for its manifest.
    pub fn files(&self, stem: &Stem) -> Vec<String> {
        stem.files().into_iter().filter(|name| self.existing(name).is_some()).collect()
    }

    pub fn pin(&self, stem: &Stem) -> Result<Option<Pin>> {
        self.manifest_path(stem).map(|path| Pin::read(&path)).transpose()
    }

    /// Whether there is a manifest that holds more than `add` wrote.
    pub fn has_edited_manifest(&self, stem: &Stem) -> bool {
        let path = self.manifest_path(stem);
        path.is_some_and(|path| read_text(&path).map_or(true, |text| pin::is_edited(&text)))
    }

    /// The stems that have a manifest, in order.
    pub fn manifests(&self) -> Result<Vec<Stem>> {
        let mut stems = Vec::new();
        for entry in self.open()?.entries()? {
            let name = entry?.file_name();
            let stem = name.to_str().and_then(|name| name.strip_suffix(".toml"));
            stems.extend(stem.and_then(|stem| stem.parse::<Stem>().ok()));
        }
        stems.sort();
        Ok(stems)
    }

    /// Writes the component and pins it.
    pub fn install(&self, stem: &Stem, component: &ComponentFile, source: &Location) -> Result<()> {
        let name = stem.component_file();
        let source = self.source_to_record(stem, &name, "", source)?;
        self.install_file(stem, &name, component, source.as_deref(), |_| Ok(()))
    }

    /// Writes `file` as `name`, and pins it. Until both files are in place, the pin refuses the old
    /// bytes, so the grants never meet a file that they were not meant for.
    pub fn install_file(
        &self,
        stem: &Stem,
        name: &str,
        file: &ComponentFile,
        source: Option<&str>,
        edit: impl FnOnce(&mut toml_edit::DocumentMut) -> Result<()>,
    ) -> Result<()> {
        self.make()?;
        let dir = self.open()?;
        let turn = std::fs::File::open(&self.0)?;
        turn.lock().context("cannot lock the folder against another `belljar add`")?;

        let manifest_file = stem.manifest_file();
        let before = self.manifest_text(stem)?;
        let has_component = name == stem.component_file() || self.component_path(stem).is_some();
        let after = pin::pinned(before.as_deref(), source, &file.digest, |manifest| {
            edit(manifest)?;
            let others = ["openapi", "mcp"].iter().filter(|key| manifest.contains_key(key)).count();
            ensure!(
                usize::from(has_component) + others < 2,
                "{stem} is another kind of source; pass --name, or `belljar remove` it first"
            );
            Ok(())
        })?;
        let staged = stage(&dir, name, &file.bytes)?;
        stage(&dir, &manifest_file, after.as_bytes())?.replace(&manifest_file)?;
        staged.replace(name).or_else(|error| {
            match before {
                Some(text) => {
                    stage(&dir, &manifest_file, text.as_bytes())?.replace(&manifest_file)?
                }
                None => dir.remove_file(&manifest_file)?,
            }
            Err(error).with_context(|| format!("cannot write {name}"))
        })
    }

    /// Nothing if the manifest's own `source` should stay: it names the same place, perhaps through
    /// a variable that keeps a token out of it, or the file `name` is being pinned where it lies.
    pub fn source_to_record(
        &self,
        stem: &Stem,
        name: &str,
        scheme: &str,
        source: &Location,
    ) -> Result<Option<String>> {
        self.make()?;
        let recorded = format!("{scheme}{}", source.recorded_in(&self.0)?);
        let named = self.pin(stem)?.and_then(|pin| pin.source).is_some_and(|it| it == recorded);
        let in_place = source.leads_to(&self.0.join(name));
        Ok((!named && !in_place).then_some(recorded))
    }

    /// Replaces the manifest, in one step, by what `edit` makes of its text, if anything.
    pub fn edit_manifest(
        &self,
        stem: &Stem,
        edit: impl FnOnce(&str) -> Result<Option<String>>,
    ) -> Result<()> {
        let (dir, turn) = (self.open()?, std::fs::File::open(&self.0)?);
        turn.lock().context("cannot lock the folder against another edit")?;
        let before = self.manifest_text(stem)?;
        if let Some(after) = edit(&before.unwrap_or_default())? {
            let name = stem.manifest_file();
            stage(&dir, &name, after.as_bytes())?.replace(&name)?;
        }
        Ok(())
    }

    /// Writes a file that its manifest already pins.
    pub fn restore(&self, name: &str, file: &ComponentFile) -> Result<()> {
        Ok(stage(&self.open()?, name, &file.bytes)?.replace(name)?)
    }

    pub(super) fn make(&self) -> Result<()> {
        std::fs::create_dir_all(&self.0)
            .with_context(|| format!("cannot make the folder {}", self.0.display()))
    }

    pub fn delete(&self, name: &str) -> Result<()> {
        let deleted = self.open()?.remove_file(name);
        deleted.with_context(|| format!("cannot delete {}", self.0.join(name).display()))
    }

    fn open(&self) -> Result<Dir> {
        Dir::open_ambient_dir(&self.0, ambient_authority())
            .with_context(|| format!("cannot open the tools folder {}", self.0.display()))
    }
}

/// A finished file, ready to take the place of `name`, with its permissions.
fn stage<'d>(dir: &'d Dir, name: &str, bytes: &[u8]) -> Result<TempFile<'d>> {
    let written = || {
        let mut file = TempFile::new(dir)?;
        match dir.symlink_metadata(name) {
            Ok(old) => {
                ensure!(old.is_file(), "a link or folder has that name; move it away first");
                file.as_file().set_permissions(old.permissions())?;
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error.into()),
        }
        file.write_all(bytes)?;
        // Sets `mtime` apart from `ctime`, which tells a running host that the file is finished.
        file.as_file().try_clone()?.into_std().set_modified(SystemTime::now())?;
        file.as_file().sync_all()?;
        Ok(file)
    };
    written().with_context(|| format!("cannot write {name}"))
}
