//! Finds out, before an apply starts something, whether the state is still its own.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use terrane_diagnostic::Diagnostic;

use super::PAUSE_PER_WORK;
use crate::backend::{LockStatus, Slot};
use crate::workspace::Persister;
use crate::workspace::fence::Ousting;

/// How long a good answer is trusted.
const TRUSTED_FOR: Duration = Duration::from_millis(500);

/// Asks the backend about the lock no more often than it must, and remembers an ousting for good.
pub struct LockWatch {
    slot: Arc<dyn Slot>,
    persister: Arc<Mutex<Persister>>,
    ousting: OnceLock<Ousting>,
    trusted_until: Mutex<Instant>,
}

impl LockWatch {
    pub fn new(slot: Arc<dyn Slot>, persister: Arc<Mutex<Persister>>) -> LockWatch {
        LockWatch { slot, persister, ousting: OnceLock::new(), trusted_until: Mutex::new(Instant::now()) }
    }

    pub fn ousting(&self) -> Option<Ousting> {
        self.ousting.get().copied()
    }

    pub fn note_ousting(&self, ousting: Ousting) {
        self.ousting.get_or_init(|| ousting);
    }

    /// For when something has just shown that all is well.
    pub fn trust(&self) {
        let mut trusted_until = self.trusted_until.lock();
        *trusted_until = (Instant::now() + TRUSTED_FOR).max(*trusted_until);
    }

    /// Asks at once, whatever is trusted, for a caller that is waiting for the backend anyway.
    pub fn ask_about_lock(&self) {
        match self.slot.lock_status() {
            LockStatus::Held => self.trust(),
            LockStatus::Lost => self.note_ousting(Ousting::LockLost),
            LockStatus::Unknown => {}
        }
    }

    /// Asks the backend, unless a recent answer is still trusted. Other callers wait for the new one.
    pub fn look(&self) {
        let mut trusted_until = self.trusted_until.lock();
        let start = Instant::now();
        // A file's lock cannot be forced away.
        if start < *trusted_until || self.slot.is_file() || self.ousting().is_some() {
            return;
        }
        match self.slot.lock_status() {
            LockStatus::Held => {}
            LockStatus::Lost => self.note_ousting(Ousting::LockLost),
            LockStatus::Unknown => {
                // A persister that is busy is writing, and so finding out the same.
                if let Some(mut persister) = self.persister.try_lock()
                    && persister.is_overtaken()
                {
                    self.note_ousting(Ousting::StateChanged);
                }
            }
        }
        *trusted_until = Instant::now() + TRUSTED_FOR.max(start.elapsed() * PAUSE_PER_WORK);
    }

    pub fn refuse_if_ousted(&self) -> Result<(), Diagnostic> {
        let Some(ousting) = self.ousting() else { return Ok(()) };
        Err(Diagnostic::error("The apply starts nothing new")
            .detail(ousting.describe(&self.slot.location()))
            .hint("Plan again once the other run has ended."))
    }
}
