//! The files in which logins find their settings and tokens.

use std::io::{self, Write};
use std::path::Path;

use serde_json::Value as Json;

use super::LoginError;

/// A byte order mark is obeyed and dropped.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// Each path here has been located.
pub fn read(path: &Path) -> Result<String, LoginError> {
    std::fs::read(path).map(|bytes| decode(&bytes)).map_err(|error| unreadable(path, &error))
}

pub fn read_if_present(path: &Path) -> Result<Option<String>, LoginError> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(Some(decode(&bytes))),
        // Services often have /dev/null for a home.
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(unreadable(path, &error)),
    }
}

pub fn read_token(path: &Path) -> Result<String, LoginError> {
    Ok(read(path)?.trim().to_owned())
}

/// Other programs read the file meanwhile, so it changes in one step. Only its owner may read it.
pub fn replace_json(path: &Path, contents: &Json) -> Result<(), LoginError> {
    let write = || -> io::Result<()> {
        let mut file = terrane_os::fs::private_scratch_file(&path.with_file_name(""))?;
        file.write_all(contents.to_string().as_bytes())?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(|error| LoginError::new(format!("cannot store the renewed token in {}: {error}", path.display())))
}

fn unreadable(path: &Path, error: &io::Error) -> LoginError {
    LoginError::new(format!("cannot read {}: {error}", path.display()))
}
