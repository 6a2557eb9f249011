//! Stores the state from time to time while an apply changes it.

use std::cell::Cell;
use std::time::{Duration, Instant};

use terrane_diagnostic::Diagnostic;
use terrane_model::State;
use terrane_model::state::{OpenApply, Pieces};

use super::{PAUSE_PER_WORK, Shared};
use crate::journal::{Account, Entry, Fingerprint};
use crate::store::keeper::Unstored;

/// Google Cloud Storage takes one write a second to an object, and no backend takes fewer.
const PAUSE: Duration = Duration::from_secs(1);
/// Terraform's. A bucket may keep only the last few versions of the state.
const PAUSE_WITH_PIECES: Duration = Duration::from_secs(20);
/// What encoding the smallest objects takes.
const LEAST_WORK_PER_OBJECT: Duration = Duration::from_micros(10);

/// The entries that no snapshot has taken in yet.
#[derive(Default)]
pub struct Unsaved {
    pub entries: Vec<Entry>,
    /// The number of the last entry of all.
    pub through: usize,
}

pub struct Snapshots {
    state: State,
    account: Account,
    /// `state` has changed since it was last stored.
    is_ahead: bool,
    last_ended: Instant,
    /// What the last one took, less the waits for the disk and the backend, which cost the apply nothing.
    last_work: Option<Duration>,
}

impl Snapshots {
    pub fn new(state: State) -> Snapshots {
        Snapshots { state, account: Account::default(), is_ahead: false, last_ended: Instant::now(), last_work: None }
    }

    /// Even the first snapshot of a huge state has to be worth its cost.
    fn expected_work(&self, unsaved: usize) -> Duration {
        self.last_work.unwrap_or_else(|| {
            let stored: usize = self.state.resources.values().map(|resource| resource.instances.len()).sum();
            LEAST_WORK_PER_OBJECT * u32::try_from(stored + unsaved).unwrap_or(u32::MAX)
        })
    }
}

impl Shared {
    /// Whether the journal still travels to the backend.
    fn is_shelved(&self) -> bool {
        self.courier.as_ref().is_some_and(|courier| courier.failure().is_none())
    }

    /// A failure loses nothing: the journal has it all, the next snapshot tries again, and the final save reports.
    pub(super) fn snapshot_if_due(&self) {
        let pause = self.settings.snapshot_pause.unwrap_or(if self.is_shelved() { PAUSE_WITH_PIECES } else { PAUSE });
        let snapshots = self.snapshots.lock();
        let waited = snapshots.last_ended.elapsed();
        let unsaved = self.unsaved.lock().entries.len();
        let is_due = waited >= pause && waited >= snapshots.expected_work(unsaved) * PAUSE_PER_WORK;
        drop(snapshots);
        if is_due {
            let _ = self.snapshot();
        }
    }

    pub(super) fn snapshot(&self) -> Result<(), Diagnostic> {
        let mut snapshots = self.snapshots.lock();
        self.watch.refuse_if_ousted()?;
        let start = Instant::now();
        // The bookmark comes first, so that the snapshot holds all that the pieces before it do.
        let bookmark = self.courier.as_ref().map(|courier| courier.bookmark());
        let through = self.take_in_unsaved(&mut snapshots, bookmark);
        if !snapshots.is_ahead {
            return Ok(());
        }
        let work = Cell::new(Duration::ZERO);
        let note = |state: Fingerprint| {
            work.set(start.elapsed());
            self.file.append(Entry::Snapshot { state, entries: through }, |_, _| ())?;
            self.file.sync()
        };
        let saved = self.keeper.lock().save(&snapshots.state, &note);
        snapshots.last_ended = Instant::now();
        snapshots.last_work = Some(work.get());
        match saved {
            Ok(()) => snapshots.is_ahead = false,
            Err(Unstored::Failed(failure)) => return Err(failure),
            Err(Unstored::Ousted(ousting)) => {
                self.watch.note_ousting(ousting);
                return self.watch.refuse_if_ousted();
            }
        }
        self.watch.trust();
        // A stray write would bring back an older snapshot, and that one needs its pieces.
        if let Some((courier, held)) = self.courier.as_ref().zip(bookmark)
            && !self.slot.has_stray_write()
        {
            courier.tidy(held);
        }
        Ok(())
    }

    /// Gives the number of the last entry that the snapshot now holds.
    fn take_in_unsaved(&self, snapshots: &mut Snapshots, bookmark: Option<Pieces>) -> usize {
        let (entries, through) = {
            let mut unsaved = self.unsaved.lock();
            (std::mem::take(&mut unsaved.entries), unsaved.through)
        };
        for entry in entries {
            snapshots.is_ahead = true;
            snapshots.account.follow(&entry);
            entry.apply_to(&mut snapshots.state);
        }
        // Whoever finds a file finds its journal beside it.
        if snapshots.account.has_seen_a_call() && !self.slot.is_file() {
            let pieces = if self.is_shelved() { bookmark } else { None };
            let open = Some(OpenApply { entries: through, in_flight: snapshots.account.in_flight(), pieces });
            let had_pieces = snapshots.state.open_apply.as_ref().is_some_and(|open| open.pieces.is_some());
            snapshots.is_ahead |= had_pieces != pieces.is_some();
            snapshots.state.open_apply = open;
        }
        through
    }
}
