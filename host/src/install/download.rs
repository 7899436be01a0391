//! Reading a file or a URL whole, up to a limit.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use bytesize::ByteSize;
use futures::{Stream, StreamExt};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::redirect::Policy;
use url::Url;

use crate::config::{USER_AGENT, is_loopback};

/// How long a server may stay silent.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// The most that a key or a signature may weigh.
pub const SMALL: u64 = 1 << 20;
pub const UNREACHABLE: &str = "the request failed; check the address, the network and HTTPS_PROXY";
const MAX_REDIRECTS: usize = 10;

pub fn check_size(size: u64, limit: u64) -> Result<()> {
    ensure!(
        size <= limit,
        "it is larger than the limit of {}; check that it is the right file",
        ByteSize(limit)
    );
    Ok(())
}

pub fn file(path: &Path, limit: u64) -> Result<Vec<u8>> {
    // Asked before opening, which would wait for ever on a named pipe.
    let metadata = std::fs::metadata(path)?;
    ensure!(metadata.is_file(), "it is not a regular file");
    check_size(metadata.len(), limit)?;
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    check_size(bytes.len() as u64, limit)?;
    Ok(bytes)
}

pub fn client() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .user_agent(USER_AGENT)
        .connect_timeout(PATIENCE)
        .read_timeout(PATIENCE)
}

pub async fn url(url: &Url, limit: u64) -> Result<Vec<u8>> {
    let plain = url.scheme() == "http";
    let redirects = Policy::custom(move |attempt| {
        if attempt.url().scheme() == "https" || plain && is_loopback(attempt.url()) {
            Policy::limited(MAX_REDIRECTS).redirect(attempt)
        } else {
            attempt.error("the redirect leaves HTTPS; ask the publisher for an HTTPS address")
        }
    });
    let client = client().redirect(redirects).build()?;
    // A URL's query may hold a token, so errors leave it out.
    let response = client.get(url.clone()).send().await.map_err(reqwest::Error::without_url);
    let response = response.context(UNREACHABLE)?;
    let status = response.status();
    if !status.is_success() {
        bail!("the server answered {status}; check the address");
    }
    let size = response.content_length();
    let body = response.bytes_stream().map(|chunk| chunk.map_err(reqwest::Error::without_url));
    collect(body, size, limit).await
}

/// Gathers a body, with a progress bar if stderr is a terminal.
pub async fn collect<E: std::error::Error + Send + Sync + 'static>(
    body: impl Stream<Item = Result<Bytes, E>>,
    size: Option<u64>,
    limit: u64,
) -> Result<Vec<u8>> {
    check_size(size.unwrap_or(0), limit)?;
    let (bar, layout) = match size {
        Some(size) => (ProgressBar::new(size), "Downloading {wide_bar} {bytes}/{total_bytes}"),
        None => (ProgressBar::no_length(), "Downloading {bytes}"),
    };
    let bar =
        bar.with_style(ProgressStyle::with_template(layout)?).with_finish(ProgressFinish::AndClear);

    let mut body = std::pin::pin!(body);
    let mut bytes = Vec::new();
    while let Some(chunk) = body.next().await {
        let chunk = chunk.with_context(|| {
            format!("the download was cut off or corrupt after {} bytes; try again", bytes.len())
        })?;
        check_size((bytes.len() + chunk.len()) as u64, limit)?;
        bytes.extend_from_slice(&chunk);
        bar.inc(chunk.len() as u64);
    }
    Ok(bytes)
}
