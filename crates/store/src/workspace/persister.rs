//! Loads and saves the state in one slot: its serial and lineage, its backup, and a journal that an apply has left.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink};
use terrane_model::State;

use super::backup::{self, Backup};
use super::fence::{FenceError, IsOurs, Ousting, WriteFence};
use super::stored::{StoredState, decode_quietly, differ_only_in_layout, encode};
use crate::backend::Slot;
use crate::encryption::Cipher;
use crate::journal::{BeforeWrite, JournalFile, JournalHeader, JournalSearch, Leftover};

/// Remembers what was last read or written, which decides whether the next save is a change, and what serial it gets.
pub struct Persister {
    pub slot: Arc<dyn Slot>,
    pub backup: Backup,
    pub cipher: Cipher,
    pub is_locked: bool,
    /// An apply has ended and left its journal, which the next round of the same run goes on with.
    pub has_kept_journal: bool,
    /// The backend has not taken a journal, and the user has been told. Later rounds do not try again.
    pub journal_stays_local: bool,
    fence: WriteFence,
    /// Where a new journal goes, and then any other place where one may be found.
    journal_paths: Vec<PathBuf>,
    /// Whether the fields below describe what is stored. Nothing is written until they do.
    has_read: bool,
    has_written: bool,
    stored: Option<StoredState>,
    /// The last write, if it failed. It may have landed all the same.
    attempted: Option<State>,
    leftover: Option<Leftover>,
    /// The stored state's, or the one that a new state gets.
    lineage: String,
    /// The highest that was stored, or that a failed write may have stored.
    serial: u64,
}

/// Why a state was not stored.
pub enum SaveError {
    Ousted(Ousting),
    Failed(Diagnostic),
}

impl SaveError {
    /// For a write that is not an apply's, and so has no work to rescue.
    pub fn explain(self, location: &str) -> Diagnostic {
        match self {
            SaveError::Failed(failure) => failure,
            SaveError::Ousted(ousting) => Diagnostic::error("Failed to save state")
                .detail(format!("{} Nothing was written.", ousting.describe(location)))
                .hint("Run the command again once the other run has ended."),
        }
    }
}

impl From<Diagnostic> for SaveError {
    fn from(failure: Diagnostic) -> SaveError {
        SaveError::Failed(failure)
    }
}

impl Persister {
    pub fn new(slot: Arc<dyn Slot>, cipher: &Cipher, journal_paths: Vec<PathBuf>, backup: Backup) -> Persister {
        Persister {
            fence: WriteFence::new(slot.clone()),
            slot,
            backup,
            cipher: cipher.clone(),
            is_locked: false,
            has_kept_journal: false,
            journal_stays_local: false,
            journal_paths,
            has_read: false,
            has_written: false,
            stored: None,
            attempted: None,
            leftover: None,
            lineage: String::new(),
            serial: 0,
        }
    }

    /// The stored state, with any leftover journal replayed on it. Later writes go on top of this one.
    pub fn read(&mut self, sink: &Sink) -> Result<Option<State>, Reported> {
        self.has_read = false;
        self.has_kept_journal = false;
        self.attempted = None;
        self.stored = self.fetch(sink)?;
        self.leftover = Some(self.find_leftover(sink)?);
        self.serial = match &self.stored {
            Some(stored) => stored.state.serial,
            None => 0,
        };
        let state = self.latest().cloned();
        self.lineage = match &state {
            Some(state) if !state.lineage.is_empty() => state.lineage.clone(),
            _ => uuid::Uuid::new_v4().to_string(),
        };
        self.has_read = true;
        Ok(state)
    }

    fn fetch(&mut self, sink: &Sink) -> Result<Option<StoredState>, Reported> {
        let location = self.slot.location();
        match self.fence.read() {
            Ok(Some(bytes)) => StoredState::decode(bytes, &location, &self.cipher, sink),
            Ok(None) => Ok(None),
            Err(error) => Err(sink.fail(
                error.titled(
                    Diagnostic::error("Cannot read the state")
                        .detail(format!("Reading {location} failed: {error}."))
                        .hint("Check that the backend can be reached, and that you may read from it."),
                ),
            )),
        }
    }

