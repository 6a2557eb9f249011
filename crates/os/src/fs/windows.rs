//! A new file takes its permissions from its folder, unless it is private.

#[path = "access_list.rs"]
mod access_list;

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::windows::fs::{FileExt, OpenOptionsExt, symlink_dir, symlink_file};
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};

pub use access_list::{create_new_private, create_private};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_ALLOCATION_INFO, FILE_ATTRIBUTE_NORMAL, FILE_ATTRIBUTE_READONLY, FILE_BASIC_INFO,
    FileAllocationInfo, FileBasicInfo, GetFileInformationByHandle, GetFileInformationByHandleEx,
    SetFileInformationByHandle,
};

use crate::check;

const OWNER_MAY_WRITE: u32 = 0o200;

/// Creates a file, or empties one. As in Go, all that `mode` decides is whether a new file is read-only.
pub fn create_with_mode(path: &Path, mode: u32) -> io::Result<File> {
    let attributes = if mode & OWNER_MAY_WRITE == 0 { FILE_ATTRIBUTE_READONLY } else { FILE_ATTRIBUTE_NORMAL };
    OpenOptions::new().write(true).create(true).truncate(true).attributes(attributes).open(path)
}

/// Creates a file, or empties one. Like the original, a new one is open to those whom its folder names.
pub fn create_as_open_as(path: &Path, _original: &Path) -> io::Result<File> {
    File::create(path)
}

/// The programs that ask this of a file of passwords do not ask it on Windows.
pub fn is_open_to_others(_: &Metadata) -> bool {
    false
}

/// Creates a folder and its missing parents. As in Go, the mode means nothing here.
pub fn create_folders_with_mode(path: &Path, _mode: u32) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Most users may not make one, so a caller needs another way.
pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    let link = link.as_ref();
    // A link with forward slashes in it leads nowhere.
    let target: PathBuf = target.as_ref().components().collect();
    if link.with_file_name("").join(&target).is_dir() {
        symlink_dir(target, link)?;
    } else {
        symlink_file(target, link)?;
    }
    confirm_link(link)
}

/// Makes a junction, which takes no privilege but cannot lead to another machine. `folder` is absolute.
pub fn link_folder(folder: &Path, link: &Path) -> io::Result<()> {
    junction::create(folder, link)?;
    confirm_link(link)
}

/// Wine reports success, and makes none.
fn confirm_link(link: &Path) -> io::Result<()> {
    if link.is_symlink() { Ok(()) } else { Err(ErrorKind::Unsupported.into()) }
}

/// A link to a folder is removed as a folder is.
pub fn remove_file_or_link(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| fs::remove_dir(path).map_err(|_| error))
}

/// The file's own position counts for nothing afterwards.
pub fn write_all_at(file: &File, mut bytes: &[u8], mut offset: u64) -> io::Result<()> {
    while !bytes.is_empty() {
        let written = file.seek_write(bytes, offset)?;
        if written == 0 {
            return Err(ErrorKind::WriteZero.into());
        }
        bytes = &bytes[written..];
        offset += written as u64;
    }
    Ok(())
}

/// Returns once what has been written would survive a power cut.
#[expect(clippy::disallowed_methods, reason = "this is the wrapper")]
pub fn sync(file: &File) -> io::Result<()> {
    file.sync_data()
}

/// Text that is the same under every name of one file, and differs between files.
pub fn identity(file: &File) -> io::Result<String> {
    let mut found = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and the call fills in that one structure.
    check(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut found) })?;
    Ok(format!("{}-{}-{}", found.dwVolumeSerialNumber, found.nFileIndexHigh, found.nFileIndexLow))
}

/// Text that changes whenever the file does, even if its time of modification is put back.
pub fn change_stamp(file: &File) -> io::Result<String> {
    let mut times = FILE_BASIC_INFO::default();
    let size = size_of_val(&times) as u32;
    // SAFETY: the handle is open, and the buffer has the type and the size that this class of information needs.
    check(unsafe { GetFileInformationByHandleEx(file.as_raw_handle(), FileBasicInfo, (&raw mut times).cast(), size) })?;
    Ok(format!("{} {} {}", file.metadata()?.len(), times.LastWriteTime, times.ChangeTime))
}

/// Makes a full disk show before the file is touched, on file systems that can.
pub fn reserve(file: &File, length: usize) -> io::Result<()> {
    // Asking for less than the file holds would cut it.
    if length as u64 <= file.metadata()?.len() {
        return Ok(());
    }
    let room = FILE_ALLOCATION_INFO { AllocationSize: length.try_into().map_err(io::Error::other)? };
    let (handle, size) = (file.as_raw_handle(), size_of_val(&room) as u32);
    // SAFETY: the handle is open, and the buffer has the type and the size that this class of information needs.
    match check(unsafe { SetFileInformationByHandle(handle, FileAllocationInfo, (&raw const room).cast(), size) }) {
        Err(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => Err(error),
        _ => Ok(()),
    }
}
