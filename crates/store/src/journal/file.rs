//! A journal on disk: an opening line, a header, and then a line for each entry.

use std::fmt::Display;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use terrane_diagnostic::Diagnostic;
use terrane_os::file_lock;
use terrane_os::fs::{create_new_private, sync, write_all_at};

use super::framing::{self, LineError, frame};
use super::{Entry, Fingerprint, JournalHeader};
use crate::encryption::{Cipher, DecryptError, Key};

/// Version 2 adds `skip_destroy` to objects, and `empty_resources` to results.
const VERSION: u64 = 2;

/// The first line, which is never encrypted.
#[derive(Serialize, Deserialize)]
struct OpeningLine {
    terrane_journal: u64,
    /// The key of the other lines, itself encrypted as the state is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    key: Option<Box<RawValue>>,
}

/// A journal that is open for appending, and locked.
pub struct JournalFile {
    path: PathBuf,
    file: File,
    key: Option<Key>,
    written: Mutex<Extent>,
}

/// How far the sound lines of a file go.
#[derive(Clone, Copy)]
struct Extent {
    bytes: u64,
    entries: usize,
}

/// What it takes to append to a journal.
pub struct AppendPoint {
    key: Option<Key>,
    written: Extent,
}

pub struct JournalContents {
    pub header: JournalHeader,
    pub entries: Vec<Entry>,
    /// Whether more was dropped than one torn line at the end.
    pub is_damaged: bool,
    pub append_point: AppendPoint,
}

/// What a reader finds at a journal's path.
pub enum JournalOnDisk {
    Nothing,
    /// Its writer stopped before it had recorded anything.
    Unbegun,
    NotAJournal,
    /// This user may not read it.
    Forbidden(Diagnostic),
    /// Its apply is alive, and holds its lock.
    BeingWritten(Box<JournalContents>),
    /// Its apply has gone.
    Abandoned(Box<JournalContents>),
}

/// Why a journal cannot be used, as a clause.
#[derive(Debug, thiserror::Error)]
enum ParseError {
    #[error("it has format version {0}, from a later Terrane")]
    LaterVersion(u64),
    #[error(transparent)]
    Key(#[from] DecryptError),
    #[error(transparent)]
    Line(#[from] LineError),
}

impl JournalFile {
    pub fn create(path: &Path, header: &JournalHeader, cipher: &Cipher) -> Result<JournalFile, Diagnostic> {
        let failed = |error| unwritable(path, error);
        let (key, wrapped_key) = cipher.new_wrapped_key()?.unzip();
        let mut start = frame(&OpeningLine { terrane_journal: VERSION, key: wrapped_key }, None).map_err(failed)?;
        start.extend(frame(header, key.as_ref()).map_err(failed)?);
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder).map_err(failed)?;
        }
        let file = create_new_private(path).map_err(failed)?;
        let written = Extent { bytes: start.len() as u64, entries: 0 };
        let journal = JournalFile::locked(path, file, AppendPoint { key, written })?;
        write_all_at(&journal.file, &start, 0).map_err(failed)?;
        Ok(journal)
    }

    /// Goes on with a journal that has been read, and cuts off its torn line.
    pub fn resume(path: &Path, point: AppendPoint) -> Result<JournalFile, Diagnostic> {
        let failed = |error| unwritable(path, error);
        let sound_bytes = point.written.bytes;
        let file = OpenOptions::new().write(true).open(path).map_err(failed)?;
        let journal = JournalFile::locked(path, file, point)?;
        journal.file.set_len(sound_bytes).map_err(failed)?;
        Ok(journal)
    }

    /// Goes on with a journal that this run has kept.
    pub fn reopen(path: &Path, cipher: &Cipher) -> Result<JournalFile, Diagnostic> {
        match read(path, cipher)? {
            JournalOnDisk::Abandoned(contents) | JournalOnDisk::BeingWritten(contents) => {
                JournalFile::resume(path, contents.append_point)
            }
            _ => Err(unwritable(path, io::Error::other("It has been changed or removed"))),
        }
    }

    fn locked(path: &Path, file: File, point: AppendPoint) -> Result<JournalFile, Diagnostic> {
        // Some file systems have no locks, and `-lock=false` must work there.
        if let Ok(false) = file_lock::try_lock(&file) {
            return Err(being_written(path));
        }
        Ok(JournalFile { path: path.to_owned(), file, key: point.key, written: Mutex::new(point.written) })
    }

    /// After a failure, the next line takes the place of the torn one.
    pub fn append(&self, entry: Entry) -> Result<(), Diagnostic> {
        self.append_then(entry, |_, _| ())
    }

    /// `then` gets the entry and its number before another can be appended, and so in the order of the file.
    pub fn append_then(&self, entry: Entry, then: impl FnOnce(Entry, usize)) -> Result<(), Diagnostic> {
        let failed = |error| unwritable(&self.path, error);
        let line = frame(&entry, self.key.as_ref()).map_err(failed)?;
        let mut written = self.written.lock();
        write_all_at(&self.file, &line, written.bytes).map_err(failed)?;
        written.bytes += line.len() as u64;
        written.entries += 1;
        then(entry, written.entries);
        Ok(())
    }

