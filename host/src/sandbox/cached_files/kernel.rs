//! Linux's ways to use a file without waiting for a disk or a server. They need Linux 5.12.

use std::fs::File;
use std::io::IoSliceMut;
use std::path::Path;

use rustix::fs::{
    AtFlags, CWD, Mode, OFlags, ResolveFlags, StatxFlags, fstatfs, makedev, openat2, statx,
};
use rustix::io::{ReadWriteFlags, preadv2};

/// ext4, XFS, Btrfs and tmpfs. Others, overlayfs among them, may ask a server even to open a file
/// whose name is cached.
const LOCAL: [u32; 4] = [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994];

/// It blocks.
pub fn is_local(folder: &File) -> bool {
    fstatfs(folder).is_ok_and(|it| LOCAL.contains(&(it.f_type as u32)))
}

pub fn device(file: &File) -> Option<u64> {
    let flags = AtFlags::EMPTY_PATH | AtFlags::STATX_DONT_SYNC;
    let status = statx(file, "", flags, StatxFlags::empty()).ok()?;
    Some(makedev(status.stx_dev_major, status.stx_dev_minor))
}

pub fn find_root(path: &Path) -> Option<File> {
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    openat2(CWD, path, flags, Mode::empty(), ResolveFlags::CACHED).ok().map(File::from)
}

/// A handle that is good only for its status.
pub fn find(folder: &File, path: &str, follows: bool) -> Option<File> {
    beneath(folder, path, follows, OFlags::PATH)
}

pub fn open(folder: &File, path: &str, follows: bool) -> Option<File> {
    beneath(folder, path, follows, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY)
}

/// The path may leave neither `folder` nor its file system.
fn beneath(folder: &File, path: &str, follows: bool, mut flags: OFlags) -> Option<File> {
    flags.set(OFlags::NOFOLLOW, !follows);
    let within = ResolveFlags::BENEATH | ResolveFlags::NO_MAGICLINKS | ResolveFlags::NO_XDEV;
    let resolve = within | ResolveFlags::CACHED;
    openat2(folder, path, flags | OFlags::CLOEXEC, Mode::empty(), resolve).ok().map(File::from)
}

pub fn read(file: &File, buffer: &mut [u8], offset: u64) -> Option<usize> {
    // To this call, the greatest offset means the file's own position.
    i64::try_from(offset).ok()?;
    preadv2(file, &mut [IoSliceMut::new(buffer)], offset, ReadWriteFlags::NOWAIT).ok()
}
