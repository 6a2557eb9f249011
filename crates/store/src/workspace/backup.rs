//! The copy of a local state that a command makes before its first change.

use std::io::Write;
use std::path::{Path, PathBuf};

use terrane_diagnostic::Diagnostic;
use terrane_os::fs::create_as_open_as;

/// Where the copy goes.
pub enum Backup {
    /// None is wanted, or it has been made.
    None,
    /// At this path with `.backup` added.
    Beside(PathBuf),
    At(PathBuf),
}

impl Backup {
    pub fn path(&self) -> Option<PathBuf> {
        match self {
            Backup::None => None,
            Backup::Beside(state) => Some(state.with_added_extension("backup")),
            Backup::At(path) => Some(path.clone()),
        }
    }

    /// Puts the time in a name that the user has not chosen.
    pub fn add_date(&mut self) {
        let Backup::Beside(state) = self else { return };
        // A script runs many commands in one second, and its first backup matters most, so no name is used twice.
        for second in jiff::Timestamp::now().as_second().. {
            let dated = state.with_added_extension(second.to_string());
            if !dated.with_added_extension("backup").exists() {
                *state = dated;
                return;
            }
        }
    }
}

/// The copy is open to those who may read the file `original`.
pub fn write(path: &Path, bytes: &[u8], original: &Path) -> Result<(), Diagnostic> {
    create_as_open_as(path, original).and_then(|mut file| file.write_all(bytes)).map_err(|error| {
        Diagnostic::error("Failed to save state")
            .detail(format!("Writing the backup {} failed: {error}.", path.display()))
            .hint("Free some space, or give -backup another file, or \"-\" for none.")
    })
}
