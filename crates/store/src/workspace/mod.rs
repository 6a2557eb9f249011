//! The state of one workspace: locking, reading and writing it, whatever the backend.
//!
//! A write passes through three layers on its way to the backend's [`Slot`]. The [`Store`] is what commands see. Its
//! [`Persister`] turns a state into bytes, and that one's fence lets the bytes through only if they would overwrite
//! nothing of another run's.

mod backup;
mod fence;
mod hosted;
mod journaled;
mod locking;
mod persister;
mod reading;
mod rescue;
mod stored;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use backup::Backup;
pub use journaled::{JournalSettings, JournaledWrite};
use locking::TakenLock;
use parking_lot::Mutex;
pub(crate) use persister::Persister;
use persister::SaveError;
pub use reading::{DecodedState, decode_state, read_state_file};
pub use rescue::{RescueError, keep_test_state};
pub(crate) use stored::decode_quietly;
use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink};
use terrane_environment::Environment;
use terrane_model::state::Call;
use terrane_model::{Operation, State};

use crate::backend::Slot;
use crate::journal::NO_JOURNAL;

/// The state of one workspace, open for reading and writing. Dropping it lets go of its lock.
pub struct Store {
    slot: Arc<dyn Slot>,
    persister: Arc<Mutex<Persister>>,
    /// The file to read, where `-state-out` names another to write.
    origin: Option<Mutex<Persister>>,
    /// Whether a journal has been begun. A later one goes on from the one before, and not from the origin.
    has_begun: AtomicBool,
    taken_lock: Mutex<Option<TakenLock>>,
    /// What to tell the user at the first read.
    notice: Mutex<Option<Diagnostic>>,
    environment: Environment,
}

impl Store {
    pub(crate) fn new(persister: Persister, environment: &Environment) -> Store {
        Store {
            slot: persister.slot.clone(),
            persister: Arc::new(Mutex::new(persister)),
            origin: None,
            has_begun: AtomicBool::new(false),
            taken_lock: Mutex::new(None),
            notice: Mutex::new(None),
            environment: environment.clone(),
        }
    }

    pub(crate) fn reading_from(mut self, origin: Persister) -> Store {
        self.origin = Some(Mutex::new(origin));
        self
    }

    pub(crate) fn with_notice(self, notice: Diagnostic) -> Store {
        *self.notice.lock() = Some(notice);
        self
    }

    /// Puts the time in the name of the backup, as the `state` commands do, unless a name was given.
    pub fn with_dated_backup(self) -> Store {
        self.persister.lock().backup.add_date();
        self
    }

    /// Where the state is, without any secret.
    pub fn location(&self) -> String {
        self.slot.location()
    }

    /// `None` if nothing was ever stored. A leftover journal is replayed in memory, with warnings.
    pub fn read(&self, sink: &Sink) -> Result<Option<State>, Reported> {
        sink.report_all(self.notice.lock().take());
        self.origin.as_ref().unwrap_or(&self.persister).lock().read(sink)
    }

    /// Of the state as it was last read or written, if there is one.
    pub fn serial(&self) -> Option<u64> {
        self.persister.lock().serial().or_else(|| self.origin.as_ref()?.lock().serial())
    }

    /// Writes outright, if anything changed. The serial rises, and an empty lineage is filled in.
    pub fn write(&self, state: &State, sink: &Sink) -> Result<(), Reported> {
        self.change(sink, |persister| {
            let in_doubt = doubts_after_write(&persister.current(), state);
            persister.save(&State { in_doubt, open_apply: None, ..state.clone() }, NO_JOURNAL)
        })
    }

    /// Starts a journal on top of what `read` gave, with snapshots in the background.
    pub fn begin(&self, settings: JournalSettings, sink: &Sink) -> Result<JournaledWrite, Reported> {
        let is_first = !self.has_begun.swap(true, Ordering::Relaxed);
        match &self.origin {
            Some(origin) if is_first => self.write(&origin.lock().current(), sink)?,
            _ => self.persister.lock().prepare_to_write(sink)?,
        }
        JournaledWrite::begin(self.persister.clone(), settings, &self.environment).or_report(sink)
    }

    /// Leaves only the backup, once the state has been copied to another backend.
    pub(crate) fn clear(&self, sink: &Sink) -> Result<(), Reported> {
        self.change(sink, Persister::clear)
    }

    /// Makes a write that has no journal.
    fn change(&self, sink: &Sink, write: impl FnOnce(&mut Persister) -> Result<(), SaveError>) -> Result<(), Reported> {
        let mut persister = self.persister.lock();
        persister.prepare_to_write(sink)?;
        if let Err(failure) = write(&mut persister) {
            return Err(sink.fail(failure.explain(&self.location())));
        }
        if self.slot.has_stray_write() {
            let cause = format!("The state is saved, but one request to {} got no clear answer.", self.location());
            sink.report(
                Diagnostic::advice("A write of the state may still be on its way")
                    .detail(format!("{cause} If it is carried out late, it undoes what was written after it."))
                    .hint("Wait a few minutes before anything else changes this state."),
            );
        }
        Ok(())
    }
}

/// Only an apply ends the doubts of earlier ones, except that an import answers for the object that it brings.
fn doubts_after_write(before: &State, after: &State) -> BTreeSet<Call> {
    let is_answered = |call: &Call| {
        call.operation == Operation::Create
            && before.object(&call.address, None).is_none()
            && after.object(&call.address, None).is_some()
    };
    before.in_doubt.union(&after.in_doubt).filter(|call| !is_answered(call)).cloned().collect()
}

#[cfg(test)]
mod tests;
