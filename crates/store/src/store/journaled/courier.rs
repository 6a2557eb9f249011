//! Takes a journal's entries to the backend, in pieces.
//!
//! Invariant: `deliver` returns only when every earlier entry is in a stored piece, and so are all the pieces before
//! that one, or when the courier has given up. So a reader that stops at the first gap misses no call that has begun.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use terrane_diagnostic::Diagnostic;
use terrane_model::state::Pieces;

use super::watch::Watch;
use crate::Cipher;
use crate::backend::{Fault, Slot};
use crate::journal::piece::{LANES, Series};
use crate::journal::{Entry, notices};

const GATHERING: Duration = Duration::from_millis(10);

pub struct Courier {
    slot: Arc<dyn Slot>,
    cipher: Cipher,
    lineage: String,
    run: u64,
    queue: Mutex<Queue>,
    progress: Condvar,
}

#[derive(Default)]
struct Queue {
    pending: Vec<(usize, Entry)>,
    /// The number of the last entry that was queued.
    last_entry: usize,
    has_seen_a_call: bool,
    next_piece: u64,
    /// The pieces that are on their way, each with the number of its first entry.
    in_transit: BTreeMap<u64, usize>,
    has_stored_a_piece: bool,
    first_kept: u64,
    /// Why the courier has given up, as a clause.
    failure: Option<String>,
    failure_to_delete: Option<Fault>,
}

impl Courier {
    /// `None` if the backend holds nothing but the state.
    pub fn new(slot: Arc<dyn Slot>, cipher: &Cipher, lineage: &str) -> Option<Courier> {
        slot.shelf()?;
        Some(Courier {
            slot,
            cipher: cipher.clone(),
            lineage: lineage.to_owned(),
            run: rand::random_range(0..1 << 53),
            queue: Mutex::default(),
            progress: Condvar::new(),
        })
    }

    fn series(&self) -> Option<Series<'_>> {
        Some(Series { shelf: self.slot.shelf()?, run: self.run })
    }

    pub fn place(&self) -> String {
        self.slot.shelf().map(|shelf| shelf.place()).unwrap_or_default()
    }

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

    /// The sender checks the lock meanwhile, so `watch` knows of a lost one by the time that this returns.
    pub fn deliver(&self, watch: &Watch) {
        let mut queue = self.queue.lock();
        let wanted = queue.last_entry;
        // Calls tend to start in bursts. While a piece is on its way, the next waits a moment for company.
        if !queue.in_transit.is_empty() {
            self.progress.wait_for(&mut queue, GATHERING);
        }
        while queue.failure.is_none() {
            let is_pending = queue.pending.first().is_some_and(|(number, _)| *number <= wanted);
            let oldest = queue.in_transit.first_key_value();
            if is_pending && oldest.is_none_or(|(piece, _)| queue.next_piece < piece + LANES) {
                self.send_pending(&mut queue, watch);
            } else if is_pending || oldest.is_some_and(|(_, first_entry)| *first_entry <= wanted) {
                self.progress.wait(&mut queue);
            } else {
                return;
            }
        }
    }

    fn send_pending(&self, queue: &mut MutexGuard<Queue>, watch: &Watch) {
        let (entries, number) = (std::mem::take(&mut queue.pending), queue.next_piece);
        queue.next_piece += 1;
        queue.in_transit.insert(number, entries[0].0);
        let sent = MutexGuard::unlocked(queue, || self.send(number, entries, watch));
        queue.in_transit.remove(&number);
        match sent {
            Ok(()) => queue.has_stored_a_piece = true,
            Err(fault) => queue.give_up(format!("writing to {} failed: {fault}", self.place())),
        }
        self.progress.notify_all();
    }

    fn send(&self, number: u64, entries: Vec<(usize, Entry)>, watch: &Watch) -> Result<(), Fault> {
        let series = self.series().ok_or("the backend holds no journal")?;
        std::thread::scope(|scope| {
            if std::thread::Builder::new().spawn_scoped(scope, || watch.ask_about_lock()).is_err() {
                watch.ask_about_lock();
            }
            series.put(number, entries, &self.lineage, &self.cipher)
        })
    }

    /// For a snapshot of all the entries that have been queued so far.
    pub fn bookmark(&self) -> Pieces {
        let queue = self.queue.lock();
        Pieces { run: self.run, first_kept: queue.first_kept, first_needed: queue.next_piece }
    }

    /// Deletes the pieces that a stored snapshot holds. Those that are still on their way are left for next time.
    pub fn tidy(&self, held: Pieces) {
        let mut queue = self.queue.lock();
        let Some(series) = self.series() else { return };
        if !queue.has_stored_a_piece || queue.failure_to_delete.is_some() {
            return;
        }
        let end = queue.in_transit.keys().copied().fold(held.first_needed, u64::min);
        let numbers = queue.first_kept..end;
        match MutexGuard::unlocked(&mut queue, || series.delete(numbers)) {
            Ok(()) => queue.first_kept = end.max(queue.first_kept),
            Err(fault) => queue.failure_to_delete = Some(fault),
        }
    }

    /// Deletes every piece, and warns if some stay.
    pub fn clear(&self) -> Option<Diagnostic> {
        // What failed a while ago may work now.
        self.queue.lock().failure_to_delete = None;
        self.tidy(self.bookmark());
        let fault = self.queue.lock().failure_to_delete.take()?;
        Some(notices::pieces_stay(&self.place(), &fault.to_string()))
    }
}

impl Queue {
    fn give_up(&mut self, cause: String) {
        self.failure.get_or_insert(cause);
        self.pending.clear();
    }
}
