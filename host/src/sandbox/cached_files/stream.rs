//! A file's contents: from the page cache while that has them, and from there on through WASI.

use bytes::Bytes;
use wasmtime_wasi::filesystem::File;
use wasmtime_wasi::p2::bindings::filesystem::types::HostDescriptor;
use wasmtime_wasi::p2::{
    DynInputStream, FsResult, InputStream, Pollable, StreamError, StreamResult,
};

use super::{Aside, kernel};

/// As in WASI's own streams.
const MAX_READ: usize = 64 << 10;

pub(super) struct CachedStream {
    file: File,
    offset: u64,
    has_ended: bool,
    rest: Option<DynInputStream>,
}

impl CachedStream {
    pub fn new(file: File, offset: u64) -> Self {
        Self { file, offset, has_ended: false, rest: None }
    }

    fn cached(&mut self, size: usize) -> Option<StreamResult<Bytes>> {
        if self.rest.is_some() {
            return None;
        }
        let mut buffer = vec![0; size.min(MAX_READ)];
        if !self.has_ended && size > 0 {
            let length = kernel::read(&self.file.file, &mut buffer, self.offset)?;
            buffer.truncate(length);
            self.offset += buffer.len() as u64;
            self.has_ended = buffer.is_empty();
        }
        Some(if self.has_ended { Err(StreamError::Closed) } else { Ok(buffer.into()) })
    }

    fn rest(&mut self) -> StreamResult<&mut DynInputStream> {
        let open = || -> FsResult<_> {
            let (mut aside, file) = Aside::holding(self.file.clone())?;
            let stream = aside.wasi().read_via_stream(file, self.offset)?;
            Ok(aside.wasi().table.delete(stream)?)
        };
        let rest = self.rest.take().map_or_else(open, Ok);
        Ok(self.rest.insert(rest.map_err(|error| StreamError::Trap(error.into()))?))
    }
}

#[async_trait::async_trait]
impl Pollable for CachedStream {
    async fn ready(&mut self) {
        if let Some(rest) = &mut self.rest {
            rest.ready().await;
        }
    }
}

#[async_trait::async_trait]
impl InputStream for CachedStream {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        self.cached(size).unwrap_or_else(|| self.rest()?.read(size))
    }

    async fn blocking_read(&mut self, size: usize) -> StreamResult<Bytes> {
        match self.cached(size) {
            Some(read) => read,
            None => self.rest()?.blocking_read(size).await,
        }
    }

    async fn cancel(&mut self) {
        if let Some(rest) = &mut self.rest {
            rest.cancel().await;
        }
    }
}