    fn find_leftover(&self, sink: &Sink) -> Result<Leftover, Reported> {
        let search = JournalSearch {
            path: self.journal_paths.iter().find(|path| path.exists()).unwrap_or(&self.journal_paths[0]),
            piece_store: self.slot.piece_store(),
            cipher: &self.cipher,
            stored: self.stored.as_ref().map(|stored| &stored.state),
            fingerprint: self.stored.as_ref().map(|stored| stored.fingerprint),
            is_locked: self.is_locked,
        };
        Leftover::find(search, sink)
    }

    /// What is stored now, whoever wrote it, if it can be read. Unlike `read`, it gives no right to write over that.
    pub fn peek(&self) -> Option<State> {
        let Ok(Some(found)) = self.slot.read() else { return None };
        decode_quietly(found.bytes, &self.cipher)
    }

    pub fn lineage(&self) -> &str {
        &self.lineage
    }

    /// That of `current`, if there is a state.
    pub fn serial(&self) -> Option<u64> {
        self.latest().map(|state| state.serial)
    }

    /// The state as it was last read or saved. It is empty if there is none.
    pub fn current(&self) -> State {
        self.latest().cloned().unwrap_or_default()
    }

    fn latest(&self) -> Option<&State> {
        if let Some(leftover) = &self.leftover
            && let Some(recovered) = &leftover.recovered
        {
            return Some(recovered);
        }
        self.stored.as_ref().map(|stored| &stored.state)
    }

    /// Afterwards, what is stored is known to be sound, and no journal is in the way.
    pub fn prepare_to_write(&mut self, sink: &Sink) -> Result<(), Reported> {
        if !self.has_read {
            self.read(sink)?;
        }
        self.cipher.prepare_to_write().or_report(sink)?;
        let Some(leftover) = self.leftover.take() else { return Ok(()) };
        let slot = self.slot.clone();
        let stored = self.stored.as_ref().map(|stored| stored.state.clone());
        let store_recovered = |state: State, before_write: BeforeWrite| {
            let state = State { lineage: self.lineage.clone(), ..state };
            self.back_up_and_overwrite(state, before_write).map_err(|failure| failure.explain(&slot.location()))
        };
        let retired = leftover.retire(stored.as_ref(), slot.piece_store(), store_recovered, sink);
        if retired.is_err() {
            // The journal is still in the way, and only another read finds it again.
            self.has_read = false;
        }
        retired
    }

    pub fn begin_journal(&mut self) -> Result<JournalFile, Diagnostic> {
        let path = &self.journal_paths[0];
        if std::mem::take(&mut self.has_kept_journal) {
            return JournalFile::reopen(path, &self.cipher);
        }
        let base = self.stored.as_ref().map(|stored| stored.fingerprint);
        JournalFile::create(path, &JournalHeader { lineage: self.lineage.clone(), base }, &self.cipher)
    }

    /// For a state that has been deleted.
    pub fn discard_journal(self) {
        if let Some(leftover) = self.leftover {
            leftover.discard(self.slot.piece_store());
        }
        for path in &self.journal_paths {
            let _ = std::fs::remove_file(path);
        }
    }

    /// Stores the state under the next serial, if it is a change. If it is none, `before_write` is told of the stored
    /// state.
    pub fn save(&mut self, state: &State, before_write: BeforeWrite) -> Result<(), SaveError> {
        let stored = match &self.stored {
            Some(stored) if !self.is_a_change(stored, state) => stored,
            _ => return self.back_up_and_overwrite(self.successor(state), before_write),
        };
        // Terraform brings a local file to its own layout even when nothing has changed.
        if self.slot.is_file() && !stored.is_in_our_layout() {
            let state = State { lineage: self.lineage.clone(), serial: stored.state.serial, ..state.clone() };
            return self.overwrite(state, before_write);
        }
        Ok(before_write(stored.fingerprint)?)
    }

    fn is_a_change(&self, stored: &StoredState, state: &State) -> bool {
        stored.has_old_key
            || self.attempted.is_some()
            || self.lineage_of(state) != stored.state.lineage
            || !stored.state.recovers_the_same_as(state)
            || !stored.state.says_the_same_as(state)
            // A snapshot may hold all that an apply did, but never the memory of it.
            || (self.has_written && stored.state.last_apply != state.last_apply)
    }

