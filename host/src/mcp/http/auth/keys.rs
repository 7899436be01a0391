//! The issuer's signing keys: cached, refreshed, and kept while its key server is down.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use belljar_telemetry::terminal::notice;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header};
use serde::Deserialize;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

const FETCH_TIMEOUT: Duration = Duration::from_secs(3);
/// However many made-up key ids arrive, the key server sees one request in this time.
const FETCH_GAP: Duration = Duration::from_secs(1);
const MAX_DOCUMENT_BYTES: usize = 1 << 20;

pub struct Key {
    published: Jwk,
    pub decoding: DecodingKey,
}

impl Key {
    /// Keeps public signing keys only: a published HMAC secret would let anyone sign.
    fn parse(published: serde_json::Value) -> Option<Self> {
        let published: Jwk = serde_json::from_value(published).ok()?;
        let decoding = DecodingKey::from_jwk(&published).ok()?;
        let signs = published
            .common
            .public_key_use
            .as_ref()
            .is_none_or(|usage| *usage == PublicKeyUse::Signature);
        (signs && decoding.family() != AlgorithmFamily::Hmac)
            .then_some(Self { published, decoding })
    }

    /// Whether a token with this header could have been signed by this key.
    pub fn fits(&self, header: &Header) -> bool {
        let published = &self.published.common;
        (header.kid.is_none() || header.kid == published.key_id)
            && self.decoding.family().algorithms().contains(&header.alg)
            && published.key_algorithm.is_none_or(|algorithm| algorithm == header.alg.into())
    }
}

/// Stays the same allocation until the issuer changes its keys.
pub type KeySet = Arc<[Key]>;

#[derive(Default)]
struct Fetched {
    keys: KeySet,
    /// When the latest finished attempt began.
    attempted: Option<Instant>,
}

/// A handle on the task that fetches keys, which ends with the last handle.
#[derive(Clone)]
pub struct Keys {
    fetched: watch::Receiver<Fetched>,
    wanted: Arc<Notify>,
}

impl Keys {
    /// Starts from what `previous` had, which must be of the same URL.
    pub fn follow(url: String, refresh: Duration, previous: Option<&Keys>) -> Self {
        let keys = previous.map(Keys::current).unwrap_or_default();
        let (publish, fetched) = watch::channel(Fetched { keys, attempted: None });
        let wanted = Arc::new(Notify::new());
        let handle = Self { fetched, wanted: wanted.clone() };
        tokio::spawn(async move {
            tokio::select! {
                () = publish.closed() => {}
                () = keep_fresh(&url, refresh, &wanted, &publish) => {}
            }
        });
        handle
    }

    pub fn current(&self) -> KeySet {
        self.fetched.borrow().keys.clone()
    }

    /// The keys after an attempt to fetch them that began no earlier than this call.
    pub async fn refetched(&self) -> KeySet {
        let asked = Some(Instant::now());
        self.wanted.notify_one();
        self.fetched.clone().wait_for(|fetched| fetched.attempted >= asked).await.ok();
        self.current()
    }
}

async fn keep_fresh(
    url: &str,
    refresh: Duration,
    wanted: &Notify,
    publish: &watch::Sender<Fetched>,
) {
    // A redirect could lead from https to http.
    let client = reqwest::Client::builder()
        .timeout(FETCH_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none())
        .build();
    let mut failing = false;
    loop {
        let attempted = Some(Instant::now());
        let outcome = match &client {
            Ok(client) => fetch(client, url).await,
            Err(error) => Err(anyhow::anyhow!(
                "no HTTPS client can be made; install CA certificates: {error}"
            )),
        };
        match (&outcome, failing) {
            (Err(error), false) => notice(format!(
                "Cannot fetch `oauth.jwks_url`: {error:#}\nKnown keys still serve; tokens with other keys are refused."
            )),
            (Ok(_), true) => notice("`oauth.jwks_url` answers again."),
            _ => {}
        }
        failing = outcome.is_err();
        publish.send_modify(|fetched| {
            fetched.attempted = attempted;
            if let Ok(keys) = outcome
                && !keys
                    .iter()
                    .map(|key| &key.published)
                    .eq(fetched.keys.iter().map(|key| &key.published))
            {
                fetched.keys = keys;
            }
        });
        sleep(FETCH_GAP).await;
        timeout(refresh.saturating_sub(FETCH_GAP), wanted.notified()).await.ok();
    }
}

/// Errors leave out the URL, which may hold a secret.
async fn fetch(client: &reqwest::Client, url: &str) -> anyhow::Result<KeySet> {
    /// A key of an unknown kind is skipped, and does not spoil the others.
    #[derive(Deserialize)]
    struct Document {
        keys: Vec<serde_json::Value>,
    }
    let mut response = client.get(url).send().await.map_err(reqwest::Error::without_url)?;
    ensure!(response.status().is_success(), "it answered {}", response.status());
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        body.extend_from_slice(&chunk);
        ensure!(
            body.len() <= MAX_DOCUMENT_BYTES,
            "its answer is larger than {MAX_DOCUMENT_BYTES} bytes"
        );
    }
    let document: Document =
        serde_json::from_slice(&body).context("its answer is not a JSON Web Key Set")?;
    Ok(document.keys.into_iter().filter_map(Key::parse).collect())
}
