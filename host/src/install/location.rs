//! Where a component comes from.

use std::fmt;
use std::path::{Component as Step, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use belljar_telemetry::terminal::inert;
use oci_client::Reference;
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use super::component::ComponentFile;
use super::cosign::PublicKey;
use super::download;
use super::registry::Artifact;
use super::stem::Stem;
use crate::config::is_loopback;
use crate::sandbox::MAX_COMPONENT_BYTES;

const BUNDLE_SUFFIX: &str = ".sigstore.json";

#[derive(Clone)]
pub enum Location {
    File(PathBuf),
    Web(Url),
    Registry(Reference),
}

/// Who must have signed a component.
pub struct Signer {
    pub key: PublicKey,
    /// Where a file's or URL's signature is, if not beside it.
    pub signature: Option<Location>,
}

impl Location {
    /// A relative path starts at `base`.
    pub fn parse(text: &str, base: &Path) -> Result<Self> {
        let Some((scheme, rest)) = text.split_once("://") else {
            return Ok(Self::File(base.join(text)));
        };
        if scheme == "oci" {
            let reference = rest
                .parse()
                .context("the source is not oci://REGISTRY/NAME:TAG, with NAME in lower case");
            return Ok(Self::Registry(reference?));
        }
        let url = Url::parse(text).context("the source is not a valid URL")?;
        ensure!(
            url.username().is_empty() && url.password().is_none(),
            "the URL holds credentials, which the manifest would record; download the file \
             yourself, or use a registry"
        );
        match url.scheme() {
            "https" => Ok(Self::Web(url)),
            "http" if is_loopback(&url) => Ok(Self::Web(url)),
            other => bail!("cannot fetch over {other}://; give a path, https:// or oci://"),
        }
    }

    /// The last part of the address.
    pub fn stem(&self) -> Result<Stem> {
        let last = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
        match self {
            Self::File(path) => path.file_name().unwrap_or_default().to_string_lossy().parse(),
            Self::Web(url) => percent_decode_str(&last(url.path())).decode_utf8_lossy().parse(),
            Self::Registry(reference) => last(reference.repository()).parse(),
        }
    }

    /// Whether it is this file, however either is spelled.
    pub fn leads_to(&self, file: &Path) -> bool {
        let Self::File(path) = self else { return false };
        matches!((path.canonicalize(), file.canonicalize()), (Ok(ours), Ok(it)) if ours == it)
    }

    /// The component, and the most exact address that it has.
    pub async fn fetch(&self, signer: Option<&Signer>) -> Result<(ComponentFile, Self)> {
        let Self::Registry(reference) = self else {
            let bytes = self.read(MAX_COMPONENT_BYTES).await?;
            if let Some(signer) = signer {
                self.verify_blob(&bytes, signer).await?;
            }
            return Ok((ComponentFile::new(bytes), self.clone()));
        };
        let artifact = Artifact::find(reference).await?;
        if let Some(signer) = signer {
            ensure!(
                signer.signature.is_none(),
                "a registry holds its own signatures; drop --signature"
            );
            artifact.verify(&signer.key).await?;
        }
        Ok((ComponentFile::new(artifact.pull().await?), Self::Registry(artifact.reference())))
    }

    async fn read(&self, limit: u64) -> Result<Vec<u8>> {
        match self {
            Self::File(path) => download::file(path, limit),
            Self::Web(url) => download::url(url, limit).await,
            Self::Registry(_) => bail!("give a path or an https:// URL"),
        }
    }

    async fn verify_blob(&self, blob: &[u8], signer: &Signer) -> Result<()> {
        let place = signer.signature.clone().unwrap_or_else(|| self.bundle_beside());
        let proof = place.read(download::SMALL).await.with_context(|| {
            format!(
                "cannot read its signature {place} (make one with `cosign sign-blob --bundle`, \
                 or name it with --signature)"
            )
        })?;
        ensure!(
            signer.key.signed_blob(blob, &proof),
            "{place} is not a valid signature of it by this key; check that the key is its publisher's"
        );
        Ok(())
    }

    fn bundle_beside(&self) -> Self {
        let mut place = self.clone();
        match &mut place {
            Self::File(path) => path.as_mut_os_string().push(BUNDLE_SUFFIX),
            Self::Web(url) => url.set_path(&format!("{}{BUNDLE_SUFFIX}", url.path())),
            Self::Registry(_) => {}
        }
        place
    }

    /// The `source` of a manifest in `folder`. A relative path stays relative, so that it holds
    /// in a teammate's checkout.
    pub fn recorded_in(&self, folder: &Path) -> Result<String> {
        let path = match self {
            Self::Web(url) => return Ok(url.to_string()),
            Self::Registry(reference) => return Ok(format!("oci://{reference}")),
            Self::File(path) if path.is_absolute() => path.clone(),
            Self::File(path) => route(&folder.canonicalize()?, &std::path::absolute(path)?),
        };
        Ok(path.to_str().context("the path is not UTF-8, so no manifest can record it")?.into())
    }
}

fn route(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Step::ParentDir);
    up.chain(to.components().skip(shared)).collect()
}

/// Safe for a terminal, and without a URL's query, which may hold a token.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::File(path) => f.write_str(&inert(&path.to_string_lossy())),
            Self::Web(url) => f.write_str(&url[..Position::AfterPath]),
            Self::Registry(reference) => write!(f, "oci://{reference}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Location> {
        Location::parse(text, Path::new(""))
    }

    #[test]
    fn the_stem_is_the_last_part_of_the_address() {
        for text in [
            "build/weather.wasm",
            "https://example.com/v1/we%61ther.wasm?token=1#top",
            "oci://example.com:5000/team/weather:1.2",
        ] {
            assert_eq!(parse(text).unwrap().stem().unwrap().as_str(), "weather");
        }
    }

    #[test]
    fn only_https_and_loopback_are_fetched() {
        for text in
            ["http://example.com/a.wasm", "ftp://example.com/a", "https://u:p@example.com/a"]
        {
            assert!(parse(text).is_err(), "{text}");
        }
        assert!(parse("http://[::1]:8000/a.wasm").is_ok());
    }
}
