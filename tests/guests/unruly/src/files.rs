//! Ways to change a file without writing to it.

use wasip2::filesystem::preopens;
use wasip2::filesystem::types::{DescriptorFlags, ErrorCode, NewTimestamp, OpenFlags, PathFlags};

use crate::Change;

pub fn tamper(change: Change, path: &str, other: &str) -> Result<(), ErrorCode> {
    let mounts = preopens::get_directories();
    let (first, _) = mounts.first().ok_or(ErrorCode::NoEntry)?;
    // With two mounts, a link or a rename goes from the first into the second.
    let (last, _) = mounts.last().ok_or(ErrorCode::NoEntry)?;
    let flags = PathFlags::empty();
    match change {
        Change::Truncate => {
            first.open_at(flags, path, OpenFlags::TRUNCATE, DescriptorFlags::READ).map(drop)
        }
        Change::Remove => first.unlink_file_at(path),
        Change::Rename => first.rename_at(path, last, other),
        Change::Link => first.link_at(flags, path, last, other),
        Change::Symlink => first.symlink_at(path, other),
        Change::MakeFolder => first.create_directory_at(other),
        Change::Touch => first.set_times_at(flags, path, NewTimestamp::Now, NewTimestamp::Now),
    }
}
