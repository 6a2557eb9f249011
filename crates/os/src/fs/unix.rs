use std::fs::{DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

/// The mode of a file that only its owner may read and write.
const PRIVATE: u32 = 0o600;

/// Creates a file, or empties one. `mode` applies only to a new file, and the umask cuts it.
pub fn create_with_mode(path: &Path, mode: u32) -> io::Result<File> {
    OpenOptions::new().write(true).create(true).truncate(true).mode(mode).open(path)
}

/// Creates a file, or empties one. A new one is open to those who may read `original`.
pub fn create_as_open_as(path: &Path, original: &Path) -> io::Result<File> {
    create_with_mode(path, original.metadata().map_or(PRIVATE, |original| original.mode() | PRIVATE))
}

/// Creates a file for its owner alone, and fails if there is one already.
pub fn create_new_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(PRIVATE).open(path)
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

pub fn is_open_to_others(file: &Metadata) -> bool {
    file.mode() & 0o077 != 0
}

/// Creates a folder and its missing parents. The umask cuts `mode`.
pub fn create_folders_with_mode(path: &Path, mode: u32) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(mode).create(path)
}

pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// `folder` is absolute.
pub fn link_folder(folder: &Path, link: &Path) -> io::Result<()> {
    symlink(folder, link)
}

pub fn remove_file_or_link(path: &Path) -> io::Result<()> {
    std::fs::remove_file(path)
}

/// The file's own position counts for nothing afterwards.
pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// Returns once what has been written would survive a power cut.
#[expect(clippy::disallowed_methods, reason = "this is the wrapper")]
pub fn sync(file: &File) -> io::Result<()> {
    match file.sync_data() {
        // On macOS that also asks the drive to empty its cache, which a network share refuses.
        Err(error) if cfg!(target_os = "macos") && error.raw_os_error() == Some(libc::ENOTSUP) => {
            Ok(nix::unistd::fsync(file)?)
        }
        outcome => outcome,
    }
}

/// Text that is the same under every name of one file, and differs between files.
pub fn identity(file: &File) -> io::Result<String> {
    let file = file.metadata()?;
    Ok(format!("{}-{}", file.dev(), file.ino()))
}

/// Text that changes whenever the file does, even if its time of modification is put back.
pub fn change_stamp(file: &File) -> io::Result<String> {
    let file = file.metadata()?;
    Ok(format!("{} {}.{} {}.{}", file.len(), file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()))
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
