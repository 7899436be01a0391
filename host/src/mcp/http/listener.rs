//! Connections: accepting them, capping them, and closing them without losing a request.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::head_timer::HeadTimer;
use super::routes::{Admitted, Routes};
use super::write_timeout::WriteTimeout;
use crate::invoke::Host;
use crate::sandbox::{cores, serving_thread};

const BACKLOG: u32 = 4096;
const MAX_HEADER_BYTES: usize = 32 << 10;
/// Connections past the cap that are held just long enough to be told so.
const SPARE_CONNECTIONS: usize = 256;
const SPARE_IDLE_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a finished connection's input is discarded. Closing with input unread resets the
/// connection, and the client would never see why its upload was refused.
const LINGER: Duration = Duration::from_secs(2);
/// How long idle connections stay open in a drain. A proxy may be reusing one at this moment, and
/// cannot send a POST again; a reply in this time tells it to close.
const IDLE_GRACE: Duration = Duration::from_millis(500);
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);

pub struct Listener {
    socket: TcpListener,
    connections: Connections,
}

/// The open connections. Each holds a receiver of `closing`, which is how they are counted.
pub struct Connections {
    host: Arc<Host>,
    routes: Arc<Routes>,
    closing: watch::Sender<()>,
    /// Each connection holds a clone of its serving thread's.
    by_core: Vec<Arc<()>>,
}

impl Listener {
    pub fn bind(address: SocketAddr, host: Arc<Host>, routes: Arc<Routes>) -> io::Result<Self> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        let by_core = (0..cores()).map(|_| Arc::default()).collect();
        let connections = Connections { host, routes, closing: watch::Sender::new(()), by_core };
        Ok(Self { socket: socket.listen(BACKLOG)?, connections })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// Then closes the port, since a refused connection is what a proxy may safely try elsewhere.
    pub async fn accept_until(self, stop: &CancellationToken) -> io::Result<Connections> {
        while let Some(accepted) = stop.run_until_cancelled(self.socket.accept()).await {
            match accepted.and_then(|(stream, _)| stream.into_std()) {
                Ok(stream) => self.connections.admit(stream),
                Err(_) => sleep(ACCEPT_BACKOFF).await,
            }
        }
        // The kernel has accepted these already, and their requests may have been sent.
        let socket = self.socket.into_std()?;
        let waiting: Vec<_> =
            socket.incoming().map_while(Result::ok).take(BACKLOG as usize).collect();
        drop(socket);
        for stream in waiting {
            stream.set_nonblocking(true)?;
            self.connections.admit(stream);
        }
        Ok(self.connections)
    }
}

impl Connections {
    /// The serving thread that has the fewest connections gets it. Of equals, the main thread comes
    /// last, since no connection is accepted while it parses a large request.
    fn admit(&self, stream: std::net::TcpStream) {
        let settings = self.host.settings();
        let limits = &settings.access.http;
        let (admitted, idle_timeout) =
            match self.closing.receiver_count().checked_sub(limits.max_connections.get()) {
                None => (Admitted::WithinLimit, limits.idle_timeout.0),
                Some(..SPARE_CONNECTIONS) => (Admitted::OverLimit, SPARE_IDLE_TIMEOUT),
                Some(_) => return,
            };
        let (core, counted) = (self.by_core.iter().enumerate().rev())
            .min_by_key(|(_, counted)| Arc::strong_count(counted))
            .expect("there is a core");
        let (routes, closing, counted) =
            (self.routes.clone(), self.closing.subscribe(), counted.clone());
        serving_thread(core).unwrap_or(&Handle::current()).spawn(async move {
            if let Ok(stream) = TcpStream::from_std(stream) {
                converse(stream, routes, admitted, idle_timeout, closing).await;
            }
            drop(counted);
        });
    }

    /// Whether every connection finished within `limit`.
    pub async fn drain(self, limit: Duration) -> bool {
        let finished = async {
            timeout(IDLE_GRACE, self.closing.closed()).await.ok();
            self.closing.send_replace(());
            self.closing.closed().await;
        };
        timeout(limit, finished).await.is_ok()
    }
}

async fn converse(
    mut stream: TcpStream,
    routes: Arc<Routes>,
    admitted: Admitted,
    idle_timeout: Duration,
    mut closing: watch::Receiver<()>,
) {
    stream.set_nodelay(true).ok();
    let (routes, link) = (&*routes, &routes.link(admitted));
    let service = service_fn(move |request| routes.answer(request, link).map(Ok::<_, Infallible>));
    {
        let mut connection = pin!(
            http1::Builder::new()
                .timer(HeadTimer::new())
                .header_read_timeout(idle_timeout)
                .max_header_size(MAX_HEADER_BYTES)
                .serve_connection(
                    TokioIo::new(WriteTimeout::new(&mut stream, idle_timeout)),
                    service
                )
        );
        tokio::select! {
            biased;
            ended = &mut connection => {
                if ended.is_err_and(|error| !error.is_parse()) {
                    return;
                }
            }
            _ = closing.changed() => {
                connection.as_mut().graceful_shutdown();
                connection.await.ok();
                return;
            }
        }
    }
    let mut nowhere = tokio::io::sink();
    tokio::select! {
        _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut nowhere)) => {}
        _ = closing.changed() => {}
    }
}
