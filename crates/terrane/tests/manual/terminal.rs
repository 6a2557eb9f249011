//! The binary, as a reader runs it in an empty folder.

use std::fs;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::page::read_text;

/// All that a shell needs to start, on any system.
const INHERITED: [&str; 2] = ["PATH", "SYSTEMROOT"];

pub struct Terminal {
    folder: TempDir,
    home: TempDir,
}

pub struct Outcome {
    pub status: Option<i32>,
    /// Standard output and standard error, in the order of their writing.
    pub screen: String,
}

impl Terminal {
    pub fn open() -> Terminal {
        Terminal { folder: tempfile::tempdir().unwrap(), home: tempfile::tempdir().unwrap() }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn terrane(&self, arguments: &[&str], typed: &str) -> Outcome {
        let mut keyboard = tempfile::tempfile().unwrap();
        keyboard.write_all(typed.as_bytes()).unwrap();
        keyboard.rewind().unwrap();
        let screen_path = self.home.path().join("screen");
        let screen = fs::File::create(&screen_path).unwrap();
        let status = Command::new(env!("CARGO_BIN_EXE_terrane"))
            .args(arguments)
            .current_dir(self.folder())
            .env_clear()
            .envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
            .envs(["HOME", "USERPROFILE", "APPDATA", "TMP"].map(|name| (name, self.home.path())))
            .stdin(keyboard)
            .stdout(screen.try_clone().unwrap())
            .stderr(screen)
            .status()
            .unwrap();
        Outcome { status: status.code(), screen: read_text(&screen_path) }
    }
}