    /// Notes a state that holds every entry. It has the shape of a [`super::BeforeWrite`], but never fails: a full
    /// disk must not hold up the save, and without the note a crash costs no more than a needless warning.
    pub fn note_last_snapshot(&self, state: Fingerprint) -> Result<(), Diagnostic> {
        let _ = self.append(Entry::Snapshot { state, entries: self.entry_count() });
        Ok(())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn entry_count(&self) -> usize {
        self.written.lock().entries
    }

    pub fn sync(&self) -> Result<(), Diagnostic> {
        sync(&self.file).map_err(|error| unwritable(&self.path, error))
    }

    /// Makes the file's name survive a power cut, on file systems that can be asked to.
    pub fn sync_name(&self) {
        if let Ok(folder) = File::open(self.path.with_file_name(".")) {
            let _ = folder.sync_all();
        }
    }

    pub fn remove(&self) -> Result<(), Diagnostic> {
        remove(&self.path)
    }
}

impl Drop for JournalFile {
    fn drop(&mut self) {
        let _ = file_lock::unlock(&self.file);
    }
}

pub fn remove(path: &Path) -> Result<(), Diagnostic> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(unwritable(path, error)),
        _ => Ok(()),
    }
}

/// Gives a journal a name under which nothing reads it, and gives that name.
pub fn set_aside(path: &Path) -> Result<PathBuf, Diagnostic> {
    let kept = path.with_added_extension(format!("{}.kept", jiff::Timestamp::now().as_millisecond()));
    fs::rename(path, &kept).map_err(|error| unwritable(path, error))?;
    Ok(kept)
}

pub fn read(path: &Path, cipher: &Cipher) -> Result<JournalOnDisk, Diagnostic> {
    let mut file = match File::open(path) {
        Ok(file) => file,
        Err(error) => {
            return match error.kind() {
                ErrorKind::NotFound | ErrorKind::NotADirectory => Ok(JournalOnDisk::Nothing),
                ErrorKind::PermissionDenied => Ok(JournalOnDisk::Forbidden(unreadable(path, error))),
                _ => Err(unreadable(path, error)),
            };
        }
    };
    let is_being_written = file_lock::is_locked(&file);
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map_err(|error| unreadable(path, error))?;
    Ok(match parse(&bytes, cipher).map_err(|error| unreadable(path, error))? {
        Some(contents) if is_being_written => JournalOnDisk::BeingWritten(Box::new(contents)),
        Some(contents) => JournalOnDisk::Abandoned(Box::new(contents)),
        None if is_being_written => JournalOnDisk::Nothing,
        None if has_damaged_line(&bytes) => JournalOnDisk::NotAJournal,
        None => JournalOnDisk::Unbegun,
    })
}

/// Reads up to the first line that is torn or damaged. `None` if that comes before the end of the header.
fn parse(bytes: &[u8], cipher: &Cipher) -> Result<Option<JournalContents>, ParseError> {
    let mut payloads = Vec::new();
    let mut sound_bytes = 0;
    for line in framing::lines(bytes) {
        let Some(payload) = framing::payload(line) else { break };
        payloads.push(payload);
        sound_bytes += line.len();
    }
    let [opening, header, entry_payloads @ ..] = payloads.as_slice() else { return Ok(None) };
    let opening: OpeningLine = framing::decode(opening, None)?;
    if opening.terrane_journal > VERSION {
        return Err(ParseError::LaterVersion(opening.terrane_journal));
    }
    let key = cipher.unwrap_key(opening.key.as_deref())?;
    let header = framing::decode(header, key.as_ref())?;
    let mut entries = Vec::with_capacity(entry_payloads.len());
    for payload in entry_payloads {
        entries.push(framing::decode(payload, key.as_ref())?);
    }
    let append_point = AppendPoint { key, written: Extent { bytes: sound_bytes as u64, entries: entries.len() } };
    Ok(Some(JournalContents { header, entries, is_damaged: has_damaged_line(&bytes[sound_bytes..]), append_point }))
}

/// A line that was merely torn has no end.
fn has_damaged_line(bytes: &[u8]) -> bool {
    framing::lines(bytes).any(|line| line.ends_with(b"\n") && framing::payload(line).is_none())
}

pub fn being_written(path: &Path) -> Diagnostic {
    Diagnostic::error("Another apply is changing this state")
        .detail(format!("It is still writing the journal {}, and one of the two runs would be lost.", path.display()))
        .hint("Wait for it to finish, and leave out -lock=false.")
}

fn unreadable(path: &Path, cause: impl Display) -> Diagnostic {
    Diagnostic::error(format!("Cannot read the journal {}", path.display()))
        .detail(format!("It holds what an unfinished apply did, which the state may lack: {cause}."))
        .hint("Run the command again as that apply was run: by the same user, release and encryption keys.")
}

fn unwritable(path: &Path, error: io::Error) -> Diagnostic {
    Diagnostic::error(format!("Cannot write the journal {}", path.display()))
        .detail(format!("{error}. Nothing is started that could not be recorded."))
        .hint("Free some space or fix the folder's permissions, then run the command again.")
}
