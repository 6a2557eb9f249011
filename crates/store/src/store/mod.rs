//! The state of one workspace: locking, reading and writing it, whatever the backend.

mod fence;
mod journaled;
mod keeper;
mod reading;
mod rescue;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub use journaled::{JournalSettings, JournaledWrite};
use keeper::Unstored;
pub(crate) use keeper::{Backup, Keeper};
use parking_lot::Mutex;
pub use reading::{decode_state, read_state_file};
pub use rescue::keep_test_state;
use terrane_diagnostic::{Diagnostic, Sink};
use terrane_model::state::Call;
use terrane_model::{Operation, State};

use crate::backend::{FaultKind, Slot, Tenure};
use crate::lock::{Attempt, LockInfo, LockTerms, StuckLocks};

const TICK: Duration = Duration::from_millis(100);
const LONGEST_LOCK_PAUSE: Duration = Duration::from_secs(3);

/// Dropping it lets go of its lock.
pub struct Store {
    slot: Arc<dyn Slot>,
    keeper: Arc<Mutex<Keeper>>,
    /// The file to read, where `-state-out` names another to write.
    origin: Option<Mutex<Keeper>>,
    /// A later journal goes on from the one before, and not from the origin.
    has_begun: AtomicBool,
    held: Mutex<Option<(LockInfo, StuckLocks)>>,
    notice: Mutex<Option<Diagnostic>>,
    /// The holder that its locks name.
    who: String,
}

impl Store {
    pub(crate) fn new(keeper: Keeper, origin: Option<Keeper>, notice: Option<Diagnostic>, who: String) -> Store {
        Store {
            slot: keeper.slot.clone(),
            keeper: Arc::new(Mutex::new(keeper)),
            origin: origin.map(Mutex::new),
            has_begun: AtomicBool::new(false),
            held: Mutex::new(None),
            notice: Mutex::new(notice),
            who,
        }
    }

    /// Where the state is, without any secret.
    pub fn location(&self) -> String {
        self.slot.location()
    }

    /// Puts the time in the name of the backup, as the `state` commands do, unless a name was given.
    pub fn with_dated_backup(self) -> Store {
        if let Backup::Beside(path) = &mut self.keeper.lock().backup {
            // A script runs many such commands in one second, and its first backup matters most.
            let mut dated =
                (jiff::Timestamp::now().as_second()..).map(|second| path.with_added_extension(second.to_string()));
            *path = dated.find(|name| !name.with_added_extension("backup").exists()).unwrap_or_default();
        }
        self
    }

    /// `operation` describes the lock to others: "OperationTypeApply", "state-rm". While another holds the lock,
    /// `keep_waiting` is asked ten times a second.
    pub fn lock(
        &self,
        operation: &str,
        terms: &LockTerms,
        keep_waiting: &mut dyn FnMut() -> bool,
    ) -> Result<(), Diagnostic> {
        let info = LockInfo::new(operation, self.slot.location(), self.who.clone());
        let (start, mut pause) = (Instant::now(), TICK);
        loop {
            let holder = match self.slot.lock(&info).map_err(|fault| self.lock_failure(&fault.cause))? {
                // A request that was sent twice meets its own lock.
                Attempt::Held(holder) if holder.as_ref().is_none_or(|holder| holder.id != info.id) => holder,
                _ => break,
            };
            let left = terms.timeout.saturating_sub(start.elapsed());
            if left.is_zero() || !wait(pause.min(left), keep_waiting) {
                return Err(self.lock_refusal(holder.as_deref()));
            }
            pause = (pause * 3 / 2).min(if self.slot.is_file() { TICK } else { LONGEST_LOCK_PAUSE });
        }
        *self.held.lock() = Some((info, terms.stuck.clone()));
        self.keeper.lock().is_locked = true;
        Ok(())
    }

    pub fn unlock(&self) -> Result<(), Diagnostic> {
        let Some((info, _)) = self.held.lock().take() else { return Ok(()) };
        self.keeper.lock().is_locked = false;
        let Err(fault) = self.slot.unlock(&info) else { return Ok(()) };
        let error = Diagnostic::error("Error releasing the state lock");
        if fault.kind == FaultKind::LockLost || self.slot.tenure() == Tenure::Lost {
            return Err(error
                .detail(format!("The lock on {} was no longer this run's: {fault}.", self.location()))
                .hint("If another run holds it now, leave it to that run."));
        }
        Err(error.detail(format!("The lock on {} may still stand: {fault}.", self.location())).hint(
            "If the next command finds it held by this run, run `terrane force-unlock` with the ID that it shows.",
        ))
    }

