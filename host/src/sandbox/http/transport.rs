//! The connection pools that all tools share.

use std::error::Error as _;
use std::io::ErrorKind;
use std::sync::LazyLock;
use std::time::Duration;

use hyper_util::client::proxy::matcher::Matcher;
use reqwest::Client;
use tokio::sync::OnceCell;
use url::Url;
use wasmtime_wasi_http::Error;

use super::address::{self, LookupError, Resolver};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const IDLE_CONNECTIONS_PER_HOST: usize = 128;

/// Each has its own pool, so that no request rides a connection that it could not have opened.
#[derive(Clone, Copy)]
enum Route {
    PublicOnly,
    Anywhere,
    /// The proxy resolves the name.
    Proxy,
}

pub(super) async fn client(url: &Url, private: bool) -> Result<&'static Client, Error> {
    static PROXIES: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);
    static CLIENTS: [[OnceCell<Client>; 2]; 3] =
        [const { [const { OnceCell::const_new() }; 2] }; 3];

    let origin =
        url.origin().ascii_serialization().parse().map_err(|_| Error::HttpRequestUriInvalid)?;
    let route = match private {
        _ if PROXIES.intercept(&origin).is_some() && !address::is_loopback(url) => Route::Proxy,
        true => Route::Anywhere,
        false => Route::PublicOnly,
    };
    let tls = url.scheme() == "https" || matches!(route, Route::Proxy);
    let built = CLIENTS[route as usize][usize::from(tls)].get_or_try_init(|| async move {
        // Reading the system's roots takes a while.
        let built = tokio::task::spawn_blocking(move || build(route, tls)).await;
        built.ok().and_then(Result::ok).ok_or(Error::TlsCertificateError)
    });
    built.await
}

fn build(route: Route, tls: bool) -> reqwest::Result<Client> {
    let mut client = Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .dns_resolver(Resolver { public_only: matches!(route, Route::PublicOnly) })
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT)
        .pool_max_idle_per_host(IDLE_CONNECTIONS_PER_HOST);
    if !matches!(route, Route::Proxy) {
        client = client.no_proxy();
    }
    if !tls {
        client = client.tls_certs_only([]);
    }
    client.build()
}

/// What the tool is told. It holds no text, which could hold a header that the host added.
pub(super) fn wasi_error(error: reqwest::Error) -> Error {
    for cause in std::iter::successors(error.source(), |cause| (*cause).source()) {
        match (cause.downcast_ref(), cause.downcast_ref::<std::io::Error>().map(|it| it.kind())) {
            (Some(LookupError::NotPublic), _) => return Error::DestinationIpProhibited,
            (Some(LookupError::Failed(_)), _) => {
                return Error::DnsError { rcode: None, info_code: None };
            }
            (_, Some(ErrorKind::ConnectionRefused)) => return Error::ConnectionRefused,
            (_, Some(ErrorKind::ConnectionReset)) => return Error::ConnectionTerminated,
            _ if cause.to_string().contains("certificate") => return Error::TlsCertificateError,
            _ => {}
        }
    }
    match (error.is_timeout(), error.is_connect()) {
        (true, _) => Error::ConnectionTimeout,
        (_, true) => Error::DestinationUnavailable,
        _ if error.is_body() || error.is_decode() => Error::HttpResponseIncomplete,
        _ => Error::HttpProtocolError,
    }
}
