//! The connection pools that all tools share.

use std::error::Error as _;
use std::io::ErrorKind;
use std::num::NonZeroUsize;
use std::sync::LazyLock;
use std::time::Duration;

use belljar_telemetry::terminal::notice;
use futures::future::BoxFuture;
use hyper_util::client::proxy::matcher::Matcher;
use lru::LruCache;
use parking_lot::Mutex;
use reqwest::Client;
use tokio::sync::OnceCell;
use tower::BoxError;
use tower::util::MapFutureLayer;
use url::Url;
use wasmtime_wasi_http::Error;

use super::address::{self, LookupError, Resolver};
use crate::config::USER_AGENT;
use crate::sandbox::threads::serving_core;

const MAX_CONNECT_TIME: Duration = Duration::from_secs(30);
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const IDLE_CONNECTIONS_PER_HOST: usize = 128;
/// More would leave many connections idle on a large machine.
const SERVING_POOLS: usize = 4;
const REMEMBERED_NOTICES: NonZeroUsize = NonZeroUsize::new(256).unwrap();

tokio::task_local! {
    /// Of the request being sent. The client takes only one for all requests.
    static CONNECT_TIMEOUT: Option<Duration>;
}

/// Each has its own pool, so that no request rides a connection that it could not have opened.
#[derive(Clone, Copy)]
enum Route {
    PublicOnly,
    Anywhere,
    /// The proxy resolves the name.
    Proxy,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Connection {
    Pooled,
    New,
}

pub(super) async fn client(
    url: &Url,
    private: bool,
    connection: Connection,
) -> Result<&'static Client, Error> {
    static PROXIES: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);
    type ByRoute = [[[OnceCell<Client>; 2]; 2]; 3];
    /// A connection is driven by the thread that opened it, so the workers have pools of their
    /// own, and few serving threads share one.
    static CLIENTS: LazyLock<[ByRoute; SERVING_POOLS + 1]> = LazyLock::new(Default::default);

    let origin =
        url.origin().ascii_serialization().parse().map_err(|_| Error::HttpRequestUriInvalid)?;
    let route = match private {
        _ if PROXIES.intercept(&origin).is_some() && !address::is_plainly_loopback(url) => {
            Route::Proxy
        }
        true => Route::Anywhere,
        false => Route::PublicOnly,
    };
    let tls = url.scheme() == "https" || matches!(route, Route::Proxy);
    let pool = serving_core().map_or(SERVING_POOLS, |core| core % SERVING_POOLS);
    let cell = &CLIENTS[pool][route as usize][usize::from(tls)][connection as usize];
    let built = cell.get_or_try_init(|| async move {
        // Reading the system's roots takes a while.
        let built = tokio::task::spawn_blocking(move || build(route, tls, connection)).await;
        built.map_err(|_| Error::InternalError(None))?.map_err(|error| {
            tell_once(format!(
                "warning: no certificate is trusted: {}. Check SSL_CERT_FILE, or install the \
                 system's CA certificates",
                root_cause(&error)
            ));
            Error::TlsCertificateError
        })
    });
    built.await
}

fn build(route: Route, tls: bool, connection: Connection) -> reqwest::Result<Client> {
    let idle = if connection == Connection::Pooled { IDLE_CONNECTIONS_PER_HOST } else { 0 };
    let mut client = Client::builder()
        .user_agent(USER_AGENT)
        .redirect(reqwest::redirect::Policy::none())
        .dns_resolver(Resolver { public_only: matches!(route, Route::PublicOnly) })
        .connect_timeout(MAX_CONNECT_TIME)
        .connector_layer(MapFutureLayer::new(connect_in_time))
        .pool_idle_timeout(IDLE_TIMEOUT)
        .pool_max_idle_per_host(idle);
    if !matches!(route, Route::Proxy) {
        client = client.no_proxy();
    }
    if !tls {
        client = client.tls_certs_only([]);
    }
    client.build()
}

fn connect_in_time<T: 'static>(
    connecting: BoxFuture<'static, Result<T, BoxError>>,
) -> BoxFuture<'static, Result<T, BoxError>> {
    let Ok(Some(limit)) = CONNECT_TIMEOUT.try_with(|it| *it) else { return connecting };
    Box::pin(async move {
        let late = |_| std::io::Error::from(ErrorKind::TimedOut);
        tokio::time::timeout(limit, connecting).await.map_err(late)?
    })
}

