//! Between a `State` and a backend's bytes: encryption, serial and lineage, the backup, and a leftover journal.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Sink, Source};
use terrane_model::State;
use terrane_os::fs::{PRIVATE, create_with_mode, mode_of};

use super::fence::{Fence, Ousting, Recognise, Refusal};
use super::reading::decode_state;
use crate::backend::Slot;
use crate::encryption::Cipher;
use crate::journal::{Fingerprint, Header, JournalFile, Leftover, Note, Search};

/// Where the state goes before its first change.
pub enum Backup {
    None,
    /// At this path with `.backup` added.
    Beside(PathBuf),
    At(PathBuf),
}

pub struct Keeper {
    pub slot: Arc<dyn Slot>,
    pub backup: Backup,
    pub cipher: Cipher,
    pub is_locked: bool,
    /// An apply has ended and left its journal, which the next round of the same run goes on with.
    pub has_kept_journal: bool,
    /// The backend has not taken a journal, and the user has been told. Later rounds do not try again.
    pub journal_stays_local: bool,
    fence: Fence,
    /// Where a new journal goes, and then any other place where one may be found.
    journal_paths: Vec<PathBuf>,
    has_read: bool,
    stored: Option<Stored>,
    /// The last write, if it failed. It may have landed all the same.
    attempted: Option<State>,
    leftover: Option<Leftover>,
    /// The stored state's, or the one that a new state gets.
    lineage: String,
    /// The highest that was stored, or that a failed write may have stored.
    serial: u64,
}

struct Stored {
    state: State,
    fingerprint: Fingerprint,
    /// It was opened by a fallback method, and is to be encrypted anew.
    has_old_key: bool,
}

/// Why a state was not stored.
pub enum Unstored {
    Ousted(Ousting),
    Failed(Diagnostic),
}

impl From<Diagnostic> for Unstored {
    fn from(failure: Diagnostic) -> Unstored {
        Unstored::Failed(failure)
    }
}

impl Keeper {
    pub fn new(slot: Arc<dyn Slot>, cipher: &Cipher, journal_paths: Vec<PathBuf>, backup: Backup) -> Keeper {
        Keeper {
            fence: Fence::new(slot.clone()),
            slot,
            backup,
            cipher: cipher.clone(),
            is_locked: false,
            has_kept_journal: false,
            journal_stays_local: false,
            journal_paths,
            has_read: false,
            stored: None,
            attempted: None,
            leftover: None,
            lineage: String::new(),
            serial: 0,
        }
    }

    pub fn read(&mut self, sink: &Sink) -> Result<Option<State>, Diagnostic> {
        self.has_read = false;
        self.has_kept_journal = false;
        self.attempted = None;
        let location = self.slot.location();
        let bytes = self.fence.read().map_err(|fault| {
            Diagnostic::error("Cannot read the state")
                .detail(format!("Reading {location} failed: {fault}."))
                .hint("Check that the backend can be reached, and that you may read from it.")
        })?;
        self.stored = Stored::open(bytes.unwrap_or_default(), &location, &self.cipher, sink)?;
        let stored = self.stored.as_ref().map(|stored| (&stored.state, stored.fingerprint));
        let path = self.journal_paths.iter().find(|path| path.exists()).unwrap_or(&self.journal_paths[0]);
        let search = Search { path, shelf: self.slot.shelf(), cipher: &self.cipher, stored, is_locked: self.is_locked };
        self.leftover = Some(Leftover::find(search, sink)?);
        self.serial = stored.map_or(0, |(state, _)| state.serial);
        let state = self.view().cloned();
        let lineage = state.as_ref().map(|state| state.lineage.clone()).filter(|lineage| !lineage.is_empty());
        self.lineage = lineage.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        self.has_read = true;
        Ok(state)
    }

    /// What is stored now, whoever wrote it, if it can be read. Unlike `read`, it gives no right to write over that.
    pub fn peek(&self) -> Option<State> {
        let bytes = self.slot.read().ok()??.bytes;
        Some(Stored::open(bytes, "", &self.cipher, &Sink::ignoring()).ok()??.state)
    }

    pub fn lineage(&self) -> &str {
        &self.lineage
    }

