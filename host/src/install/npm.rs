//! An npm server's files in a tools folder: building, trying and writing them.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use belljar_npm::{Label, Lock, Packed, Spec, Workshop};
use belljar_telemetry::folders;
use serde::Deserialize;
use toml_edit::{Array, DocumentMut};

use super::{ComponentFile, Stem, ToolsFolder};
use crate::catalog::{self, Inspection, Manifest, Pin};
use crate::config::{self, Stamp};
use crate::sandbox::LimitSettings;
use crate::settings;
use crate::source::npm::{NotReady, read_lock};
use crate::source::{Description, Loader};

/// One stem of a folder, as the place of an npm server.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub folder: &'a ToolsFolder,
    pub stem: &'a Stem,
}

/// What came of starting a server.
pub struct StartedServer {
    /// Empty if it is `wanting`.
    pub found: Inspection,
    pub wanting: Option<NotReady>,
    /// Why it was started without its manifest's grants.
    pub manifest_error: Option<String>,
}

/// Inside the compile cache, which is private and which no mount may reach.
pub fn workshop() -> Result<Workshop> {
    let cache =
        folders::cache("compiled").context("building needs a cache; set BELLJAR_CACHE_DIR")?;
    Ok(Workshop::at(cache.join("npm")))
}

pub fn label(file: &ComponentFile) -> Option<Label> {
    Packed::read(&file.bytes).ok().map(|packed| packed.label)
}

impl Place<'_> {
    pub fn lock(self) -> Result<Option<Lock>> {
        read_lock(&self.folder.path().join(self.stem.component_file()))
    }

    /// The lock, if it is for the manifest's `source`.
    pub fn lock_for(self, source: &Spec) -> Result<Lock> {
        let remedy = format!("pin it with `belljar add {source} --name {}`", self.stem);
        let lock = self.lock()?;
        let lock =
            lock.with_context(|| format!("{} is missing; {remedy}", self.stem.lock_file()))?;
        let locked = lock.spec();
        ensure!(source.allows(&locked), "its lock is for {locked}; {remedy}");
        Ok(lock)
    }

    /// The installed component, if this release built it from `lock`.
    pub fn built_from(self, lock: &Lock) -> Option<ComponentFile> {
        let is_current =
            |it: Label| it.lock == lock.fingerprint() && it.workshop == Workshop::fingerprint();
        self.folder.component(self.stem).filter(|file| label(file).is_some_and(is_current))
    }

    /// Starts `file` away from the folder, as a host would if it were installed with these `args`.
    /// That warms the cache.
    pub async fn try_out(self, file: &ComponentFile, args: &[String]) -> Result<StartedServer> {
        let (_staging, path) = file.temporary_copy(self.stem)?;
        let component = Stamp::of(&path).map(|stamp| (path, stamp));

        let loader = Loader::new()?;
        let (manifest, manifest_error) = self.manifest(args, &loader)?;
        let spec = manifest.spec(component.as_ref(), &host_limits(self.folder.path()));
        let loaded = loader.load(spec.context("it has gone")?).await;
        let (found, wanting) = match loaded {
            Ok(source) => {
                let pin = self.folder.pin(self.stem)?.unwrap_or_default();
                (catalog::inspect_description(source.describe(), self.stem.as_str(), &pin)?, None)
            }
            Err(error) => {
                let nothing = Description { digest: file.digest.clone(), ..Description::default() };
                let found = catalog::inspect_description(&nothing, "", &Pin::default())?;
                (found, Some(error.downcast()?))
            }
        };
        let found = Inspection { size: file.bytes.len() as u64, ..found };
        Ok(StartedServer { found, wanting, manifest_error })
    }

    /// A server can be installed where its secrets and its mounts are not at hand, or are refused.
    fn manifest(self, args: &[String], loader: &Loader) -> Result<(Manifest, Option<String>)> {
        let path = self.folder.path().join(self.stem.manifest_file());
        let mut document: DocumentMut =
            self.folder.manifest_text(self.stem)?.unwrap_or_default().parse()?;
        set_args(&mut document, args);
        let load = |it: &DocumentMut| config::load_text::<Manifest>(&path, &it.to_string()).value;
        let checked = load(&document).and_then(|manifest| {
            catalog::check_mounts(self.folder.path(), &manifest.mount, loader).map(|()| manifest)
        });
        let (manifest, error) = match checked {
            Ok(manifest) => (manifest, None),
            Err(error) => {
                document.retain(|key, _| matches!(key, "args" | "limits"));
                (load(&document).unwrap_or_default(), Some(format!("{error:#}")))
            }
        };
        Ok((Manifest { sha256: None, ..manifest }, error))
    }

    /// The lock goes first: until the component follows, a host refuses to load the old one.
    pub fn install(self, file: &ComponentFile, lock: &Lock, args: &[String]) -> Result<()> {
        let Self { folder, stem } = self;
        let (name, source) = (stem.lock_file(), lock.spec().to_string());
        let before = folder.read(&name);
        folder.make()?;
        folder.restore(&name, &ComponentFile::new(lock.to_text().into()))?;
        let installed =
            folder.install_file(stem, &stem.component_file(), file, Some(&source), |manifest| {
                set_args(manifest, args);
                Ok(())
            });
        installed.or_else(|error| {
            before.map_or_else(|| folder.delete(&name), |old| folder.restore(&name, &old))?;
            Err(error)
        })
    }
}

/// With none, the manifest keeps its own.
fn set_args(manifest: &mut DocumentMut, args: &[String]) {
    if !args.is_empty() {
        manifest["args"] = toml_edit::value(Array::from_iter(args));
    }
}

/// Reads no other setting, since those may need secrets. A host reports a broken file.
fn host_limits(folder: &Path) -> LimitSettings {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Keys {
        limits: LimitSettings,
    }

    let path = settings::path_in(folder);
    config::load::<Keys>(&path).value.unwrap_or_default().limits
}
