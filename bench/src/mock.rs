//! All that a measured server talks to: an OTLP sink that only counts, an upstream, and a key
//! server. They share a loopback port.

use std::borrow::Cow;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use belljar_telemetry::count_records;

use crate::wire::Connection;
use crate::work::{Records, number_after};

/// Paths under this one are answered, after [`UPSTREAM_DELAY`], with the path.
pub const UPSTREAM: &str = "/wait";
/// Likewise, at once.
pub const QUICK_UPSTREAM: &str = "/now";
/// Paths under this one are answered at once with JSON: the path, and a list of users. There are
/// as many as a `records=N` in the path says, or else [`USUAL_USERS`].
pub const USERS: &str = "/users";
pub const USUAL_USERS: usize = 8;
pub const USER: &str = r#"{"object":"user","key":"6794760a-1f15-45cd-9c65-0dfe42f5135a","name":"Ada Lovelace","type":"person","active":true,"visits":1815}"#;
pub const KEYS: &str = "/keys";
const UPSTREAM_DELAY: Duration = Duration::from_millis(50);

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
            let (headers, answer): (_, Cow<str>) = match connection.subject() {
                path if path.starts_with(USERS) => {
                    ("content-type: application/json\r\n", users(path).into())
                }
                path => ("", self.answer(path, body)?.into()),
            };
            let length = answer.len();
            let response =
                format!("HTTP/1.1 200 OK\r\n{headers}content-length: {length}\r\n\r\n{answer}");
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

fn users(path: &str) -> String {
    let count = number_after(path.as_bytes(), "records=").map_or(USUAL_USERS, |it| it as usize);
    format!(r#"{{"path":"{path}","users":[{}]}}"#, vec![USER; count].join(","))
}