    fn view(&self) -> Option<&State> {
        let recovered = self.leftover.as_ref().and_then(|leftover| leftover.recovered.as_ref());
        recovered.or(self.stored.as_ref().map(|stored| &stored.state))
    }

    pub fn current(&self) -> State {
        self.view().cloned().unwrap_or_default()
    }

    /// Gets ready to write: what is stored is known to be sound, and no journal is in the way.
    pub fn settle(&mut self, sink: &Sink) -> Result<(), Unstored> {
        if !self.has_read {
            self.read(sink)?;
        }
        let Some(leftover) = self.leftover.take() else { return Ok(()) };
        let slot = self.slot.clone();
        let stored = self.stored.as_ref().map(|stored| stored.state.clone());
        let store = |state: State, note: Note| self.put(State { lineage: self.lineage.clone(), ..state }, note);
        leftover.retire(stored.as_ref(), slot.shelf(), store, sink).inspect_err(|_| self.has_read = false)
    }

    pub fn begin_journal(&mut self) -> Result<JournalFile, Diagnostic> {
        let path = &self.journal_paths[0];
        if std::mem::take(&mut self.has_kept_journal) {
            return JournalFile::reopen(path, &self.cipher);
        }
        let header =
            Header { lineage: self.lineage.clone(), base: self.stored.as_ref().map(|stored| stored.fingerprint) };
        JournalFile::create(path, &header, &self.cipher)
    }

    /// For a state that has been deleted.
    pub fn discard_journal(self) {
        if let Some(leftover) = self.leftover {
            leftover.discard(self.slot.shelf());
        }
        for path in &self.journal_paths {
            let _ = std::fs::remove_file(path);
        }
    }

    /// `note` is called before the write. If there is nothing to write, it is told of the stored state.
    pub fn save(&mut self, state: &State, note: Note) -> Result<(), Unstored> {
        let is_same = |stored: &&Stored| {
            !stored.has_old_key
                && self.attempted.is_none()
                && self.lineage_of(state) == stored.state.lineage
                && stored.state.recovers_the_same_as(state)
                && stored.state.says_the_same_as(state)
        };
        match self.stored.as_ref().filter(is_same) {
            None => self.put(self.successor(state), note),
            // Terraform brings a local file to its own layout even when nothing has changed.
            Some(stored) if self.slot.is_file() && !stored.is_in_our_layout() => {
                let state = State { lineage: self.lineage.clone(), serial: stored.state.serial, ..state.clone() };
                self.overwrite(state, note)
            }
            Some(stored) => Ok(note(stored.fingerprint)?),
        }
    }

    /// Whether something else has written the state. A backend that does not answer counts as a no.
    pub fn is_overtaken(&mut self) -> bool {
        matches!(self.through_fence(Fence::catch_up), Err(Unstored::Ousted(_)))
    }

    fn lineage_of<'a>(&'a self, state: &'a State) -> &'a str {
        if state.lineage.is_empty() { &self.lineage } else { &state.lineage }
    }

    fn successor(&self, state: &State) -> State {
        let serial = state.serial.max(self.serial.saturating_add(1));
        State { lineage: self.lineage_of(state).to_owned(), serial, ..state.clone() }
    }

    fn put(&mut self, state: State, note: Note) -> Result<(), Unstored> {
        self.back_up()?;
        self.overwrite(state, note)
    }

    fn overwrite(&mut self, state: State, note: Note) -> Result<(), Unstored> {
        let (bytes, fingerprint) = encode(&state, &self.cipher)?;
        note(fingerprint)?;
        self.serial = state.serial;
        if let Err(failure) = self.through_fence(|fence, recognise| fence.write(&bytes, recognise)) {
            self.attempted = Some(state);
            return Err(failure);
        }
        self.attempted = None;
        self.lineage.clone_from(&state.lineage);
        self.stored = Some(Stored { state, fingerprint, has_old_key: false });
        Ok(())
    }

    pub fn clear(&mut self) -> Result<(), Unstored> {
        self.back_up()?;
        self.has_read = false;
        self.through_fence(|fence, recognise| fence.write(&[], recognise))
    }

