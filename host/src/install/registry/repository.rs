//! The requests to one repository of a registry, and what its refusals mean. They are made here
//! because `oci_client`'s own would read a reply of any size.

use anyhow::{Context, Result, anyhow, bail, ensure};
use aws_lc_rs::digest::{SHA256, SHA512, digest};
use docker_credential::DockerCredential;
use http::header::{ACCEPT, WWW_AUTHENTICATE};
use http_auth::ChallengeParser;
use oci_client::Reference;
use oci_client::manifest::{self, OciDescriptor, OciImageIndex, OciManifest};
use reqwest::{RequestBuilder, Response};
use serde::Deserialize;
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
    http: reqwest::Client,
    pub reference: Reference,
    /// The registry's API, up to `/v2/`.
    root: String,
    /// With its user.
    password: Option<(String, String)>,
    token: Option<String>,
}

/// Token services use either name, and some use both.
#[derive(Deserialize)]
struct Granted {
    token: Option<String>,
    access_token: Option<String>,
}

impl Repository {
    pub async fn of(reference: &Reference) -> Result<Self> {
        let registry = reference.resolve_registry();
        let local = Url::parse(&format!("http://{registry}")).is_ok_and(|it| is_loopback(&it));
        let server = if reference.registry() == "docker.io" { DOCKER_HUB } else { registry };
        // A credential helper fails for every registry that it has not heard of.
        let password = match docker_credential::get_credential(server) {
            Ok(DockerCredential::UsernamePassword(user, secret)) => Some((user, secret)),
            Ok(DockerCredential::IdentityToken(_)) | Err(_) => None,
        };
        let root = format!("{}://{registry}/v2/", if local { "http" } else { "https" });
        let http = download::client().https_only(!local).build()?;
        let mut this = Self { http, reference: reference.clone(), root, password, token: None };
        this.token = this.log_in().await?;
        Ok(this)
    }

    /// A token to pull with, if the registry wants one.
    async fn log_in(&self) -> Result<Option<String>> {
        let greeting = self.http.get(&self.root).timeout(PATIENCE).send().await;
        let greeting = greeting.context(download::UNREACHABLE)?;
        let challenges = greeting.headers().get_all(WWW_AUTHENTICATE).iter();
        let bearer = challenges
            .filter_map(|header| header.to_str().ok())
            .flat_map(|header| ChallengeParser::new(header).map_while(Result::ok))
            .find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"));
        let parameter = |name: &str| {
            let found = bearer.as_ref()?.params.iter().find(|it| it.0.eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.to_unescaped())
        };
        let Some(realm) = parameter("realm") else { return Ok(None) };
        let mut query = vec![("scope", format!("repository:{}:pull", self.reference.repository()))];
        query.extend(parameter("service").map(|service| ("service", service)));
        let reply = self.send(self.http.get(realm).query(&query).timeout(PATIENCE)).await?;
        let body = read(reply.ok_or_else(|| self.refusal())?, download::SMALL).await;
        let granted = serde_json::from_slice::<Granted>(&body.context("cannot read its token")?);
        let token = granted.ok().and_then(|it| it.token.or(it.access_token));
        token.context("its token service gave no token; try again later").map(Some)
    }

    /// A manifest and its digest.
    pub async fn manifest(&self, place: &Reference) -> Result<Option<(OciManifest, String)>> {
        let name = place.digest().or(place.tag()).unwrap_or("latest");
        let Some(body) = self.document("manifests", name).await? else { return Ok(None) };
        let found = digest_like(name, &body);
        ensure!(
            place.digest().is_none_or(|asked| asked == found),
            "its manifest has another digest"
        );
        Ok(Some((serde_json::from_slice(&body).context("its manifest is not valid")?, found)))
    }

    /// What is attached to a manifest. A registry without that API keeps the list under a tag.
    pub async fn referrers(&self, digest: &str) -> Result<Option<OciImageIndex>> {
        let body = match self.document("referrers", digest).await? {
            None => self.document("manifests", &digest.replace(':', "-")).await?,
            listed => listed,
        };
        let index = body.map(|body| serde_json::from_slice::<OciImageIndex>(&body));
        index.transpose().context("its list of referrers is not valid")
    }

    pub async fn blob(&self, layer: &OciDescriptor, limit: u64) -> Result<Vec<u8>> {
        let size = u64::try_from(layer.size).context("the registry gave a negative size")?;
        download::check_size(size, limit)?;
        // By digest alone: a descriptor may name other URLs, which the user did not ask for.
        let reply = self.send(self.request("blobs", &layer.digest)).await?;
        let reply =
            reply.context("the registry has lost a layer; ask its publisher to push again")?;
        let body = download::collect(reply.bytes_stream(), Some(size), limit).await?;
        ensure!(
            digest_like(&layer.digest, &body) == layer.digest,
            "a layer does not match its digest; try again, or ask its publisher to push again"
        );
        Ok(body)
    }

    async fn document(&self, kind: &str, name: &str) -> Result<Option<Vec<u8>>> {
        let request = self.request(kind, name).header(ACCEPT, MANIFEST_TYPES.join(", "));
        let Some(reply) = self.send(request.timeout(PATIENCE)).await? else { return Ok(None) };
        let body = read(reply, MAX_MANIFEST_BYTES).await;
        body.with_context(|| format!("cannot read the registry's {kind}")).map(Some)
    }

    fn request(&self, kind: &str, name: &str) -> RequestBuilder {
        self.http.get(format!("{}{}/{kind}/{name}", self.root, self.reference.repository()))
    }

    /// The registry's answer, or `None` for "not found".
    async fn send(&self, request: RequestBuilder) -> Result<Option<Response>> {
        let request = match (&self.token, &self.password) {
            (Some(token), _) => request.bearer_auth(token),
            (None, Some((user, secret))) => request.basic_auth(user, Some(secret)),
            (None, None) => request,
        };
        // A layer's address, once redirected, has a signature in its query.
        let reply = request.send().await.map_err(reqwest::Error::without_url);
        let reply = reply.context(download::UNREACHABLE)?;
        match reply.status().as_u16() {
            200 => Ok(Some(reply)),
            404 => Ok(None),
            401 | 403 => Err(self.refusal()),
            _ => bail!("the registry answered {}; try again later", reply.status()),
        }
    }

    fn refusal(&self) -> anyhow::Error {
        let cause = match self.password {
            None => "wants a password, and Docker's configuration gave none",
            Some(_) => "refused the password in Docker's configuration",
        };
        // Public registries answer alike for a private repository and for one that is not there.
        anyhow!(
            "the repository may not exist, so check its name. If it is private, the registry \
             {cause}; run `docker login {}`",
            self.reference.registry()
        )
    }
}

async fn read(reply: Response, limit: u64) -> Result<Vec<u8>> {
    let size = reply.content_length();
    download::collect(reply.bytes_stream(), size, limit).await
}

/// The digest of `bytes`, by the algorithm that `name` begins with, or else by SHA-256.
fn digest_like(name: &str, bytes: &[u8]) -> String {
    let (kind, algorithm) =
        if name.starts_with("sha512:") { ("sha512", &SHA512) } else { ("sha256", &SHA256) };
    format!("{kind}:{}", hex::encode(digest(algorithm, bytes)))
}