pub(super) async fn execute(
    client: &Client,
    request: reqwest::Request,
    connect_timeout: Option<Duration>,
) -> reqwest::Result<reqwest::Response> {
    CONNECT_TIMEOUT.scope(connect_timeout, async { client.execute(request).await }).await
}

fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn std::error::Error + 'static)> {
    std::iter::successors(error.source(), |cause| (*cause).source())
}

/// It holds neither the URL nor a header.
pub(super) fn root_cause(error: &reqwest::Error) -> String {
    causes(error).last().map_or("it failed".into(), ToString::to_string)
}

/// Whether an open connection ended before the response began, as one from the pool may.
pub(super) fn was_cut_off(error: &reqwest::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    let ended = |cause: &(dyn std::error::Error + 'static)| {
        let kind = cause.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
        matches!(kind, Some(BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof))
            || cause
                .downcast_ref::<hyper::Error>()
                .is_some_and(|it| it.is_incomplete_message() || it.is_canceled() || it.is_closed())
            || cause.downcast_ref::<h2::Error>().is_some_and(|it| it.is_go_away() || it.is_io())
            || cause.downcast_ref::<h2::Error>().and_then(h2::Error::reason)
                == Some(h2::Reason::REFUSED_STREAM)
    };
    !error.is_connect() && causes(error).any(ended)
}

/// What the tool is told. It holds no text, which could hold a header that the host added.
pub(super) fn wasi_error(error: reqwest::Error) -> Error {
    for cause in causes(&error) {
        match (cause.downcast_ref(), cause.downcast_ref::<std::io::Error>().map(|it| it.kind())) {
            (Some(LookupError::NotPublic), _) => return Error::DestinationIpProhibited,
            (Some(LookupError::LinkLocal), _) => return Error::DestinationIpUnroutable,
            (Some(LookupError::Failed(_)), _) => {
                return Error::DnsError { rcode: None, info_code: None };
            }
            (_, Some(ErrorKind::ConnectionRefused)) => return Error::ConnectionRefused,
            (_, Some(ErrorKind::ConnectionReset)) => return Error::ConnectionTerminated,
            _ if cause.to_string().contains("certificate") => {
                explain_certificate(&error);
                return Error::TlsCertificateError;
            }
            _ => {}
        }
    }
    match (error.is_timeout(), error.is_connect()) {
        (true, _) => Error::ConnectionTimeout,
        (_, true) => Error::DestinationUnavailable,
        _ if error.is_body() || error.is_decode() => Error::HttpResponseIncomplete,
        _ if was_cut_off(&error) => Error::ConnectionTerminated,
        _ => Error::HttpProtocolError,
    }
}

fn explain_certificate(error: &reqwest::Error) {
    let origin = error.url().map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    let cause = root_cause(error);
    let why = if cause.contains("CaUsedAsEndEntity") {
        "it is marked as an authority's (CA:TRUE), so it cannot be a server's own. Make it again \
         with `-addext basicConstraints=critical,CA:FALSE` and a subjectAltName, and name it in \
         SSL_CERT_FILE"
    } else if cause.contains("UnknownIssuer") || cause.contains("Signature") {
        // The second is what comes of a trusted issuer that only has the same name.
        "its issuer is unknown. Name the issuer's certificate, or a self-signed one itself, in \
         SSL_CERT_FILE"
    } else if cause.contains("expired") {
        // The cause gives the present time, so it would never be the same twice.
        "it has expired"
    } else {
        &cause
    };
    tell_once(format!("warning: the certificate of {origin} is not trusted: {why}"));
}

/// Tells the operator, unless that has been done lately.
pub(super) fn tell_once(message: String) {
    static TOLD: LazyLock<Mutex<LruCache<String, ()>>> =
        LazyLock::new(|| Mutex::new(LruCache::new(REMEMBERED_NOTICES)));
    if TOLD.lock().put(message.clone(), ()).is_none() {
        notice(message);
    }
}
