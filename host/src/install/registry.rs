//! Pulling a component, and its signatures, from an OCI registry.

use anyhow::{Context, Result, anyhow, bail};
use docker_credential::DockerCredential;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::manifest::{self, OciDescriptor, OciManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use url::Url;

use super::cosign::PublicKey;
use super::download::{self, PATIENCE};
use crate::config::is_loopback;
use crate::sandbox::MAX_COMPONENT_BYTES;

/// The CNCF layout's layer type, and the one that came before it.
const WASM_LAYERS: [&str; 2] = ["application/wasm", manifest::WASM_LAYER_MEDIA_TYPE];
const BUNDLE_LAYER: &str = "application/vnd.dev.sigstore.bundle";
const SIGNATURE_ANNOTATION: &str = "dev.cosignproject.cosign/signature";
const MAX_SIGNATURES: usize = 100;
/// The name under which `docker login` files Docker Hub's credentials.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";

/// One OCI manifest that holds a component.
pub struct Artifact {
    repository: Repository,
    digest: String,
    layer: OciDescriptor,
}

impl Artifact {
    pub async fn find(reference: &Reference) -> Result<Self> {
        let repository = Repository::of(reference)?;
        let (layers, digest) = repository
            .layers(reference)
            .await?
            .context("the registry has no such repository, tag or digest; check the address")?;
        let mut components = layers.into_iter().filter(|it| WASM_LAYERS.contains(&&*it.media_type));
        match (components.next(), components.next()) {
            (Some(layer), None) => Ok(Self { repository, digest, layer }),
            _ => bail!(
                "it is a container image or another artifact, not a component; publish the .wasm \
                 file as one `application/wasm` layer, as `wkg oci push` does"
            ),
        }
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
        self.repository.blob(&self.layer, MAX_COMPONENT_BYTES).await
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
        let referrers = self.repository.ask(self.repository.client.pull_referrers(&subject, None));
        let mut places = vec![Reference::with_tag(
            subject.registry().into(),
            subject.repository().into(),
            self.digest.replace(':', "-") + ".sig",
        )];
        let referrers = referrers.await?.into_iter().flat_map(|index| index.manifests);
        places
            .extend(referrers.take(MAX_SIGNATURES).map(|it| subject.clone_with_digest(it.digest)));

        let mut found = Vec::new();
        for place in &places {
            found.extend(self.repository.layers(place).await?.unwrap_or_default().0);
        }
        found.retain(|it| {
            it.media_type.starts_with(BUNDLE_LAYER) || detached_signature(it).is_some()
        });
        Ok(found)
    }
}

fn detached_signature(layer: &OciDescriptor) -> Option<&String> {
    layer.annotations.as_ref()?.get(SIGNATURE_ANNOTATION)
}

struct Repository {
    client: Client,
    reference: Reference,
    auth: RegistryAuth,
}

impl Repository {
    fn of(reference: &Reference) -> Result<Self> {
        let registry = reference.resolve_registry();
        let local = Url::parse(&format!("http://{registry}")).is_ok_and(|it| is_loopback(&it));
        let client = Client::try_from(ClientConfig {
            protocol: if local { ClientProtocol::Http } else { ClientProtocol::Https },
            user_agent: download::USER_AGENT,
            connect_timeout: Some(PATIENCE),
            read_timeout: Some(PATIENCE),
            ..ClientConfig::default()
        })?;
        let server = if reference.registry() == "docker.io" { DOCKER_HUB } else { registry };
        // A credential helper fails for every registry that it has not heard of.
        let auth = match docker_credential::get_credential(server) {
            Ok(DockerCredential::UsernamePassword(user, secret)) => {
                RegistryAuth::Basic(user, secret)
            }
            Ok(DockerCredential::IdentityToken(_)) | Err(_) => RegistryAuth::Anonymous,
        };
        Ok(Self { client, reference: reference.clone(), auth })
    }

    /// A manifest's layers and its digest, which the client has checked. An index has no layers.
    async fn layers(&self, place: &Reference) -> Result<Option<(Vec<OciDescriptor>, String)>> {
        let found = self.ask(self.client.pull_manifest(place, &self.auth)).await?;
        Ok(found.map(|(manifest, digest)| match manifest {
            OciManifest::Image(image) => (image.layers, digest),
            OciManifest::ImageIndex(_) => (Vec::new(), digest),
        }))
    }

    async fn blob(&self, layer: &OciDescriptor, limit: u64) -> Result<Vec<u8>> {
        let size = u64::try_from(layer.size).context("the registry gave a negative size")?;
        download::check_size(size, limit)?;
        // By digest alone: a descriptor may name other URLs, which the user did not ask for.
        let body = self.ask(self.client.pull_blob_stream(&self.reference, &*layer.digest)).await?;
        let body =
            body.context("the registry has lost a layer; ask its publisher to push again")?;
        download::collect(body, Some(size), limit).await
    }

    /// The registry's answer, or `None` for "not found".
    async fn ask<T>(
        &self,
        request: impl Future<Output = Result<T, OciDistributionError>>,
    ) -> Result<Option<T>> {
        use OciDistributionError::*;
        use OciErrorCode::*;

        let answer = tokio::time::timeout(PATIENCE, request).await;
        let error = match answer.context("the registry did not answer in time; try again")? {
            Ok(answer) => return Ok(Some(answer)),
            Err(error) => error,
        };
        let code = match &error {
            RegistryError { envelope, .. } => envelope.errors.first().map(|it| &it.code),
            _ => None,
        };
        match (&error, code) {
            (ServerError { code: 404, .. }, _)
            | (_, Some(ManifestUnknown | NameUnknown | BlobUnknown | NotFound)) => Ok(None),
            (UnauthorizedError { .. } | AuthenticationFailure(_), _)
            | (_, Some(Unauthorized | Denied)) => Err(self.refusal()),
            (RequestError(_), _) => Err(error).context(download::UNREACHABLE),
            _ => Err(error.into()),
        }
    }

    fn refusal(&self) -> anyhow::Error {
        let cause = match self.auth {
            RegistryAuth::Anonymous => "wants a password, and Docker's configuration gave none",
            _ => "refused the password in Docker's configuration",
        };
        anyhow!("the registry {cause}; run `docker login {}`", self.reference.registry())
    }
}