    /// Empties the slot, after the backup.
    pub fn clear(&mut self) -> Result<(), SaveError> {
        self.back_up()?;
        self.has_read = false;
        self.through_fence(|fence, is_ours| fence.write(&[], is_ours))
    }

    /// Whether something else has written the state. A backend that does not answer counts as a no.
    pub fn is_overtaken(&mut self) -> bool {
        matches!(self.through_fence(WriteFence::catch_up), Err(SaveError::Ousted(_)))
    }

    /// A state that the backend would not take, numbered so that `state push` accepts it.
    pub fn numbered_for_pushing(&self, state: &State) -> State {
        let state = self.successor(state);
        // A replay of the journal counts as one serial too.
        State { serial: state.serial.saturating_add(1), ..state }
    }

    /// A state that could erase another run's work, numbered so that `state push` refuses it.
    pub fn numbered_against_pushing(&self, state: &State) -> State {
        State { serial: 0, ..self.successor(state) }
    }

    fn lineage_of<'a>(&'a self, state: &'a State) -> &'a str {
        if state.lineage.is_empty() { &self.lineage } else { &state.lineage }
    }

    /// The state with a lineage, and a serial above any that may be stored.
    fn successor(&self, state: &State) -> State {
        let serial = state.serial.max(self.serial.saturating_add(1));
        State { lineage: self.lineage_of(state).to_owned(), serial, ..state.clone() }
    }

    fn back_up_and_overwrite(&mut self, state: State, before_write: BeforeWrite) -> Result<(), SaveError> {
        self.back_up()?;
        self.overwrite(state, before_write)
    }

    fn overwrite(&mut self, state: State, before_write: BeforeWrite) -> Result<(), SaveError> {
        let encoded = encode(&state, &self.cipher)?;
        before_write(encoded.fingerprint)?;
        self.serial = state.serial;
        if let Err(failure) = self.through_fence(|fence, is_ours| fence.write(&encoded.bytes, is_ours)) {
            self.attempted = Some(state);
            return Err(failure);
        }
        self.attempted = None;
        self.has_written = true;
        self.lineage.clone_from(&state.lineage);
        self.stored = Some(StoredState { state, fingerprint: encoded.fingerprint, has_old_key: false });
        Ok(())
    }

    /// Lends `step` the fence, with a way to know this run's states in whatever layout a server has given them.
    fn through_fence<T>(
        &mut self,
        step: impl FnOnce(&mut WriteFence, IsOurs) -> Result<T, FenceError>,
    ) -> Result<T, SaveError> {
        let is_ours = |bytes| {
            let Some(found) = decode_quietly(bytes, &self.cipher) else { return false };
            let mut ours = self.stored.iter().map(|stored| &stored.state).chain(&self.attempted);
            ours.any(|state| differ_only_in_layout(state, &found))
        };
        step(&mut self.fence, &is_ours).map_err(|refusal| match refusal {
            FenceError::Ousted(ousting) => SaveError::Ousted(ousting),
            FenceError::Failed(error) => SaveError::Failed(
                error.titled(
                    Diagnostic::error("Failed to save state")
                        .detail(format!("Writing {} failed: {error}.", self.slot.location()))
                        .hint("Check that the backend can be reached, has room, and lets you write."),
                ),
            ),
        })
    }

    /// Only the first call of a run makes a copy.
    fn back_up(&mut self) -> Result<(), Diagnostic> {
        if let Some(path) = self.backup.path()
            && let Some(stored) = &self.stored
        {
            backup::write(&path, &self.bytes_to_back_up(stored)?, Path::new(&self.slot.location()))?;
        }
        self.backup = Backup::None;
        Ok(())
    }

    fn bytes_to_back_up(&self, stored: &StoredState) -> Result<Vec<u8>, Diagnostic> {
        // A state that is being encrypted must not leave a plain copy behind.
        if !stored.has_old_key
            && let Ok(Some(original)) = self.slot.read()
        {
            return Ok(original.bytes);
        }
        Ok(encode(&stored.state, &self.cipher)?.bytes)
    }
}
