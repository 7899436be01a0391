//! Reading, on the calling thread, what the kernel already holds of a local file system.
//!
//! WASI hands each operation to another thread, since it may never return, and that costs ten times
//! the operation. These ask the kernel to fail rather than wait. None means that WASI must do it.

#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
mod kernel;
mod roots;
mod stream;

use std::fs::File;
use std::sync::{Arc, Weak};

use wasmtime::component::{Resource, ResourceTable};
use wasmtime_wasi::filesystem::{
    self, Descriptor, WasiFilesystemCtx, WasiFilesystemCtxView, WasiFilesystemView,
};
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, DescriptorStat, HostDescriptor, MetadataHashValue, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, FsResult};
use wasmtime_wasi::{FsPerms, OpenMode};

pub(super) use self::roots::open_mounts;
use self::stream::CachedStream;
use super::State;

pub(super) type Handle = Resource<Descriptor>;

/// Which of an instance's open files and folders are on a local file system, where that is known.
#[derive(Default)]
pub(super) struct LocalFiles(Vec<(Weak<File>, bool)>);

impl LocalFiles {
    fn get(&self, file: &Arc<File>) -> Option<bool> {
        let known = self.0.iter().find(|(known, _)| known.as_ptr() == Arc::as_ptr(file));
        known.map(|(_, is_local)| *is_local)
    }

    fn set(&mut self, file: &Arc<File>, is_local: bool) {
        self.0.retain(|(known, _)| known.strong_count() > 0);
        self.0.push((Arc::downgrade(file), is_local));
    }
}

pub(super) fn file_of(descriptor: &Descriptor) -> &Arc<File> {
    match descriptor {
        Descriptor::File(file) => &file.file,
        Descriptor::Dir(dir) => &dir.dir,
    }
}

async fn local_folder(state: &mut State, handle: &Handle) -> Option<filesystem::Dir> {
    let Descriptor::Dir(folder) = state.filesystem().table.get(handle).ok()?.clone() else {
        return None;
    };
    if state.local_files.get(&folder.dir).is_none() {
        // Even this question can hang on a dead mount.
        let asked = folder.dir.clone();
        let is_local = tokio::task::spawn_blocking(move || kernel::is_local(&asked)).await.ok()?;
        state.local_files.set(&folder.dir, is_local);
    }
    state.local_files.get(&folder.dir)?.then_some(folder)
}

pub(super) async fn open_at(
    state: &mut State,
    handle: &Handle,
    follow: PathFlags,
    path: &str,
    how: OpenFlags,
    mode: DescriptorFlags,
) -> Option<FsResult<Handle>> {
    if !OpenFlags::DIRECTORY.contains(how) || !DescriptorFlags::READ.contains(mode) {
        return None;
    }
    let (folder, follows) = (local_folder(state, handle).await?, follows(follow));
    let is_folder = |file: &File| {
        let kind = file.metadata().ok()?.file_type();
        (kind.is_dir() || (kind.is_file() && how == OpenFlags::empty())).then_some(kind.is_dir())
    };
    // Merely opening a FIFO or a device has effects, so look first.
    is_folder(&kernel::find(&folder.dir, path, follows)?)?;
    let file = kernel::open(&folder.dir, path, follows)?;
    let opened = match is_folder(&file)? {
        true => Descriptor::Dir(filesystem::Dir::new(file, folder.perms, OpenMode::READ, false)),
        false => Descriptor::File(filesystem::File::new(file, folder.perms, OpenMode::READ, false)),
    };
    state.local_files.set(file_of(&opened), true);
    Some(state.filesystem().table.push(opened).map_err(Into::into))
}

pub(super) async fn stat_at(
    state: &mut State,
    handle: &Handle,
    follow: PathFlags,
    path: &str,
) -> Option<FsResult<DescriptorStat>> {
    let (mut aside, found) = find(state, handle, follow, path).await?;
    Some(aside.wasi().stat(found).await)
}

pub(super) async fn metadata_hash_at(
    state: &mut State,
    handle: &Handle,
    follow: PathFlags,
    path: &str,
) -> Option<FsResult<MetadataHashValue>> {
    let (mut aside, found) = find(state, handle, follow, path).await?;
    Some(aside.wasi().metadata_hash(found).await)
}

/// WASI may take its status on this thread, since that is in memory.
async fn find(
    state: &mut State,
    handle: &Handle,
    follow: PathFlags,
    path: &str,
) -> Option<(Aside, Handle)> {
    let found = kernel::find(&local_folder(state, handle).await?.dir, path, follows(follow))?;
    Aside::holding(filesystem::File::new(found, FsPerms::ReadOnly, OpenMode::READ, true)).ok()
}

pub(super) fn read_via_stream(
    state: &mut State,
    handle: Handle,
    offset: u64,
) -> FsResult<Resource<DynInputStream>> {
    match state.filesystem().table.get(&handle)?.clone() {
        Descriptor::File(file) if state.local_files.get(&file.file) == Some(true) => {
            let stream: DynInputStream = Box::new(CachedStream::new(file, offset));
            Ok(state.filesystem().table.push(stream)?)
        }
        _ => state.filesystem().read_via_stream(handle, offset),
    }
}

fn follows(flags: PathFlags) -> bool {
    flags.contains(PathFlags::SYMLINK_FOLLOW)
}

/// WASI's functions, for a file that is not in the instance's table.
#[derive(Default)]
struct Aside(WasiFilesystemCtx, ResourceTable);

impl Aside {
    fn holding(file: filesystem::File) -> FsResult<(Self, Handle)> {
        let mut aside = Self::default();
        let handle = aside.1.push(Descriptor::File(file))?;
        Ok((aside, handle))
    }

    fn wasi(&mut self) -> WasiFilesystemCtxView<'_> {
        WasiFilesystemCtxView { ctx: &mut self.0, table: &mut self.1 }
    }
}
