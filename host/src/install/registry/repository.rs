//! The requests to one repository of a registry, and what its refusals mean.

use anyhow::{Context, Result, anyhow, bail, ensure};
use aws_lc_rs::digest::{SHA256, SHA512, digest};
use docker_credential::DockerCredential;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::manifest::{self, OciDescriptor, OciImageIndex, OciManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use url::Url;

use crate::config::is_loopback;
use crate::install::download::{self, PATIENCE};

/// The name under which `docker login` files Docker Hub's credentials.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";
/// The size up to which the Distribution specification has clients take a manifest.
const MAX_MANIFEST_BYTES: u64 = 4 << 20;
const MANIFEST_TYPES: [&str; 4] = [
    manifest::OCI_IMAGE_MEDIA_TYPE,
    manifest::OCI_IMAGE_INDEX_MEDIA_TYPE,
    manifest::IMAGE_MANIFEST_MEDIA_TYPE,
    manifest::IMAGE_MANIFEST_LIST_MEDIA_TYPE,
];

pub struct Repository {
    client: Client,
    http: reqwest::Client,
    pub reference: Reference,
    auth: RegistryAuth,
    /// Up to `/manifests/`.
    manifests: String,
    token: Option<String>,
}

impl Repository {
    pub async fn of(reference: &Reference) -> Result<Self> {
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
        let scheme = if local { "http" } else { "https" };
        let manifests = format!("{scheme}://{registry}/v2/{}/manifests/", reference.repository());
        let http = reqwest::Client::builder().user_agent(download::USER_AGENT).timeout(PATIENCE);
        let http = http.https_only(!local).build()?;
        let mut this =
            Self { client, http, reference: reference.clone(), auth, manifests, token: None };
        let login = this.client.auth(reference, &this.auth, RegistryOperation::Pull);
        this.token = this.ask(login).await?.flatten();
        Ok(this)
    }

    /// A manifest and its digest. It is fetched here because the client would read any size.
    pub async fn manifest(&self, place: &Reference) -> Result<Option<(OciManifest, String)>> {
        let name = place.digest().or(place.tag()).unwrap_or("latest");
        let url = Url::parse(&format!("{}{name}", self.manifests))?;
        let request = self.http.get(url).header("accept", MANIFEST_TYPES.join(", "));
        let request = match (&self.token, &self.auth) {
            (Some(token), _) => request.bearer_auth(token),
            (None, RegistryAuth::Basic(user, secret)) => request.basic_auth(user, Some(secret)),
            _ => request,
        };
        let response = request.send().await.context(download::UNREACHABLE)?;
        match response.status().as_u16() {
            200 => {}
            404 => return Ok(None),
            401 | 403 => return Err(self.refusal()),
            _ => bail!("the registry answered {}; try again later", response.status()),
        }
        let size = response.content_length();
        let body = download::collect(response.bytes_stream(), size, MAX_MANIFEST_BYTES).await;
        let body = body.context("cannot read its manifest")?;
        let (kind, algorithm) =
            if name.starts_with("sha512:") { ("sha512", &SHA512) } else { ("sha256", &SHA256) };
        let found = format!("{kind}:{}", hex::encode(digest(algorithm, &body)));
        ensure!(
            place.digest().is_none_or(|asked| asked == found),
            "its manifest has another digest"
        );
        Ok(Some((serde_json::from_slice(&body).context("its manifest is not valid")?, found)))
    }

    pub async fn referrers(&self, subject: &Reference) -> Result<Option<OciImageIndex>> {
        self.ask(self.client.pull_referrers(subject, None)).await
    }

    pub async fn blob(&self, layer: &OciDescriptor, limit: u64) -> Result<Vec<u8>> {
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
        // Public registries answer alike for a private repository and for one that is not there.
        anyhow!(
            "the repository may not exist, so check its name. If it is private, the registry \
             {cause}; run `docker login {}`",
            self.reference.registry()
        )
    }
}
