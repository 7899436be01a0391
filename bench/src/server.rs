//! How to start a server, and a session with one that runs.

use std::ffi::OsString;
use std::fs::File;
use std::io::PipeReader;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use memchr::memmem;

use crate::client::{Client, Dialect, Era, Http, Link, Stdio};
use crate::mock::Mock;
use crate::process::{Process, unbuilt};
use crate::stats::millis;
use crate::work::{Work, wrong};

#[derive(Clone, Copy, PartialEq)]
pub enum Transport {
    Pipes,
    /// Stdio as Node-based clients give it.
    Sockets,
    Http,
}

#[derive(Clone)]
pub struct Server {
    /// The program, then its arguments.
    words: Vec<OsString>,
    env: Vec<(&'static str, OsString)>,
    http_flags: &'static [&'static str],
    log: PathBuf,
    transport: Transport,
    dialect: Dialect,
    is_peer: bool,
    token: Option<String>,
    sink: Option<Arc<Mock>>,
}

impl Server {
    pub fn new(program: OsString, log: PathBuf) -> Self {
        Self {
            words: vec![program],
            env: vec![("NO_PROXY", "127.0.0.1".into())],
            http_flags: &[],
            log,
            transport: Transport::Pipes,
            dialect: Dialect::plain(Era::Legacy),
            is_peer: false,
            token: None,
            sink: None,
        }
    }

    pub fn arg(self, word: impl Into<OsString>) -> Self {
        self.args([word])
    }

    pub fn args(mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.words.extend(words.into_iter().map(Into::into));
        self
    }

    pub fn env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.env.push((name, value.into()));
        self
    }

    pub fn over(self, transport: Transport, era: Era) -> Self {
        self.speaking(transport, Dialect::plain(era))
    }

    pub fn speaking(self, transport: Transport, dialect: Dialect) -> Self {
        Self { transport, dialect, ..self }
    }

    /// The arguments that make it serve HTTP on a free port.
    pub fn with_http_flags(self, http_flags: &'static [&'static str]) -> Self {
        Self { http_flags, ..self }
    }

    pub fn into_peer(self) -> Self {
        Self { is_peer: true, ..self }
    }

    pub fn is_peer(&self) -> bool {
        self.is_peer
    }

    pub fn with_token(self, token: &str) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// A session then counts only if all its spans arrive.
    pub fn exporting_to(self, sink: &Arc<Mock>) -> Self {
        Self { sink: Some(sink.clone()), ..self }.env("OTEL_EXPORTER_OTLP_ENDPOINT", sink.url(""))
    }

    pub fn untraced(self) -> Self {
        Self { sink: None, ..self }.env("OTEL_SDK_DISABLED", "true")
    }

    pub fn pinned(mut self, cpus: &[u32]) -> Self {
        let list = cpus.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        self.words.splice(..0, ["taskset", "-c", &list].map(OsString::from));
        self
    }

    /// Runs a command that ends by itself, and returns what it printed.
    pub fn output(&self) -> Result<Vec<u8>> {
        let output = self.command()?.output().with_context(|| unbuilt(self.words[0].as_ref()))?;
        ensure!(output.status.success(), "the command ended with {}", output.status);
        Ok(output.stdout)
    }

    /// The milliseconds that a command takes, which must print `expected`.
    pub fn time_printing(&self, expected: &str) -> Result<f64> {
        millis(|| {
            let printed = self.output()?;
            memmem::find(&printed, expected.as_bytes())
                .ok_or_else(|| wrong("the command", &printed))
        })
    }

    /// Starts a command that goes on running, and gives what it prints.
    pub fn spawn_printing(&self) -> Result<(Process, PipeReader)> {
        let (mut command, (printed, stdout)) = (self.command()?, std::io::pipe()?);
        command.stdout(stdout);
        Ok((Process::spawn(command)?, printed))
    }

    pub fn start(&self) -> Result<Session> {
        let mut session = self.launch()?;
        session.client.handshake()?;
        Ok(session)
    }

    /// Starts the process, and leaves the handshake to the caller.
    pub fn launch(&self) -> Result<Session> {
        let mut command = self.command()?;
        if let Some(sink) = &self.sink {
            sink.forget_records();
        }
        let (process, link): (_, Box<dyn Link>) = if self.transport == Transport::Http {
            command.args(self.http_flags).stdout(std::process::Stdio::null());
            let mut process = Process::spawn(command)?;
            let link = Http::new(process.await_port()?, &self.dialect, self.token.as_deref());
            (process, Box::new(link))
        } else {
            let ((stdin, requests), (replies, stdout)) = (self.channel()?, self.channel()?);
            command.stdin(stdin).stdout(stdout);
            (Process::spawn(command)?, Box::new(Stdio::new(requests, replies)))
        };
        let client = Client::new(link, self.dialect.clone());
        Ok(Session { process, client, transport: self.transport, sink: self.sink.clone() })
    }

    /// The end to read, and the end to write.
    fn channel(&self) -> std::io::Result<(OwnedFd, OwnedFd)> {
        if self.transport == Transport::Sockets {
            UnixStream::pair().map(|(read, write)| (read.into(), write.into()))
        } else {
            std::io::pipe().map(|(read, write)| (read.into(), write.into()))
        }
    }

    fn command(&self) -> Result<Command> {
        let mut command = Command::new(&self.words[0]);
        // The caller's shell must not change what a server does by default.
        command.env_remove("RUST_BACKTRACE").env_remove("RUST_LOG");
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"OTEL_") {
                command.env_remove(name);
            }
        }
        command.args(&self.words[1..]).envs(self.env.clone()).stderr(File::create(&self.log)?);
        Ok(command)
    }

    /// Starts the server, warms it up with `work`, measures, and checks what was exported.
    pub fn measure<T>(
        &self,
        work: &Work,
        in_flight: usize,
        measure: impl FnOnce(&mut Session) -> Result<T>,
    ) -> Result<T> {
        let mut session = self.start()?;
        session.client.call(work)?;
        session.client.keep_busy(work, in_flight, Duration::from_millis(100))?;
        let figures = measure(&mut session)?;
        session.finish()?;
        Ok(figures)
    }
}

pub struct Session {
    pub process: Process,
    pub client: Client,
    transport: Transport,
    sink: Option<Arc<Mock>>,
}

impl Session {
    /// Calls per second.
    pub fn rate(&mut self, work: &Work, in_flight: usize, time: Duration) -> Result<f64> {
        let started = Instant::now();
        let calls = self.client.keep_busy(work, in_flight, time)?;
        Ok(calls as f64 / started.elapsed().as_secs_f64())
    }

    /// Lets a server that exports flush and exit, and fails if a record is missing.
    pub fn finish(self) -> Result<()> {
        let Some(sink) = self.sink else { return Ok(()) };
        let due = self.client.due;
        drop(self.client);
        if self.transport == Transport::Http {
            self.process.terminate()?;
        }
        self.process.await_exit()?;
        sink.expect(due)
    }
}
