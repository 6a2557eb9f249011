//! What is uploaded: bytes that are read as they are sent, and whose number is known beforehand.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use crate::failure::ProvisionFailure;

pub struct UploadContent {
    pub size: u64,
    pub reader: Box<dyn Read>,
}

impl UploadContent {
    pub fn text(text: &str) -> UploadContent {
        UploadContent { size: text.len() as u64, reader: Box::new(Cursor::new(text.to_owned())) }
    }

    pub fn open(path: &Path) -> Result<UploadContent, ProvisionFailure> {
        let open = || {
            // The kind is checked before opening, which would block on a named pipe.
            let metadata = path.metadata()?;
            if !metadata.is_file() {
                return Err(io::Error::other("it is not an ordinary file"));
            }
            Ok(UploadContent { size: metadata.len(), reader: Box::new(File::open(path)?) })
        };
        open().map_err(|error| {
            unreadable(&error)
                .quoting("Local path", path.to_string_lossy())
                .hint("A relative path starts at the root module. Use path.module for a module's own files.")
        })
    }

    /// Makes a script that names no interpreter a shell script.
    pub fn with_interpreter_line(mut self) -> Result<UploadContent, ProvisionFailure> {
        let mut start = Vec::new();
        self.reader.by_ref().take(2).read_to_end(&mut start).map_err(|error| unreadable(&error))?;
        let added: &[u8] = if start == b"#!" { b"" } else { b"#!/bin/sh\n" };
        Ok(UploadContent {
            size: self.size + added.len() as u64,
            reader: Box::new(added.chain(Cursor::new(start)).chain(self.reader)),
        })
    }
}

pub fn unreadable(error: &io::Error) -> ProvisionFailure {
    ProvisionFailure::new(format!("A local file cannot be read: {error}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_script_without_an_interpreter_gets_one() {
        for (script, expected) in [("ls", "#!/bin/sh\nls"), ("#!/bin/bash\nls", "#!/bin/bash\nls"), ("", "#!/bin/sh\n")]
        {
            let content = UploadContent::text(script).with_interpreter_line().unwrap();
            assert_eq!(
                (content.size, &*io::read_to_string(content.reader).unwrap()),
                (expected.len() as u64, expected)
            );
        }
    }
}
