//! Permissions, links, identities of files, and writes at an offset.

use std::fs::{File, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
pub use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::Path;

/// Opens a file for its owner alone, and empties it. It follows links, and leaves a device or a pipe as it is.
pub fn create_private(path: &Path) -> io::Result<File> {
    let file = OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(path)?;
    if file.metadata()?.is_file() {
        file.set_permissions(Permissions::from_mode(0o600))?;
        file.set_len(0)?;
    }
    Ok(file)
}

/// Makes a full disk show before the file is touched, on file systems that can.
#[cfg(target_os = "linux")]
pub fn reserve(file: &File, length: usize) -> io::Result<()> {
    use nix::fcntl::{FallocateFlags, fallocate};
    match fallocate(file, FallocateFlags::FALLOC_FL_KEEP_SIZE, 0, length.try_into().map_err(io::Error::other)?) {
        Err(error @ (nix::Error::ENOSPC | nix::Error::EDQUOT)) => Err(error.into()),
        _ => Ok(()),
    }
}

#[cfg(not(target_os = "linux"))]
pub fn reserve(_: &File, _: usize) -> io::Result<()> {
    Ok(())
}
