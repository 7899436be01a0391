//! Whether a file that was just written is finished, without waiting to see.

use std::path::Path;

/// Whether it is certain that no program on this machine has it open for writing. Linux grants a
/// read lease only then, and only to the file's owner.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "leases have no safe binding")]
pub(super) fn has_no_writer(path: &Path) -> bool {
    use std::os::fd::AsRawFd;

    const F_SETSIG: libc::c_int = 10;
    let Ok(file) = std::fs::File::open(path) else { return false };
    // SAFETY: the descriptor is open, and these commands take a number and no pointer.
    let set = |command, to: libc::c_int| unsafe { libc::fcntl(file.as_raw_fd(), command, to) == 0 };
    // A writer that comes during the lease raises a signal. SIGIO would end the process.
    set(F_SETSIG, libc::SIGURG)
        && set(libc::F_SETLEASE, libc::F_RDLCK)
        && set(libc::F_SETLEASE, libc::F_UNLCK)
}

#[cfg(not(target_os = "linux"))]
pub(super) fn has_no_writer(_: &Path) -> bool {
    false
}
