//! Checks in front of WASI's file functions: the running call's right to write, and a cap on
//! operations that never return. They also note that an instance has looked into a mount.

use std::sync::{Arc, Weak};

use bytes::Bytes;
use parking_lot::Mutex;
use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource, ResourceTable};
use wasmtime_wasi::filesystem::WasiFilesystemView;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, ErrorCode, HostDescriptor, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{
    DynOutputStream, FsResult, OutputStream, Pollable, StreamError, StreamResult,
};

use super::cached_files::{self, Handle, file_of};
use super::call::CallSlot;
use super::{State, WASI};

/// Each holds a thread. With this many, a component gets no files until some return.
pub const MAX_BLOCKED_FILES: usize = 32;

type Answer<T> = wasmtime::Result<(Result<T, ErrorCode>,)>;

#[derive(Debug, thiserror::Error)]
#[error("too many of its file operations are blocked")]
pub(super) struct FilesBlocked;

/// What operations still hold after their instance has gone, as on a FIFO or a dead mount.
#[derive(Default)]
pub(super) struct BlockedFiles(Mutex<Vec<Weak<dyn Send + Sync>>>);

impl BlockedFiles {
    pub fn close_all(&self, mut handles: ResourceTable, opening_mount: Weak<()>) {
        let descriptors = handles.iter_mut().filter_map(|handle| handle.downcast_ref());
        let mut files: Vec<Weak<dyn Send + Sync>> =
            descriptors.map(|it| Arc::downgrade(file_of(it)) as _).collect();
        files.push(opening_mount);
        drop(handles);
        files.retain(|file| file.strong_count() > 0);
        self.0.lock().append(&mut files);
    }

    fn is_full(&self) -> bool {
        let mut files = self.0.lock();
        files.retain(|file| file.strong_count() > 0);
        files.len() >= MAX_BLOCKED_FILES
    }
}

fn may_write(call: &CallSlot) -> bool {
    call.environment().is_some_and(|environment| environment.may_write("a change to its files"))
}

fn answer<T>(result: FsResult<T>) -> Answer<T> {
    Ok((match result {
        Ok(value) => Ok(value),
        Err(error) => Err(error.downcast()?),
    },))
}

/// Replaces functions of `descriptor` with ones that note their use, and that refuse a read-only
/// call where `writes` holds. `cached` may answer in WASI's place.
macro_rules! guard {
    ($types:ident, $state:ident, $handle:ident: $($name:literal $function:ident($($argument:ident: $type:ty),*) writes $writes:expr $(, cached $cached:expr)?;)*) => {$(
        $types.func_wrap_async(
            concat!("[method]descriptor.", $name),
            |mut store: StoreContextMut<'_, State>, ($handle, $($argument),*): (Handle, $($type),*)| {
                Box::new(async move {
                    let writes: bool = $writes;
                    if writes && !may_write(&store.data().call) {
                        return Ok((Err(ErrorCode::ReadOnly),));
                    }
                    let $state = store.data_mut();
                    $state.looked_into_mounts = true;
                    $(if let Some(found) = $cached.await {
                        return answer(found);
                    })?
                    answer($state.filesystem().$function($handle, $($argument),*).await)
                })
            },
        )?;
    )*};
}

pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    // Every use of files begins here.
    let mut preopens = linker.instance(&format!("wasi:filesystem/preopens@{WASI}"))?;
    preopens.func_wrap_async("get-directories", |mut store, (): ()| {
        Box::new(async move {
            if store.data().blocked_files.as_ref().is_some_and(|blocked| blocked.is_full()) {
                return Err(FilesBlocked.into());
            }
            Ok((cached_files::open_mounts(store.data_mut()).await?,))
        })
    })?;

    let mut types = linker.instance(&format!("wasi:filesystem/types@{WASI}"))?;
    // Only these lead past a mount's own folder, whose status says nothing of what it holds.
    guard! { types, state, handle:
        "read-directory" read_directory() writes false;
        "stat-at" stat_at(follow: PathFlags, path: String) writes false,
            cached cached_files::stat_at(state, &handle, follow, &path);
        "metadata-hash-at" metadata_hash_at(follow: PathFlags, path: String) writes false,
            cached cached_files::metadata_hash_at(state, &handle, follow, &path);
        "readlink-at" readlink_at(path: String) writes false;
        "open-at" open_at(follow: PathFlags, path: String, how: OpenFlags, mode: DescriptorFlags)
            writes how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE)
                || mode.contains(DescriptorFlags::WRITE),
            cached cached_files::open_at(state, &handle, follow, &path, how, mode);
        "write" write(bytes: Vec<u8>, offset: u64) writes true;
        "set-size" set_size(size: u64) writes true;
        "set-times" set_times(accessed: NewTimestamp, modified: NewTimestamp) writes true;
        "set-times-at" set_times_at(follow: PathFlags, path: String, accessed: NewTimestamp, modified: NewTimestamp) writes true;
        "create-directory-at" create_directory_at(path: String) writes true;
        "remove-directory-at" remove_directory_at(path: String) writes true;
        "unlink-file-at" unlink_file_at(path: String) writes true;
        "link-at" link_at(follow: PathFlags, from: String, other: Handle, to: String) writes true;
        "symlink-at" symlink_at(from: String, to: String) writes true;
        "rename-at" rename_at(from: String, other: Handle, to: String) writes true;
    }
    types.func_wrap(
        "[method]descriptor.read-via-stream",
        |mut store, (file, at): (Handle, u64)| {
            answer(cached_files::read_via_stream(store.data_mut(), file, at))
        },
    )?;
    types.func_wrap(
        "[method]descriptor.write-via-stream",
        |mut store, (file, at): (Handle, u64)| {
            let opened = store.data_mut().filesystem().write_via_stream(file, at);
            guard_stream(store.data_mut(), opened)
        },
    )?;
    types.func_wrap("[method]descriptor.append-via-stream", |mut store, (file,): (Handle,)| {
        let opened = store.data_mut().filesystem().append_via_stream(file);
        guard_stream(store.data_mut(), opened)
    })
}

fn guard_stream(
    state: &mut State,
    opened: FsResult<Resource<DynOutputStream>>,
) -> Answer<Resource<DynOutputStream>> {
    let call = state.call.clone();
    answer(opened.and_then(|stream| {
        let table = state.filesystem().table;
        let guarded = GuardedStream { stream: table.delete(stream)?, call };
        Ok(table.push(Box::new(guarded) as DynOutputStream)?)
    }))
}

/// A kept instance may have opened this in an earlier call, with other rights.
struct GuardedStream {
    stream: DynOutputStream,
    call: CallSlot,
}

#[async_trait::async_trait]
impl Pollable for GuardedStream {
    async fn ready(&mut self) {
        self.stream.ready().await;
    }
}

impl GuardedStream {
    fn check(&self) -> StreamResult<()> {
        let refused = || std::io::Error::from(rustix::io::Errno::ROFS).into();
        may_write(&self.call)
            .then_some(())
            .ok_or_else(|| StreamError::LastOperationFailed(refused()))
    }
}

#[async_trait::async_trait]
impl OutputStream for GuardedStream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.check()?;
        self.stream.write(bytes)
    }

    async fn blocking_write_and_flush(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.check()?;
        self.stream.blocking_write_and_flush(bytes).await
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.stream.flush()
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        self.stream.check_write()
    }

    async fn cancel(&mut self) {
        self.stream.cancel().await;
    }
}
