//! Other kernels cannot be asked to fail rather than wait.

use std::fs::File;
use std::path::Path;

pub fn is_local(_: &File) -> bool {
    false
}

pub fn device(_: &File) -> Option<u64> {
    None
}

pub fn find_root(_: &Path) -> Option<File> {
    None
}

pub fn find(_: &File, _: &str, _: bool) -> Option<File> {
    None
}

pub use find as open;

pub fn read(_: &File, _: &mut [u8], _: u64) -> Option<usize> {
    None
}
