//! The file of `-json-into`, which gets what `-json` would print while the terminal gets text.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use terrane_diagnostic::Diagnostic;

pub struct JsonFile {
    path: PathBuf,
    /// After a failure nothing more is written, so the file never has a gap.
    file: Mutex<std::io::Result<File>>,
}

impl JsonFile {
    /// It is private, since JSON holds sensitive outputs.
    pub fn create(path: &Path) -> Result<JsonFile, Diagnostic> {
        let created = JsonFile { path: path.into(), file: Mutex::new(terrane_os::fs::create_private(path)) };
        created.check()?;
        Ok(created)
    }

    pub fn write(&self, json: &str) {
        let mut file = self.file.lock();
        if let Ok(open) = &mut *file
            && let Err(error) = open.write_all(json.as_bytes())
        {
            *file = Err(error);
        }
    }

    pub fn check(&self) -> Result<(), Diagnostic> {
        let Err(error) = &*self.file.lock() else { return Ok(()) };
        Err(Diagnostic::error(format!("Cannot write to {}", self.path.display()))
            .detail(format!("{error}."))
            .hint("Give -json-into a file in a folder that exists and has room."))
    }
}
