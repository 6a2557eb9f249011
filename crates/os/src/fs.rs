//! Permissions, links, identities of files, and writes at an offset.

use std::fs::{DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// The mode of a file that only its owner may read and write.
pub const PRIVATE: u32 = 0o600;

/// Creates a file, or empties one. `mode` applies only to a new file, and the umask cuts it.
pub fn create_with_mode(path: &Path, mode: u32) -> io::Result<File> {
    OpenOptions::new().write(true).create(true).truncate(true).mode(mode).open(path)
}

/// Creates a file for its owner alone, and fails if there is one already.
pub fn create_new_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(PRIVATE).open(path)
}

/// The names in a folder, sorted. A folder that cannot be read has none.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}

/// Creates a folder and its missing parents. The umask cuts `mode`.
pub fn create_folders_with_mode(path: &Path, mode: u32) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(mode).create(path)
}

/// An absolute path without links, `.` or `..`, whether or not it exists yet.
pub fn real_path(absolute: &Path) -> PathBuf {
    soft_canonicalize::soft_canonicalize(absolute).unwrap_or_else(|_| absolute.to_owned())
}

pub fn mode_of(file: &Metadata) -> u32 {
    file.mode()
}

pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Leaves the file's own position where it is.
pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// Text that is the same under every name of one file, and differs between files.
pub fn identity(file: &Metadata) -> String {
    format!("{}-{}", file.dev(), file.ino())
}

/// Text that changes whenever the file does, even if its time of modification is put back.
pub fn change_stamp(file: &Metadata) -> String {
    format!("{} {}.{} {}.{}", file.len(), file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec())
}

/// Opens a file for its owner alone, and empties it. It follows links, and leaves a device or a pipe as it is.
pub fn create_private(path: &Path) -> io::Result<File> {
    let file = OpenOptions::new().write(true).create(true).truncate(false).mode(PRIVATE).open(path)?;
    if file.metadata()?.is_file() {
        file.set_permissions(Permissions::from_mode(PRIVATE))?;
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
