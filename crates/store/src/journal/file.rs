//! A journal on disk: lines that each start with their own checksum.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use terrane_diagnostic::Diagnostic;
use terrane_os::file_lock;
use terrane_os::fs::{create_new_private, write_all_at};

use super::{Entry, Fingerprint, Header};
use crate::encryption::{Cipher, Key};

/// Version 2 adds `skip_destroy` to objects, and `empty_resources` to results.
const VERSION: u64 = 2;
/// Eight hexadecimal digits and a space.
const CHECKSUM_LENGTH: usize = 9;

/// The first line, which is never encrypted.
#[derive(Serialize, Deserialize)]
struct Opening {
    terrane_journal: u64,
    /// The key of the other lines, itself encrypted as the state is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    key: Option<Box<RawValue>>,
}

/// Open for appending, and locked.
pub struct JournalFile {
    path: PathBuf,
    file: File,
    key: Option<Key>,
    end: Mutex<End>,
}

#[derive(Clone, Copy, Default)]
pub struct End {
    bytes: u64,
    entries: usize,
}

pub struct Contents {
    pub header: Header,
    pub entries: Vec<Entry>,
    /// Whether more was dropped than one torn line at the end.
    pub damaged: bool,
    pub resume: Resume,
}

/// What it takes to append to a journal that was read.
pub struct Resume {
    key: Option<Key>,
    end: End,
}

pub enum Found {
    Nothing,
    /// Its writer stopped before it had recorded anything.
    Unbegun,
    NotAJournal,
    /// This user may not read it.
    Forbidden(Diagnostic),
    Journal {
        contents: Box<Contents>,
        being_written: bool,
    },
}

impl JournalFile {
    pub fn create(path: &Path, header: &Header, cipher: &Cipher) -> Result<JournalFile, Diagnostic> {
        let failed = |error| unwritable(path, error);
        let (key, wrapped) = cipher.new_wrapped_key()?.unzip();
        let mut start = frame(&Opening { terrane_journal: VERSION, key: wrapped }, None).map_err(failed)?;
        start.extend(frame(header, key.as_ref()).map_err(failed)?);
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(failed)?;
        let file = create_new_private(path).map_err(failed)?;
        let end = End { bytes: start.len() as u64, entries: 0 };
        let journal = JournalFile::locked(path, file, Resume { key, end })?;
        write_all_at(&journal.file, &start, 0).map_err(failed)?;
        Ok(journal)
    }

    pub fn resume(path: &Path, resume: Resume) -> Result<JournalFile, Diagnostic> {
        let file = OpenOptions::new().write(true).open(path).map_err(|error| unwritable(path, error))?;
        let journal = JournalFile::locked(path, file, resume)?;
        journal.file.set_len(journal.end.lock().bytes).map_err(|error| unwritable(path, error))?;
        Ok(journal)
    }

    /// Goes on with a journal that this run has kept.
    pub fn reopen(path: &Path, cipher: &Cipher) -> Result<JournalFile, Diagnostic> {
        match read(path, cipher)? {
            Found::Journal { contents, .. } => JournalFile::resume(path, contents.resume),
            _ => Err(unwritable(path, io::Error::other("It has been changed or removed"))),
        }
    }

    fn locked(path: &Path, file: File, Resume { key, end }: Resume) -> Result<JournalFile, Diagnostic> {
        // Some file systems have no locks, and `-lock=false` must work there.
        if let Ok(false) = file_lock::try_lock(&file) {
            return Err(being_written(path));
        }
        Ok(JournalFile { path: path.to_owned(), file, key, end: Mutex::new(end) })
    }

    /// `written` gets the entry and its number, in the order of the file. After a failure the next line takes the
    /// place of the torn one.
    pub fn append(&self, entry: Entry, written: impl FnOnce(Entry, usize)) -> Result<(), Diagnostic> {
        let line = frame(&entry, self.key.as_ref()).map_err(|error| unwritable(&self.path, error))?;
        let mut end = self.end.lock();
        write_all_at(&self.file, &line, end.bytes).map_err(|error| unwritable(&self.path, error))?;
        *end = End { bytes: end.bytes + line.len() as u64, entries: end.entries + 1 };
        written(entry, end.entries);
        Ok(())
    }

