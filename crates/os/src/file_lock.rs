//! The lock that Terraform takes: a POSIX write lock on a whole file. The system frees it when its holder dies.

use std::fs::File;
use std::io;
use std::path::Path;

// Linux's kind belongs to the open file, so it also holds within one process and outlives other descriptors.
#[cfg(not(target_os = "linux"))]
use nix::fcntl::FcntlArg::{F_GETLK as TEST, F_SETLK as SET};
#[cfg(target_os = "linux")]
use nix::fcntl::FcntlArg::{F_OFD_GETLK as TEST, F_OFD_SETLK as SET};
use nix::fcntl::fcntl;
use nix::libc;

fn whole_file(kind: impl TryInto<libc::c_short>) -> libc::flock {
    let l_type = kind.try_into().unwrap_or_default();
    libc::flock { l_type, l_whence: libc::SEEK_SET as libc::c_short, l_start: 0, l_len: 0, l_pid: 0 }
}

/// False if another holds it.
pub fn try_lock(file: &File) -> io::Result<bool> {
    match fcntl(file, SET(&whole_file(libc::F_WRLCK))) {
        Ok(_) => Ok(true),
        Err(nix::Error::EAGAIN | nix::Error::EACCES) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Closing is not enough while a child process that is just starting still shares the descriptor.
pub fn unlock(file: &File) -> io::Result<()> {
    Ok(fcntl(file, SET(&whole_file(libc::F_UNLCK))).map(drop)?)
}

pub fn is_locked(file: &File) -> bool {
    let mut probe = whole_file(libc::F_WRLCK);
    fcntl(file, TEST(&mut probe)).is_ok() && probe.l_type != whole_file(libc::F_UNLCK).l_type
}

/// Whether the file has been neither deleted nor replaced since it was opened.
pub fn is_at(file: &File, path: &Path) -> bool {
    match (file.metadata(), path.metadata()) {
        (Ok(ours), Ok(present)) => crate::fs::identity(&ours) == crate::fs::identity(&present),
        _ => false,
    }
}
