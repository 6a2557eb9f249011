//! Stores the state from time to time while an apply changes it.

use std::cell::Cell;
use std::time::{Duration, Instant};

use terrane_diagnostic::Diagnostic;
use terrane_model::State;
use terrane_model::state::{OpenApply, Pieces};

use super::PAUSE_PER_WORK;
use super::recorder::Recorder;
use crate::journal::{CallLedger, Entry, Fingerprint};
use crate::workspace::persister::SaveError;

/// Google Cloud Storage takes one write a second to an object, and no backend takes fewer.
const PAUSE: Duration = Duration::from_secs(1);
/// This is Terraform's pause. A bucket may keep only the last few versions of the state, so fewer are better.
const PAUSE_WITH_PIECES: Duration = Duration::from_secs(20);
/// What encoding the smallest objects takes.
const LEAST_WORK_PER_OBJECT: Duration = Duration::from_micros(10);

/// The entries that no snapshot has taken in yet.
#[derive(Default)]
pub struct UnsavedEntries {
    entries: Vec<Entry>,
    /// The number of the last entry of all.
    last_number: usize,
}

impl UnsavedEntries {
    pub fn add(&mut self, number: usize, entry: Entry) {
        self.entries.push(entry);
        self.last_number = number;
    }

    fn take(&mut self) -> UnsavedEntries {
        UnsavedEntries { entries: std::mem::take(&mut self.entries), last_number: self.last_number }
    }
}

/// The state that the next snapshot starts from, and what says when that is due.
pub struct Snapshots {
    state: State,
    ledger: CallLedger,
    /// `state` has changed since it was last stored.
    is_ahead: bool,
    last_ended: Instant,
    /// What the last one took, less the waits for the disk and the backend, which cost the apply nothing.
    last_work: Option<Duration>,
}

impl Snapshots {
    pub fn new(state: State) -> Snapshots {
        Snapshots { state, ledger: CallLedger::default(), is_ahead: false, last_ended: Instant::now(), last_work: None }
    }

    /// Even the first snapshot of a huge state has to be worth its cost.
    fn expected_work(&self, unsaved: usize) -> Duration {
        if let Some(measured) = self.last_work {
            return measured;
        }
        let stored: usize = self.state.resources.values().map(|resource| resource.instances.len()).sum();
        LEAST_WORK_PER_OBJECT * u32::try_from(stored + unsaved).unwrap_or(u32::MAX)
    }
}

impl Recorder {
    /// Whether the journal still travels to the backend.
    fn journal_travels(&self) -> bool {
        self.sender.as_ref().is_some_and(|sender| sender.failure().is_none())
    }

    /// A failure loses nothing: the journal has it all, the next snapshot tries again, and the final save reports.
    pub(super) fn snapshot_if_due(&self) {
        if self.is_snapshot_due() {
            let _ = self.snapshot();
        }
    }

    fn is_snapshot_due(&self) -> bool {
        let usual_pause = if self.journal_travels() { PAUSE_WITH_PIECES } else { PAUSE };
        let mut pause = self.settings.snapshot_pause.unwrap_or(usual_pause);
        if let Some(hcp) = self.slot.as_hcp() {
            let Some(least) = hcp.snapshot_interval() else { return false };
            pause = pause.max(least);
        }
        let snapshots = self.snapshots.lock();
        let waited = snapshots.last_ended.elapsed();
        let unsaved = self.unsaved.lock().entries.len();
        waited >= pause && waited >= snapshots.expected_work(unsaved) * PAUSE_PER_WORK
    }

    /// Stores the state as the entries so far have left it, unless that is stored already.
    pub(super) fn snapshot(&self) -> Result<(), Diagnostic> {
        let mut snapshots = self.snapshots.lock();
        self.watch.refuse_if_ousted()?;
        let start = Instant::now();
        // The bookmark comes first, so that the snapshot holds all that the pieces before it do.
        let bookmark = self.sender.as_ref().map(|sender| sender.bookmark());
        let last_entry = self.take_in_unsaved(&mut snapshots, bookmark);
        if !snapshots.is_ahead {
            return Ok(());
        }
        let work = Cell::new(Duration::ZERO);
        let note_in_journal = |state: Fingerprint| {
            work.set(start.elapsed());
            self.file.append(Entry::Snapshot { state, entries: last_entry })?;
            self.file.sync()
        };
        let saved = self.persister.lock().save(&snapshots.state, &note_in_journal);
        snapshots.last_ended = Instant::now();
        snapshots.last_work = Some(work.get());
        match saved {
            Ok(()) => snapshots.is_ahead = false,
            Err(SaveError::Failed(failure)) => return Err(failure),
            Err(SaveError::Ousted(ousting)) => {
                self.watch.note_ousting(ousting);
                return self.watch.refuse_if_ousted();
            }
        }
        self.watch.trust();
        // A stray write would bring back an older snapshot, and that one needs its pieces.
        if let Some(sender) = &self.sender
            && let Some(bookmark) = bookmark
            && !self.slot.has_stray_write()
        {
            sender.delete_before(bookmark);
        }
        Ok(())
    }

    /// Gives the number of the last entry that the snapshot now holds.
    fn take_in_unsaved(&self, snapshots: &mut Snapshots, bookmark: Option<Pieces>) -> usize {
        let unsaved = self.unsaved.lock().take();
        for entry in unsaved.entries {
            snapshots.is_ahead = true;
            snapshots.ledger.follow(&entry);
            entry.replay_on(&mut snapshots.state);
        }
        // A file needs no mark that an apply is open, since whoever finds it finds the journal beside it.
        if snapshots.ledger.has_seen_a_call() && !self.slot.is_file() {
            let pieces = if self.journal_travels() { bookmark } else { None };
            let open = OpenApply { entries: unsaved.last_number, in_flight: snapshots.ledger.in_flight(), pieces };
            let had_pieces = snapshots.state.open_apply.as_ref().is_some_and(|open| open.pieces.is_some());
            snapshots.is_ahead |= had_pieces != pieces.is_some();
            snapshots.state.open_apply = Some(open);
        }
        unsaved.last_number
    }
}
