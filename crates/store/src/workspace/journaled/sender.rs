//! Takes a journal's entries to the backend, in pieces.
//!
//! Invariant: `deliver` returns only when every earlier entry is in a stored piece, and so are all the pieces before
//! that one, or when the sender has given up. So a reader that stops at the first gap misses no call that has begun.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use terrane_diagnostic::Diagnostic;
use terrane_model::state::Pieces;

use super::watch::LockWatch;
use crate::Cipher;
use crate::backend::{BackendError, Slot};
use crate::journal::piece::{MOST_IN_TRANSIT, NumberedEntry, PieceSeries};
use crate::journal::{Entry, notices};

/// How long a piece waits for more entries while another piece is on its way.
const GATHERING_PAUSE: Duration = Duration::from_millis(10);

/// It has no thread of its own: whichever thread needs an entry in the backend sends all that are pending.
pub struct PieceSender {
    slot: Arc<dyn Slot>,
    cipher: Cipher,
    lineage: String,
    /// Sets the names of these pieces apart from those of any other apply.
    run: u64,
    queue: Mutex<Queue>,
    /// Signalled whenever a piece has arrived, or has failed.
    progress: Condvar,
}

#[derive(Default)]
struct Queue {
    /// The entries that are in no piece yet.
    pending: Vec<NumberedEntry>,
    /// The number of the last entry that was queued.
    last_entry: usize,
    has_seen_a_call: bool,
    next_piece: u64,
    /// The pieces that are on their way, each with the number of its first entry.
    in_transit: BTreeMap<u64, usize>,
    has_stored_a_piece: bool,
    /// The pieces before this one have been deleted.
    first_kept: u64,
    /// Why the sender has given up, as a clause.
    failure: Option<String>,
    failure_to_delete: Option<BackendError>,
}

impl PieceSender {
    /// `None` if the backend holds nothing but the state.
    pub fn new(slot: Arc<dyn Slot>, cipher: &Cipher, lineage: &str) -> Option<PieceSender> {
        slot.piece_store()?;
        Some(PieceSender {
            slot,
            cipher: cipher.clone(),
            lineage: lineage.to_owned(),
            run: rand::random_range(0..1 << 53),
            queue: Mutex::default(),
            progress: Condvar::new(),
        })
    }

    fn series(&self) -> Option<PieceSeries<'_>> {
        Some(PieceSeries { piece_store: self.slot.piece_store()?, run: self.run })
    }

    /// Where the pieces are, for messages.
    pub fn place(&self) -> String {
        self.slot.piece_store().map(|piece_store| piece_store.place()).unwrap_or_default()
    }

    /// Why the sender has given up, as a clause.
    pub fn failure(&self) -> Option<String> {
        self.queue.lock().failure.clone()
    }

    pub fn give_up(&self, cause: String) {
        self.queue.lock().give_up(cause);
    }

    pub fn add(&self, number: usize, entry: Entry) {
        let mut queue = self.queue.lock();
        if queue.failure.is_none() {
            queue.has_seen_a_call |= matches!(entry, Entry::Intent(_));
            queue.last_entry = number;
            queue.pending.push((number, entry));
        }
    }

    /// Until the first call there is nothing that a plan could not work out again.
    pub fn is_needed(&self) -> bool {
        let queue = self.queue.lock();
        queue.has_seen_a_call && queue.failure.is_none()
    }

    /// The lock is checked while a piece travels, so `watch` knows of a lost one by the time that this returns.
    pub fn deliver(&self, watch: &LockWatch) {
        let mut queue = self.queue.lock();
        let wanted = queue.last_entry;
        // Calls tend to start in bursts, and one piece can serve them all.
        if !queue.in_transit.is_empty() {
            self.progress.wait_for(&mut queue, GATHERING_PAUSE);
        }
        while queue.failure.is_none() {
            let is_pending = queue.has_pending_up_to(wanted);
            if is_pending && queue.has_room_for_a_piece() {
                self.send_pending(&mut queue, watch);
            } else if is_pending || queue.has_in_transit_up_to(wanted) {
                self.progress.wait(&mut queue);
            } else {
                return;
            }
        }
    }

    /// Lets go of the queue while the piece travels.
    fn send_pending(&self, queue: &mut MutexGuard<Queue>, watch: &LockWatch) {
        let entries = std::mem::take(&mut queue.pending);
        let (first_entry, _) = entries[0];
        let piece = queue.next_piece;
        queue.next_piece += 1;
        queue.in_transit.insert(piece, first_entry);
        let sent = MutexGuard::unlocked(queue, || self.send(piece, entries, watch));
        queue.in_transit.remove(&piece);
        match sent {
            Ok(()) => queue.has_stored_a_piece = true,
            Err(error) => queue.give_up(format!("writing to {} failed: {error}", self.place())),
        }
        self.progress.notify_all();
    }

    fn send(&self, piece: u64, entries: Vec<NumberedEntry>, watch: &LockWatch) -> Result<(), BackendError> {
        let series = self.series().ok_or("the backend holds no journal")?;
        std::thread::scope(|scope| {
            if std::thread::Builder::new().spawn_scoped(scope, || watch.ask_about_lock()).is_err() {
                watch.ask_about_lock();
            }
            series.put(piece, entries, &self.lineage, &self.cipher)
        })
    }

    /// Where a reader would take up the pieces, after a snapshot of all the entries that have been queued so far.
    pub fn bookmark(&self) -> Pieces {
        let queue = self.queue.lock();
        Pieces { run: self.run, first_kept: queue.first_kept, first_needed: queue.next_piece }
    }

    /// Deletes the pieces that a stored snapshot holds. Those that are still on their way are left for next time.
    pub fn delete_before(&self, bookmark: Pieces) {
        let mut queue = self.queue.lock();
        let Some(series) = self.series() else { return };
        if !queue.has_stored_a_piece || queue.failure_to_delete.is_some() {
            return;
        }
        let end = match queue.in_transit.keys().next() {
            Some(oldest) => bookmark.first_needed.min(*oldest),
            None => bookmark.first_needed,
        };
        let numbers = queue.first_kept..end;
        match MutexGuard::unlocked(&mut queue, || series.delete(numbers)) {
            Ok(()) => queue.first_kept = end.max(queue.first_kept),
            Err(error) => queue.failure_to_delete = Some(error),
        }
    }

    /// Gives a warning if some pieces stay.
    pub fn delete_all(&self) -> Option<Diagnostic> {
        // What failed a while ago may work now.
        self.queue.lock().failure_to_delete = None;
        self.delete_before(self.bookmark());
        let error = self.queue.lock().failure_to_delete.take()?;
        Some(notices::pieces_stay(&self.place(), &error))
    }
}

impl Queue {
    fn give_up(&mut self, cause: String) {
        self.failure.get_or_insert(cause);
        self.pending.clear();
    }

    fn has_pending_up_to(&self, entry: usize) -> bool {
        self.pending.first().is_some_and(|(number, _)| *number <= entry)
    }

    fn has_in_transit_up_to(&self, entry: usize) -> bool {
        self.in_transit.values().next().is_some_and(|first_entry| *first_entry <= entry)
    }

    fn has_room_for_a_piece(&self) -> bool {
        self.in_transit.keys().next().is_none_or(|oldest| self.next_piece < oldest + MOST_IN_TRANSIT)
    }
}