    /// Notes a state that holds every entry. It never fails: a full disk must not hold up the save, and without the
    /// note a crash costs no more than a needless warning.
    pub fn note_last_snapshot(&self, state: Fingerprint) -> Result<(), Diagnostic> {
        let _ = self.append(Entry::Snapshot { state, entries: self.entries() }, |_, _| ());
        Ok(())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn entries(&self) -> usize {
        self.end.lock().entries
    }

    pub fn sync(&self) -> Result<(), Diagnostic> {
        self.file.sync_data().map_err(|error| unwritable(&self.path, error))
    }

    /// Makes the file's name survive a power cut, on file systems that can be asked to.
    pub fn sync_name(&self) {
        let _ = File::open(self.path.with_file_name(".")).and_then(|folder| folder.sync_all());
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
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(unwritable(path, error)),
        _ => Ok(()),
    }
}

pub fn read(path: &Path, cipher: &Cipher) -> Result<Found, Diagnostic> {
    let unreadable = |cause: &dyn std::fmt::Display| {
        Diagnostic::error(format!("Cannot read the journal {}", path.display()))
            .detail(format!("It holds what an unfinished apply did, which the state may lack: {cause}."))
            .hint("Run the command again as that apply was run: by the same user, release and encryption keys.")
    };
    let mut file = match File::open(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(Found::Nothing);
        }
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            return Ok(Found::Forbidden(unreadable(&error)));
        }
        other => other.map_err(|error| unreadable(&error))?,
    };
    let being_written = file_lock::is_locked(&file);
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map_err(|error| unreadable(&error))?;
    Ok(match parse(&bytes, cipher).map_err(|cause| unreadable(&cause))? {
        Some(contents) => Found::Journal { contents: Box::new(contents), being_written },
        None if being_written => Found::Nothing,
        None if bytes
            .split_inclusive(|byte| *byte == b'\n')
            .all(|line| !line.ends_with(b"\n") || payload(line).is_some()) =>
        {
            Found::Unbegun
        }
        None => Found::NotAJournal,
    })
}

fn parse(bytes: &[u8], cipher: &Cipher) -> Result<Option<Contents>, String> {
    let mut length = 0;
    let mut lines =
        bytes.split_inclusive(|byte| *byte == b'\n').map_while(|line| payload(line).inspect(|_| length += line.len()));
    let (Some(opening), Some(header)) = (lines.next(), lines.next()) else { return Ok(None) };
    let opening: Opening = unframe(opening, None)?;
    if opening.terrane_journal > VERSION {
        return Err(format!("it has format version {}, from a later Terrane", opening.terrane_journal));
    }
    let key = cipher.unwrap_key(opening.key.as_deref())?;
    let header = unframe(header, key.as_ref())?;
    let entries: Vec<Entry> = lines.map(|line| unframe(line, key.as_ref())).collect::<Result<_, _>>()?;
    let damaged = bytes[length..].contains(&b'\n');
    let resume = Resume { key, end: End { bytes: length as u64, entries: entries.len() } };
    Ok(Some(Contents { header, entries, damaged, resume }))
}

fn frame(content: &impl Serialize, key: Option<&Key>) -> io::Result<Vec<u8>> {
    let mut line = Vec::with_capacity(1024);
    line.resize(CHECKSUM_LENGTH, b' ');
    serde_json::to_writer(&mut line, content)?;
    if let Some(key) = key {
        let sealed = key.seal(line.split_off(CHECKSUM_LENGTH), &[]).map_err(io::Error::other)?;
        line.extend(BASE64_STANDARD.encode(sealed).bytes());
    }
    let checksum = checksum(&line[CHECKSUM_LENGTH..]);
    line[..checksum.len()].copy_from_slice(&checksum);
    line.push(b'\n');
    Ok(line)
}

fn checksum(payload: &[u8]) -> [u8; CHECKSUM_LENGTH] {
    let sum = crc32fast::hash(payload);
    std::array::from_fn(|at| if at < 8 { b"0123456789abcdef"[(sum >> (28 - 4 * at)) as usize & 15] } else { b' ' })
}

/// `None` for a torn or damaged line.
fn payload(line: &[u8]) -> Option<&[u8]> {
    let (stated, payload) = line.strip_suffix(b"\n")?.split_at_checked(CHECKSUM_LENGTH)?;
    (stated == checksum(payload)).then_some(payload)
}

fn unframe<T: DeserializeOwned>(payload: &[u8], key: Option<&Key>) -> Result<T, String> {
    let parsed = match key {
        Some(key) => {
            let plain = BASE64_STANDARD.decode(payload).ok().and_then(|sealed| key.open(sealed, &[]));
            serde_json::from_slice(&plain.ok_or("a line of it does not decrypt")?)
        }
        None => serde_json::from_slice(payload),
    };
    parsed.map_err(|error| format!("a line of it is not understood ({error})"))
}

pub fn being_written(path: &Path) -> Diagnostic {
    Diagnostic::error("Another apply is changing this state")
        .detail(format!("It is still writing the journal {}, and one of the two runs would be lost.", path.display()))
        .hint("Wait for it to finish, and leave out -lock=false.")
}

pub fn unwritable(path: &Path, error: io::Error) -> Diagnostic {
    Diagnostic::error(format!("Cannot write the journal {}", path.display()))
        .detail(format!("{error}. Nothing is started that could not be recorded."))
        .hint("Free some space or fix the folder's permissions, then run the command again.")
}
