//! Pulling a component, and its signatures, from an OCI registry.

mod repository;

use anyhow::{Context, Result, bail, ensure};
use oci_client::Reference;
use oci_client::manifest::{self, ImageIndexEntry, OciDescriptor, OciImageManifest, OciManifest};

use self::repository::Repository;
use super::cosign::PublicKey;
use super::download;
use crate::sandbox::MAX_COMPONENT_BYTES;

/// The CNCF layout's layer type, the one that came before it, and wasmCloud's older one.
const WASM_LAYERS: [&str; 3] = [
    "application/wasm",
    manifest::WASM_LAYER_MEDIA_TYPE,
    "application/vnd.module.wasm.content.layer.v1+wasm",
];
const IMAGE_CONFIGS: [&str; 2] =
    [manifest::IMAGE_CONFIG_MEDIA_TYPE, manifest::IMAGE_DOCKER_CONFIG_MEDIA_TYPE];
const NOT_A_COMPONENT: &str = "it is a container image or another artifact, not a component; \
    publish the .wasm file as one `application/wasm` layer, as `wkg oci push` does";
const BUNDLE_LAYER: &str = "application/vnd.dev.sigstore.bundle";
const SIGNATURE_ANNOTATION: &str = "dev.cosignproject.cosign/signature";
const MAX_SIGNATURES: usize = 100;

/// One OCI manifest that holds a component.
pub struct Artifact {
    repository: Repository,
    digest: String,
    layer: OciDescriptor,
}

impl Artifact {
    pub async fn find(reference: &Reference) -> Result<Self> {
        const MISSING: &str =
            "the registry has no such repository, tag or digest; check the address";
        let repository = Repository::of(reference).await?;
        // The digest stays the index's: that is what the tag names, and what cosign signs.
        let (mut found, digest) = repository.manifest(reference).await?.context(MISSING)?;
        if let OciManifest::ImageIndex(index) = found {
            let entry = wasm_entry(index.manifests).context(NOT_A_COMPONENT)?;
            let place = reference.clone_with_digest(entry.digest);
            found = repository.manifest(&place).await?.context(MISSING)?.0;
        }
        let OciManifest::Image(image) = found else { bail!(NOT_A_COMPONENT) };
        Ok(Self { repository, digest, layer: wasm_layer(image).context(NOT_A_COMPONENT)? })
    }

    /// The address with its digest, which still means these bytes after the tag has moved.
    pub fn reference(&self) -> Reference {
        let asked = &self.repository.reference;
        let (registry, name) = (asked.registry().into(), asked.repository().into());
        match asked.tag() {
            Some(tag) => {
                Reference::with_tag_and_digest(registry, name, tag.into(), self.digest.clone())
            }
            None => Reference::with_digest(registry, name, self.digest.clone()),
        }
    }

    pub async fn pull(&self) -> Result<Vec<u8>> {
        let bytes = self.repository.blob(&self.layer, MAX_COMPONENT_BYTES).await?;
        ensure!(bytes.starts_with(b"\0asm"), NOT_A_COMPONENT);
        Ok(bytes)
    }

    pub async fn verify(&self, key: &PublicKey) -> Result<()> {
        let signatures = self.signatures().await?;
        if signatures.is_empty() {
            bail!("it has no cosign signature; ask its publisher to run `cosign sign --key`");
        }
        for layer in signatures.iter().take(MAX_SIGNATURES) {
            let signed = self.repository.blob(layer, download::SMALL).await?;
            let valid = match detached_signature(layer) {
                Some(signature) => key.signed_payload(&self.digest, &signed, signature),
                None => key.signed_statement(&self.digest, &signed),
            };
            if valid {
                return Ok(());
            }
        }
        bail!("it has no valid signature by this key; check that the key is its publisher's")
    }

    /// cosign 3 attaches a signature as a referrer; cosign 2 tags it `sha256-….sig`.
    async fn signatures(&self) -> Result<Vec<OciDescriptor>> {
        let subject = self.reference();
        let referrers = self.repository.referrers(&self.digest).await?;
        let mut places = vec![Reference::with_tag(
            subject.registry().into(),
            subject.repository().into(),
            self.digest.replace(':', "-") + ".sig",
        )];
        let referrers = referrers.into_iter().flat_map(|index| index.manifests);
        places
            .extend(referrers.take(MAX_SIGNATURES).map(|it| subject.clone_with_digest(it.digest)));

        let mut found = Vec::new();
        for place in &places {
            if let Some((OciManifest::Image(image), _)) = self.repository.manifest(place).await? {
                found.extend(image.layers);
            }
        }
        found.retain(|it| {
            it.media_type.starts_with(BUNDLE_LAYER) || detached_signature(it).is_some()
        });
        Ok(found)
    }
}

/// The one manifest of an index that is for Wasm, or else that names no platform.
fn wasm_entry(entries: Vec<ImageIndexEntry>) -> Option<ImageIndexEntry> {
    let architecture = |it: &ImageIndexEntry| Some(it.platform.as_ref()?.architecture.to_string());
    let (wasm, others): (Vec<_>, Vec<_>) = entries
        .into_iter()
        .partition(|it| architecture(it).is_some_and(|name| name.starts_with("wasm")));
    if wasm.is_empty() { only(others).filter(|it| it.platform.is_none()) } else { only(wasm) }
}

/// A plain `oras push` calls any file a tar archive, so an artifact's only layer may be it too.
fn wasm_layer(image: OciImageManifest) -> Option<OciDescriptor> {
    let (wasm, others): (Vec<_>, Vec<_>) =
        image.layers.into_iter().partition(|it| WASM_LAYERS.contains(&&*it.media_type));
    let is_image = IMAGE_CONFIGS.contains(&&*image.config.media_type);
    only(if wasm.is_empty() && !is_image { others } else { wasm })
}

fn only<T>(mut all: Vec<T>) -> Option<T> {
    all.pop().filter(|_| all.is_empty())
}

fn detached_signature(layer: &OciDescriptor) -> Option<&String> {
    layer.annotations.as_ref()?.get(SIGNATURE_ANNOTATION)
}
