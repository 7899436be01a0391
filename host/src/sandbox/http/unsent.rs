//! Room for what a tool writes to a body before anything reads it, as it may before it hands the
//! request over. Wasmtime gives each body its own room; here an instance's bodies share one.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use bytes::Bytes;
use tokio::sync::Notify;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::p2::{DynOutputStream, OutputStream, Pollable, StreamError, StreamResult};
use wasmtime_wasi_http::WasiHttpView;
use wasmtime_wasi_http::p2::bindings::http::types::HostOutgoingBody as _;
use wasmtime_wasi_http::p2::body::HostOutgoingBody;

use crate::sandbox::{Account, Reservation, State, WASI};

/// With this much unsent, writers wait.
const ROOM: usize = 8 << 20;
/// What the host spends on a write, however short.
const OVERHEAD: usize = 256;
/// So many that only the room limits them.
pub(super) const MAX_WRITES: usize = 2 * ROOM / OVERHEAD;

#[derive(Default)]
pub(super) struct Unsent {
    bytes: AtomicUsize,
    freed: Notify,
}

pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut types = linker.instance(&format!("wasi:http/types@{WASI}"))?;
    types.func_wrap(
        "[method]outgoing-body.write",
        |mut store, (body,): (Resource<HostOutgoingBody>,)| {
            let state = store.data_mut();
            let (unsent, account) = (state.outbound.unsent.clone(), state.outbound.account.clone());
            let mut http = state.http();
            let stream = http.write(body)?;
            if let Ok(stream) = &stream {
                let slot: &mut DynOutputStream = http.table.get_mut(stream)?;
                let closed = Box::new(wasmtime_wasi::p2::pipe::ClosedOutputStream);
                let inner = std::mem::replace(slot, closed);
                *slot = Box::new(Writer { inner, unsent, account });
            }
            Ok((stream,))
        },
    )
}

struct Writer {
    inner: DynOutputStream,
    unsent: Arc<Unsent>,
    account: Arc<Account>,
}

/// Takes up room until whatever reads the body has dropped it.
struct Chunk {
    bytes: Bytes,
    unsent: Arc<Unsent>,
    _memory: Reservation,
}

impl AsRef<[u8]> for Chunk {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        self.unsent.bytes.fetch_sub(self.bytes.len() + OVERHEAD, SeqCst);
        self.unsent.freed.notify_waiters();
    }
}

impl Unsent {
    fn has_room(&self) -> bool {
        self.bytes.load(SeqCst) < ROOM
    }
}

#[async_trait::async_trait]
impl OutputStream for Writer {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let size = bytes.len() + OVERHEAD;
        let before = self.unsent.bytes.fetch_add(size, SeqCst);
        let _memory = self.account.charge(size as u64);
        let chunk = Chunk { bytes, unsent: self.unsent.clone(), _memory };
        // Each body may have been told of the same room.
        if before + size > 2 * ROOM {
            let error = wasmtime::format_err!("too much of this tool's HTTP bodies is unsent");
            return Err(StreamError::LastOperationFailed(error));
        }
        self.inner.write(Bytes::from_owner(chunk))
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.inner.flush()
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        self.inner.check_write().map(|most| if self.unsent.has_room() { most } else { 0 })
    }
}

#[async_trait::async_trait]
impl Pollable for Writer {
    async fn ready(&mut self) {
        loop {
            let freed = self.unsent.freed.notified();
            if self.unsent.has_room() || self.inner.check_write().is_err() {
                return self.inner.ready().await;
            }
            freed.await;
        }
    }
}
