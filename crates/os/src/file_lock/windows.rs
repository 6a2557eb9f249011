//! A lock on one byte, far beyond the end of any file. Terraform locks nearly every byte, so the two exclude each other.
//! Windows lets nobody else read what is locked, and this way that is nothing.

use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::time::Duration;

use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    LOCK_FILE_FLAGS, LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFile,
};
use windows_sys::Win32::System::IO::OVERLAPPED;

use crate::check;
use crate::fs::identity;

/// The upper half of the byte's offset.
const FAR: u32 = 1 << 30;
const SHARED: LOCK_FILE_FLAGS = 0;
const MOST_ATTEMPTS: usize = 100;

fn take(file: &File, kind: LOCK_FILE_FLAGS) -> io::Result<bool> {
    let mut place = OVERLAPPED::default();
    place.Anonymous.Anonymous.OffsetHigh = FAR;
    // SAFETY: the handle is open, and the call does not wait, so it keeps no pointer to `place`.
    match check(unsafe { LockFileEx(file.as_raw_handle(), kind | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &mut place) }) {
        Ok(()) => Ok(true),
        Err(error) if error.raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32) => Ok(false),
        Err(error) => Err(error),
    }
}

/// False if another holds it.
pub fn try_lock(file: &File) -> io::Result<bool> {
    for _ in 0..MOST_ATTEMPTS {
        if take(file, LOCKFILE_EXCLUSIVE_LOCK)? {
            return Ok(true);
        }
        if is_locked(file) {
            break;
        }
        // Somebody was only looking.
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(false)
}

pub fn unlock(file: &File) -> io::Result<()> {
    // SAFETY: the handle is open, and no memory is passed.
    check(unsafe { UnlockFile(file.as_raw_handle(), 0, FAR, 1, 0) })
}

/// Windows has no way to look but to take a shared lock for a moment.
pub fn is_locked(file: &File) -> bool {
    match take(file, SHARED) {
        Ok(true) => {
            let _ = unlock(file);
            false
        }
        Ok(false) => true,
        Err(_) => false,
    }
}

/// Whether the file has been neither deleted nor replaced since it was opened.
pub fn is_at(file: &File, path: &Path) -> bool {
    match (identity(file), File::open(path).and_then(|present| identity(&present))) {
        (Ok(ours), Ok(present)) => ours == present,
        _ => false,
    }
}
