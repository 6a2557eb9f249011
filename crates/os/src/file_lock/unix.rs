//! A write lock on the whole file. Terraform's belongs to its process, and the two kinds exclude each other.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use libc::{F_OFD_GETLK, F_OFD_SETLK, F_UNLCK, F_WRLCK, c_int, c_short};
use nix::errno::Errno;

/// Gives the kind of lock that the system answers with. `nix` has these calls for Linux alone.
fn control(file: &File, command: c_int, kind: impl Into<c_int>) -> nix::Result<c_int> {
    let l_type = kind.into() as c_short;
    let mut lock = libc::flock { l_type, l_whence: libc::SEEK_SET as c_short, l_start: 0, l_len: 0, l_pid: 0 };
    // SAFETY: the descriptor is open, and both commands take a pointer to a `flock`.
    Errno::result(unsafe { libc::fcntl(file.as_raw_fd(), command, &mut lock) })?;
    Ok(lock.l_type.into())
}

/// False if another holds it.
pub fn try_lock(file: &File) -> io::Result<bool> {
    match control(file, F_OFD_SETLK, F_WRLCK) {
        Ok(_) => Ok(true),
        Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Closing is not enough while a child process that is just starting still shares the descriptor.
pub fn unlock(file: &File) -> io::Result<()> {
    Ok(control(file, F_OFD_SETLK, F_UNLCK).map(drop)?)
}

pub fn is_locked(file: &File) -> bool {
    control(file, F_OFD_GETLK, F_WRLCK).is_ok_and(|kind| kind != F_UNLCK as c_int)
}

/// Whether the file has been neither deleted nor replaced since it was opened.
pub fn is_at(file: &File, path: &Path) -> bool {
    match (file.metadata(), path.metadata()) {
        (Ok(ours), Ok(present)) => (ours.dev(), ours.ino()) == (present.dev(), present.ino()),
        _ => false,
    }
}
