//! Loading code under the manifest that a recording ran with.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use tempfile::NamedTempFile;

use super::HOSTILE;
use crate::catalog::Manifest;
use crate::config::{Stamp, literal, load_text};
use crate::recording::{Recording, Runs};
use crate::sandbox::{LimitSettings, Sandbox};
use crate::source::{Loader, Source, Spec, sha256};

/// Code that recordings are replayed on.
pub struct Stage {
    file: NamedTempFile,
    digest: String,
    has_mounts: bool,
    loader: Arc<Loader>,
    loaded: Option<(Spec, Arc<dyn Source>)>,
}

impl Stage {
    /// With the recording's folders, read-only.
    pub fn new(code: &[u8]) -> Result<Self> {
        let file = NamedTempFile::with_prefix("belljar-replay")?;
        std::fs::write(&file, code)?;
        Ok(Self {
            file,
            digest: sha256(code),
            has_mounts: true,
            loader: Loader::new()?,
            loaded: None,
        })
    }

    /// For code that nobody has agreed to yet, which gets nothing but the recording.
    pub fn without_mounts(self) -> Self {
        Self { has_mounts: false, ..self }
    }

    pub(super) async fn set(
        &mut self,
        recording: &Recording,
    ) -> Result<(Arc<dyn Source>, Sandbox)> {
        let path = self.file.path();
        let text = toml::Table::try_from(self.manifest(recording))?.to_string();
        let manifest: Manifest = load_text(path, &text).value?;
        let component = (path.to_owned(), Stamp::of(path).context("its temporary copy has gone")?);
        let spec = manifest.spec(Some(&component), &LimitSettings::default());
        let spec = spec.context("there is nothing to run")?;
        let sandbox = Sandbox::for_start_up(spec.grants.clone(), spec.limits);
        let source = match self.loaded.take() {
            Some((earlier, source)) if earlier == spec => source,
            _ => self.loader.clone().load(spec.clone()).await.context("the code does not load")?,
        };
        self.loaded = Some((spec, source.clone()));
        Ok((source, sandbox))
    }

    /// It has no `[[http]]` rule, and no mount that can be written.
    fn manifest(&self, recording: &Recording) -> Value {
        let setup = &recording.setup;
        let env = setup.env.iter().map(|(name, it)| (name.clone(), json!({"value": literal(it)})));
        let mounts =
            setup.mounts.iter().filter(|(host, _)| self.has_mounts && Path::new(host).is_dir());
        let mounts =
            mounts.map(|(host, guest)| json!({"host": literal(host), "guest": literal(guest)}));
        let mut manifest = json!({
            "args": Vec::from_iter(setup.args.iter().map(|it| literal(it))),
            "ask": setup.ask,
            "env": Map::from_iter(env),
            "mount": Vec::from_iter(mounts),
            "limits": {
                "timeout": format!("{}ms", setup.timeout_ms),
                "memory": format!("{}B", setup.memory),
                "output": format!("{}B", setup.output),
            },
        });
        if let Runs::Api { base_url, result_tokens } = &setup.runs {
            manifest["openapi"] = literal(&self.file.path().to_string_lossy()).into();
            manifest["slashes_in"] = json!(["*"]);
            manifest["result_tokens"] = (*result_tokens).into();
            base_url.iter().for_each(|url| manifest["base_url"] = literal(url).into());
        }
        manifest
    }

    pub(super) fn caveats(&self, recording: &Recording) -> Vec<&'static str> {
        let files = match self.has_mounts {
            true => "Files are read as they are now, and none can be written.",
            false => "It was given none of its mounts.",
        };
        let mut caveats = recording.caveats();
        caveats.extend((!recording.setup.mounts.is_empty()).then_some(files));
        caveats.extend((self.digest != recording.digest).then_some(HOSTILE));
        caveats
    }
}
