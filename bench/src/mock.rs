//! All that a measured server talks to: an OTLP sink that only counts, an upstream, and a key
//! server. They share a loopback port.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use belljar_telemetry::count_records;

use crate::wire::Connection;

/// Paths under this one are answered, after [`UPSTREAM_DELAY`], with the path.
pub const UPSTREAM: &str = "/wait";
/// Likewise, at once.
pub const QUICK_UPSTREAM: &str = "/now";
pub const KEYS: &str = "/keys";
const UPSTREAM_DELAY: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Default)]
pub struct Records {
    pub spans: u64,
    pub logs: u64,
}

pub struct Mock {
    pub port: u16,
    /// The JWKS to serve.
    pub keys: OnceLock<String>,
    spans: AtomicU64,
    logs: AtomicU64,
}

impl Mock {
    pub fn start() -> Result<Arc<Self>> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let port = listener.local_addr()?.port();
        let mock = Arc::new(Self { port, keys: OnceLock::new(), spans: 0.into(), logs: 0.into() });
        let shared = mock.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let mock = shared.clone();
                // A failure ends the connection, which fails the measurement that needed it.
                thread::spawn(move || mock.serve(stream));
            }
        });
        Ok(mock)
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub fn forget_records(&self) {
        self.spans.store(0, SeqCst);
        self.logs.store(0, SeqCst);
    }

    /// Fails if fewer than `due` have arrived since [`Self::forget_records`].
    pub fn expect(&self, due: Records) -> Result<()> {
        let (spans, logs) = (self.spans.load(SeqCst), self.logs.load(SeqCst));
        ensure!(spans >= due.spans, "only {spans} of {} spans were exported", due.spans);
        ensure!(logs >= due.logs, "only {logs} of {} log records were exported", due.logs);
        Ok(())
    }

    fn serve(&self, stream: TcpStream) -> Result<()> {
        let mut connection = Connection::new(stream)?;
        loop {
            let mut body = Vec::new();
            connection.read(&mut body)?;
            let answer = self.answer(connection.subject(), body)?;
            let length = answer.len();
            let response = format!("HTTP/1.1 200 OK\r\ncontent-length: {length}\r\n\r\n{answer}");
            connection.write(response.as_bytes())?;
        }
    }

    fn answer<'a>(&'a self, path: &'a str, body: Vec<u8>) -> Result<&'a str> {
        let counter = match (path, self.keys.get()) {
            ("/v1/traces", _) => &self.spans,
            ("/v1/logs", _) => &self.logs,
            ("/v1/metrics", _) => return Ok(""),
            (KEYS, Some(keys)) => return Ok(keys),
            _ if path.starts_with(UPSTREAM) => {
                thread::sleep(UPSTREAM_DELAY);
                return Ok(path);
            }
            _ if path.starts_with(QUICK_UPSTREAM) => return Ok(path),
            _ => bail!("nothing is served at {path}"),
        };
        counter.fetch_add(count_records(body.into())? as u64, SeqCst);
        Ok("")
    }
}
