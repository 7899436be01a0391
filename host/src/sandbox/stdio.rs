//! A tool's stdout and stderr go to its recorder, never to the host's, which may carry MCP.

use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use tokio::io::AsyncWrite;
use wasmtime_wasi::WasiCtxBuilder;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

use super::Environment;
use super::call::CallSlot;
use crate::recorder::{Limit, Stream};

const WRITE_BYTES: usize = 64 << 10;
const START_UP_BYTES: usize = 4096;

pub(super) fn capture(wasi: &mut WasiCtxBuilder, call: &CallSlot) {
    wasi.stdout(Printer { call: call.clone(), stream: Stream::Stdout });
    wasi.stderr(Printer { call: call.clone(), stream: Stream::Stderr });
}

/// Takes everything, since a failed write makes most runtimes panic.
#[derive(Clone)]
struct Printer {
    call: CallSlot,
    stream: Stream,
}

impl Printer {
    fn print(&self, bytes: &[u8]) {
        self.call.environment().inspect(|environment| environment.print(self.stream, bytes));
    }
}

impl Environment {
    pub fn print(&self, stream: Stream, bytes: &[u8]) {
        let recorded = self.with(|call| {
            if !call.recorder.print(stream, bytes) {
                call.incidents.hit(Limit::Print);
            }
        });
        if recorded.is_none() {
            let mut output = self.start_up_output.lock();
            output.extend_from_slice(&bytes[bytes.len().saturating_sub(START_UP_BYTES)..]);
            let excess = output.len().saturating_sub(START_UP_BYTES);
            output.drain(..excess);
        }
    }

    /// The end of what a source printed as it started.
    pub fn start_up_output(&self) -> String {
        String::from_utf8_lossy(self.start_up_output.lock().trim_ascii()).into()
    }
}

impl IsTerminal for Printer {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Printer {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

#[async_trait::async_trait]
impl Pollable for Printer {
    async fn ready(&mut self) {}
}

impl OutputStream for Printer {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.print(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(WRITE_BYTES)
    }
}

impl AsyncWrite for Printer {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<std::io::Result<usize>> {
        self.print(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<std::io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<std::io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
