//! Listing and deciding the writes that other processes hold.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use belljar_telemetry::terminal::notice;
use futures::future::join_all;
use http::{Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::{PATH, Pending, Undecided, local};
use crate::config::{is_loopback, is_trustworthy};

const TIMEOUT: Duration = Duration::from_secs(5);
/// Of an id, and of a start of one that nobody could take for another's.
const ID_DIGITS: usize = 16;
const MIN_DIGITS: usize = 6;

pub struct Hosts {
    client: reqwest::Client,
    /// Each one's address, to which [`PATH`] is added, and token.
    addresses: Vec<(String, String)>,
    are_local: bool,
}

impl Hosts {
    /// This user's hosts on this machine, or only those of one tools folder.
    pub fn of_user(folder: Option<&Path>) -> Result<Self> {
        let real = |it: &Path| {
            it.canonicalize().with_context(|| format!("there is no folder {}", it.display()))
        };
        let (folder, mut found) = (folder.map(real).transpose()?, local::addresses()?);
        found.retain(|host| folder.as_ref().is_none_or(|it| *it == host.folder));
        let client = client().no_proxy().tls_certs_only([]).build()?;
        let addresses = found.into_iter().map(|it| (it.url, it.token)).collect();
        Ok(Self { client, addresses, are_local: true })
    }

    /// A shared host, by its own address or its MCP endpoint's.
    pub fn at(url: &Url, token: String) -> Result<Self> {
        ensure!(
            is_trustworthy(url),
            "the token would travel unencrypted; use https, or a tunnel to 127.0.0.1"
        );
        let base = url[..url::Position::AfterPath].trim_end_matches('/');
        let addresses = vec![(base.strip_suffix("/mcp").unwrap_or(base).into(), token)];
        let client = if is_loopback(url) { client().no_proxy() } else { client() };
        Ok(Self { client: client.build()?, addresses, are_local: false })
    }

    /// Oldest first.
    pub async fn pending(&self) -> Result<Vec<Pending>> {
        let mut all: Vec<_> = self.ask::<Vec<Pending>>(Method::GET, "").await?.concat();
        all.sort_by(|a, b| a.since.cmp(&b.since));
        Ok(all)
    }

    /// Takes an id or its start, and gives the write that was decided.
    pub async fn decide(&self, id: &str, approve: bool) -> Result<Pending> {
        ensure!(!id.is_empty() && id.chars().all(|c| c.is_ascii_hexdigit()), Undecided::Unknown);
        let id = self.whole_id(id.to_lowercase()).await?;
        let path = format!("/{id}/{}", if approve { "approve" } else { "decline" });
        self.ask(Method::POST, &path).await?.pop().ok_or(Undecided::Unknown.into())
    }

    async fn whole_id(&self, start: String) -> Result<String> {
        ensure!(start.len() >= MIN_DIGITS, "give at least the first {MIN_DIGITS} digits of the id");
        if start.len() >= ID_DIGITS {
            return Ok(start);
        }
        let mut ids =
            self.pending().await?.into_iter().map(|it| it.id).filter(|id| id.starts_with(&start));
        let id = ids.next().ok_or(Undecided::Unknown)?;
        ensure!(ids.next().is_none(), "more than one id starts with {start}; give more of it");
        Ok(id)
    }

    /// One of the user's hosts that is stuck must not hide what the others hold.
    async fn ask<T: DeserializeOwned>(&self, method: Method, path: &str) -> Result<Vec<T>> {
        let asking = self.addresses.iter().map(async |(base, token)| {
            let request = self.client.request(method.clone(), format!("{base}{PATH}{path}"));
            let response =
                request.bearer_auth(token).send().await.context("the host does not answer")?;
            match response.status() {
                StatusCode::OK => {
                    Ok(Some(response.json().await.context("that is not a Belljar host")?))
                }
                StatusCode::NOT_FOUND if method == Method::POST => Ok(None),
                status => {
                    let body: Value = response.json().await.unwrap_or_default();
                    let why = body["error"].as_str().or(body["error"]["message"].as_str());
                    bail!("the host answered {status}: {}", why.unwrap_or("is this its address?"))
                }
            }
        });
        let mut answers = Vec::new();
        for answer in join_all(asking).await {
            match answer {
                Ok(answer) => answers.extend(answer),
                Err(error) if self.are_local => notice(format!("warning: {error:#}")),
                Err(error) => return Err(error),
            }
        }
        Ok(answers)
    }
}

fn client() -> reqwest::ClientBuilder {
    reqwest::Client::builder().timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none())
}
