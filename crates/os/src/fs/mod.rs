//! Permissions, links, identities of files, and writes that last.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::io;
use std::path::{Path, PathBuf};

/// As the standard library's, but without the `\\?\` that Windows needs only before a very long path.
pub use dunce::canonicalize;
pub use system::{
    change_stamp, create_as_open_as, create_folders_with_mode, create_new_private, create_private, create_with_mode,
    identity, is_open_to_others, link_folder, remove_file_or_link, reserve, symlink, sync, write_all_at,
};
use tempfile::{Builder, NamedTempFile};

/// A file for its owner alone, which goes when it is dropped unless it has been put in another's place.
pub fn private_scratch_file(folder: &Path) -> io::Result<NamedTempFile> {
    Builder::new().make_in(folder, create_new_private)
}

/// The names in a folder, sorted. A folder that cannot be read has none.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}

/// The other spelling that a file system which ignores case takes `name` for, if the folder has one.
pub fn other_spelling(folder: &Path, name: &str) -> Option<String> {
    folder.join(name).symlink_metadata().ok()?;
    let names = names_in(folder);
    if names.iter().any(|present| present == name) {
        return None;
    }
    names.into_iter().find(|present| present.to_lowercase() == name.to_lowercase())
}

/// An absolute path without links, `.` or `..`, whether or not it exists yet.
pub fn real_path(absolute: &Path) -> PathBuf {
    soft_canonicalize::soft_canonicalize(absolute).unwrap_or_else(|_| absolute.to_owned())
}
