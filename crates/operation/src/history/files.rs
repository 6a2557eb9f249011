//! The files of the history. A run that has ended is one document. One that has not is a heading, and then a line for
//! each note, in a file that its run keeps locked.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use terrane_diagnostic::Diagnostic;
use terrane_model::history::{PastRun, VERSION, command_of};
use terrane_os::file_lock;
use terrane_store::Cipher;

use super::draft::{Draft, TimedNote};

pub const MOST_RUNS: usize = 200;
const MOST_BYTES: u64 = 32 << 20;
const CLOSED: &str = "json";
const OPEN: &str = "open";

pub struct Files {
    pub folder: PathBuf,
    pub cipher: Cipher,
}

/// Why a run cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("{0}.")]
    File(#[from] io::Error),
    #[error("{}. {}", .0.summary, .0.detail)]
    Encrypted(Diagnostic),
    #[error("A later release of Terrane wrote it.")]
    TooNew,
    #[error("It is damaged: {0}.")]
    Damaged(#[from] serde_json::Error),
}

impl Files {
    /// Gives the file to append notes to.
    pub fn open(&self, name: &str, heading: &PastRun) -> io::Result<File> {
        self.write(&self.folder.join(format!("{name}.{OPEN}")), &self.line(heading)?)
    }

    pub fn append(&self, mut file: &File, note: &TimedNote) -> io::Result<()> {
        file.write_all(&self.line(note)?)
    }

    pub fn close(&self, name: &str, run: &PastRun) -> io::Result<()> {
        self.replace_open(&self.folder.join(format!("{name}.{OPEN}")), run)?;
        self.forget_the_oldest()
    }

    fn replace_open(&self, open: &Path, run: &PastRun) -> io::Result<()> {
        self.write(&open.with_extension(CLOSED), &self.line(run)?)?;
        // If it stays, the closed file still counts in its place.
        let _ = fs::remove_file(open);
        Ok(())
    }

    /// Turns the notes of killed runs into records, which are of bounded size.
    pub fn close_abandoned(&self) {
        for path in self.paths().unwrap_or_default().iter().filter(|path| has_extension(path, OPEN)) {
            if path.with_extension(CLOSED).exists() {
                let _ = fs::remove_file(path);
            } else if File::open(path).is_ok_and(|file| !file_lock::is_locked(&file))
                && let Ok(run) = self.load(path)
            {
                // It can still be read as it is.
                let _ = self.replace_open(path, &run);
            }
        }
    }

    /// Brings every run that can be read under the present key, so that none stays in clear, and none is locked out
    /// when a `fallback` goes. They then share one salt, so reading them derives one key.
    pub fn encrypt_anew(&self) -> io::Result<()> {
        if !self.cipher.is_configured() || !self.folder.exists() {
            return Ok(());
        }
        for path in self.paths()?.iter().filter(|path| has_extension(path, CLOSED)) {
            if let Ok(plain) = self.cipher.decrypt_if_encrypted(fs::read(path)?) {
                self.write(path, &self.encrypt(plain)?)?;
            }
        }
        Ok(())
    }

    pub fn load(&self, path: &Path) -> Result<PastRun, Unreadable> {
        let stored = fs::read(path)?;
        if has_extension(path, CLOSED) {
            return self.decode_run(&stored);
        }
        let mut lines = stored.split(|byte| *byte == b'\n');
        let mut draft = Draft::new(self.decode_run(lines.next().unwrap_or_default())?);
        // A kill may have cut the last line.
        for note in lines.map_while(|line| serde_json::from_slice(&self.decrypt(line).ok()?).ok()) {
            draft.take(note);
        }
        Ok(draft.into_run())
    }

    fn decode_run(&self, stored: &[u8]) -> Result<PastRun, Unreadable> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let plain = self.decrypt(stored)?;
        if let Ok(Versioned { version }) = serde_json::from_slice(&plain)
            && version > VERSION
        {
            return Err(Unreadable::TooNew);
        }
        let mut run: PastRun = serde_json::from_slice(&plain)?;
        // The first version held only applies.
        if run.command.is_empty() {
            run.command = command_of(run.mode).into();
        }
        Ok(run)
    }

    fn decrypt(&self, stored: &[u8]) -> Result<Vec<u8>, Unreadable> {
        self.cipher.decrypt_if_encrypted(stored.to_vec()).map_err(Unreadable::Encrypted)
    }

    fn encrypt(&self, plain: Vec<u8>) -> io::Result<Vec<u8>> {
        self.cipher.encrypt(plain).map_err(|error| io::Error::other(error.summary.clone()))
    }

    fn line(&self, contents: &impl Serialize) -> io::Result<Vec<u8>> {
        let mut line = self.encrypt(serde_json::to_vec(contents)?)?;
        line.push(b'\n');
        Ok(line)
    }

    /// The file is locked for as long as it stays open, where the file system can do that.
    fn write(&self, path: &Path, stored: &[u8]) -> io::Result<File> {
        fs::create_dir_all(&self.folder)?;
        let mut file = terrane_os::fs::private_scratch_file(&self.folder)?;
        let _ = file_lock::try_lock(file.as_file());
        file.write_all(stored)?;
        Ok(file.persist(path)?)
    }

    /// Oldest first, since a name begins with its time.
    fn paths(&self) -> io::Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let path = entry?.path();
            if has_extension(&path, CLOSED) || has_extension(&path, OPEN) {
                paths.push(path);
            }
        }
        paths.sort();
        Ok(paths)
    }

    /// One file for each run, oldest first. A closed file sorts before the open one that it has replaced.
    pub fn list(&self) -> io::Result<Vec<PathBuf>> {
        let mut paths = self.paths()?;
        paths.dedup_by(|later, earlier| later.file_stem() == earlier.file_stem());
        Ok(paths)
    }

    fn forget_the_oldest(&self) -> io::Result<()> {
        let mut bytes = 0;
        for (newer_runs, path) in self.list()?.iter().rev().enumerate() {
            bytes += fs::metadata(path).map_or(0, |metadata| metadata.len());
            if newer_runs >= MOST_RUNS || bytes > MOST_BYTES {
                // Another workspace's run may have just removed it.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension == wanted)
}