    fn through_fence<T>(
        &mut self,
        step: impl FnOnce(&mut Fence, Recognise) -> Result<T, Refusal>,
    ) -> Result<T, Unstored> {
        let recognise = |bytes| {
            let Ok(Some(found)) = Stored::open(bytes, "", &self.cipher, &Sink::ignoring()) else { return false };
            let mut ours = self.stored.iter().map(|stored| &stored.state).chain(&self.attempted);
            ours.any(|state| differ_only_in_layout(state, &found.state))
        };
        step(&mut self.fence, &recognise).map_err(|refusal| match refusal {
            Refusal::Ousted(ousting) => Unstored::Ousted(ousting),
            Refusal::Failed(fault) => Diagnostic::error("Failed to save state")
                .detail(format!("Writing {} failed: {fault}.", self.slot.location()))
                .hint("Check that the backend can be reached, has room, and lets you write.")
                .into(),
        })
    }

    fn back_up(&mut self) -> Result<(), Diagnostic> {
        let path = match &self.backup {
            Backup::None => return Ok(()),
            Backup::Beside(state) => state.with_added_extension("backup"),
            Backup::At(path) => path.clone(),
        };
        if let Some(stored) = &self.stored {
            // A state that is being encrypted must not leave a plain copy behind.
            let original = if stored.has_old_key { None } else { self.slot.read().ok().flatten() };
            let bytes = match original {
                Some(original) => original.bytes,
                None => encode(&stored.state, &self.cipher)?.0,
            };
            let mode = Path::new(&self.slot.location()).metadata().map_or(PRIVATE, |state| mode_of(&state) | PRIVATE);
            let file = create_with_mode(&path, mode);
            file.and_then(|mut file| file.write_all(&bytes)).map_err(|error| {
                Diagnostic::error("Failed to save state")
                    .detail(format!("Writing the backup {} failed: {error}.", path.display()))
                    .hint("Free some space, or give -backup another file, or \"-\" for none.")
            })?;
        }
        self.backup = Backup::None;
        Ok(())
    }

    /// A state that the backend would not take, numbered so that `state push` accepts it.
    pub fn for_pushing(&self, state: &State) -> State {
        let state = self.successor(state);
        // A replay of the journal counts as one serial too.
        State { serial: state.serial.saturating_add(1), ..state }
    }

    /// A state that could erase another run's work, numbered so that `state push` refuses it.
    pub fn never_for_pushing(&self, state: &State) -> State {
        State { serial: 0, ..self.successor(state) }
    }
}

/// The bytes to store, and the fingerprint of their plain text.
pub fn encode(state: &State, cipher: &Cipher) -> Result<(Vec<u8>, Fingerprint), Diagnostic> {
    let text =
        state.to_json().map_err(|error| Diagnostic::error("Failed to encode state").detail(format!("{error}.")))?;
    let fingerprint = Fingerprint::of(state.serial, &text);
    Ok((cipher.encrypt_state(text.into_bytes(), state)?, fingerprint))
}

/// A server may reorder members, and drop the `terrane` key.
fn differ_only_in_layout(one: &State, other: &State) -> bool {
    let contents = |state: &State| {
        let mut json: serde_json::Value = serde_json::from_str(&state.to_json().ok()?).ok()?;
        json.as_object_mut()?.remove("terrane");
        Some(json)
    };
    one.serial == other.serial && contents(one).is_some_and(|one| contents(other) == Some(one))
}

impl Stored {
    fn open(bytes: Vec<u8>, location: &str, cipher: &Cipher, sink: &Sink) -> Result<Option<Stored>, Diagnostic> {
        if bytes.is_empty() {
            return Ok(None);
        }
        let (plain, has_old_key) =
            cipher.open(bytes).map_err(|cause| crate::encryption::locked_out(location, &cause))?;
        let source = Source::decode(location, &plain);
        drop(plain);
        Ok(decode_state(&source, sink)?.map(|state| Stored {
            fingerprint: Fingerprint::of(state.serial, source.text()),
            state,
            has_old_key,
        }))
    }

    fn is_in_our_layout(&self) -> bool {
        self.state.to_json().is_ok_and(|text| Fingerprint::of(self.state.serial, &text) == self.fingerprint)
    }
}