    /// Lets go of another run's lock.
    pub fn force_unlock(&self, id: &str) -> Result<(), Diagnostic> {
        self.slot.force_unlock(id).map_err(|fault| {
            Diagnostic::error("Failed to unlock state")
                .detail(format!("{} was not unlocked: {fault}.", self.location()))
        })
    }

    /// `None` if nothing was ever stored. A leftover journal is replayed in memory, with warnings.
    pub fn read(&self, sink: &Sink) -> Result<Option<State>, Diagnostic> {
        sink.report_all(self.notice.lock().take());
        self.origin.as_ref().unwrap_or(&self.keeper).lock().read(sink)
    }

    /// Writes outright, if anything changed. The serial rises, and an empty lineage is filled in.
    pub fn write(&self, state: &State, sink: &Sink) -> Result<(), Diagnostic> {
        self.change(sink, |keeper| {
            let in_doubt = doubts_after_write(&keeper.current(), state);
            keeper.save(&State { in_doubt, open_apply: None, ..state.clone() }, &|_| Ok(()))
        })
    }

    /// Starts a journal on top of what `read` gave, with snapshots in the background.
    pub fn begin(&self, settings: JournalSettings, sink: &Sink) -> Result<JournaledWrite, Diagnostic> {
        match &self.origin {
            Some(origin) if !self.has_begun.swap(true, Ordering::Relaxed) => {
                self.write(&origin.lock().current(), sink)?
            }
            _ => self.keeper.lock().settle(sink).map_err(|failure| self.explain(failure))?,
        }
        JournaledWrite::begin(self.keeper.clone(), settings)
    }

    /// Leaves only the backup, once the state has been copied to another backend.
    pub(crate) fn clear(&self, sink: &Sink) -> Result<(), Diagnostic> {
        self.change(sink, Keeper::clear)
    }

    fn change(&self, sink: &Sink, write: impl FnOnce(&mut Keeper) -> Result<(), Unstored>) -> Result<(), Diagnostic> {
        let mut keeper = self.keeper.lock();
        keeper.settle(sink).and_then(|()| write(&mut keeper)).map_err(|failure| self.explain(failure))?;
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

    fn explain(&self, failure: Unstored) -> Diagnostic {
        match failure {
            Unstored::Failed(failure) => failure,
            Unstored::Ousted(ousting) => Diagnostic::error("Failed to save state")
                .detail(format!("{} Nothing was written.", ousting.describe(&self.location())))
                .hint("Run the command again once the other run has ended."),
        }
    }

    fn lock_failure(&self, cause: &str) -> Diagnostic {
        Diagnostic::error("Error acquiring the state lock")
            .detail(format!("Cannot lock {}: {cause}.", self.location()))
            .hint("Check that the backend can be reached, and that you may write to it.")
    }

    fn lock_refusal(&self, holder: Option<&LockInfo>) -> Diagnostic {
        let description = holder.map(|holder| format!("\n\n{holder}")).unwrap_or_default();
        let hint = match holder.filter(|_| !self.slot.is_file()) {
            Some(holder) => format!(
                "Wait for it with -lock-timeout=10m. If you are sure that it is dead, run `terrane force-unlock {}`.",
                holder.id
            ),
            None => "Wait for it with -lock-timeout=10m, or stop it.".to_owned(),
        };
        Diagnostic::error("Error acquiring the state lock")
            .detail(format!("Another run holds the lock on {}.{description}", self.location()))
            .hint(hint)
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

fn wait(pause: Duration, keep_waiting: &mut dyn FnMut() -> bool) -> bool {
    let start = Instant::now();
    while keep_waiting() {
        match pause.checked_sub(start.elapsed()) {
            Some(left) => std::thread::sleep(left.min(TICK)),
            None => return true,
        }
    }
    false
}

impl Drop for Store {
    fn drop(&mut self) {
        let Some((_, stuck)) = self.held.lock().clone() else { return };
        if let Err(failure) = self.unlock() {
            stuck.add(failure);
        }
    }
}

#[cfg(test)]
mod tests;
