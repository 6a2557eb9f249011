//! What an apply's threads share of its journal, and the loops of those that run in the background.

use std::sync::{Arc, Once};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use terrane_diagnostic::Diagnostic;

use super::JournalSettings;
use super::sender::PieceSender;
use super::snapshots::{Snapshots, UnsavedEntries};
use super::watch::LockWatch;
use crate::backend::Slot;
use crate::journal::{Entry, JournalFile};
use crate::workspace::Persister;

/// Bounds what a power cut can take.
const SYNC_PAUSE: Duration = Duration::from_millis(100);
/// How long an outcome waits for an intent to travel with.
const OUTCOME_PAUSE: Duration = Duration::from_millis(250);
/// How often the clock is read for the next snapshot.
const SNAPSHOT_TICK: Duration = Duration::from_millis(50);

/// Takes each entry to its three places: the journal's file, the next snapshot, and the pieces in the backend.
pub struct Recorder {
    pub settings: JournalSettings,
    pub file: JournalFile,
    pub slot: Arc<dyn Slot>,
    pub persister: Arc<Mutex<Persister>>,
    pub watch: LockWatch,
    pub unsaved: Mutex<UnsavedEntries>,
    pub snapshots: Mutex<Snapshots>,
    /// `None` if the journal stays on this machine.
    pub sender: Option<PieceSender>,
    /// Takes the snapshot that tells readers to look for pieces, which must come before the first of them.
    pub opening_snapshot: Once,
    sync_failure: Mutex<Option<Diagnostic>>,
    is_stopping: Mutex<bool>,
    stop_signal: Condvar,
}

impl Recorder {
    pub fn new(shared_persister: Arc<Mutex<Persister>>, mut settings: JournalSettings) -> Result<Recorder, Diagnostic> {
        let mut persister = shared_persister.lock();
        settings.stays_local |= persister.journal_stays_local;
        let slot = persister.slot.clone();
        let sender = if settings.stays_local {
            None
        } else {
            PieceSender::new(slot.clone(), &persister.cipher, persister.lineage())
        };
        Ok(Recorder {
            settings,
            file: persister.begin_journal()?,
            persister: shared_persister.clone(),
            watch: LockWatch::new(slot.clone(), shared_persister.clone()),
            slot,
            unsaved: Mutex::default(),
            snapshots: Mutex::new(Snapshots::new(persister.current())),
            sender,
            opening_snapshot: Once::new(),
            sync_failure: Mutex::default(),
            is_stopping: Mutex::default(),
            stop_signal: Condvar::new(),
        })
    }

    /// Fails if new work could not be recorded, or could not be saved.
    pub fn refuse_if_unfit(&self) -> Result<(), Diagnostic> {
        if let Some(failure) = self.sync_failure.lock().clone() {
            return Err(failure);
        }
        self.watch.refuse_if_ousted()
    }

    pub fn append(&self, entry: Entry) -> Result<(), Diagnostic> {
        self.file.append_then(entry, |entry, number| match &self.sender {
            // The sender gets an entry last, so no piece holds one that the next snapshot would lack.
            Some(sender) => {
                self.unsaved.lock().add(number, entry.clone());
                sender.add(number, entry);
            }
            None => self.unsaved.lock().add(number, entry),
        })
    }

    /// Takes all that is recorded to the backend, if that can hold it.
    pub fn deliver(&self) {
        let Some(sender) = &self.sender else { return };
        if !sender.is_needed() {
            return;
        }
        self.opening_snapshot.call_once(|| {
            if let Err(failure) = self.snapshot() {
                let cause = failure.detail.trim_end_matches('.');
                sender.give_up(format!("the state could not be marked for it. {cause}"));
            }
        });
        sender.deliver(&self.watch);
    }

    pub fn keep_syncing(&self) {
        let mut synced = 0;
        while self.rest(SYNC_PAUSE) {
            let written = self.file.entry_count();
            if written > synced {
                if let Err(failure) = self.file.sync() {
                    *self.sync_failure.lock() = Some(failure);
                }
                if synced == 0 {
                    self.file.sync_name();
                }
                synced = written;
            }
        }
    }

    pub fn keep_saving(&self) {
        while self.rest(SNAPSHOT_TICK) {
            self.snapshot_if_due();
        }
    }

    pub fn keep_sending(&self) {
        while self.rest(OUTCOME_PAUSE) {
            self.deliver();
        }
    }

    pub fn tell_threads_to_stop(&self) {
        *self.is_stopping.lock() = true;
        self.stop_signal.notify_all();
    }

    /// Sleeps, and says whether to go on. The call to stop cuts it short.
    fn rest(&self, pause: Duration) -> bool {
        let mut is_stopping = self.is_stopping.lock();
        self.stop_signal.wait_while_for(&mut is_stopping, |is_stopping| !*is_stopping, pause);
        !*is_stopping
    }
}
