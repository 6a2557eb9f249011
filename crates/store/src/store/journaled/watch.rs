//! Finds out, before an apply starts something, whether the state is still its own.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use terrane_diagnostic::Diagnostic;

use super::PAUSE_PER_WORK;
use crate::backend::{Slot, Tenure};
use crate::store::Keeper;
use crate::store::fence::Ousting;

/// How long a good answer is trusted.
const TRUST: Duration = Duration::from_millis(500);

pub struct Watch {
    slot: Arc<dyn Slot>,
    keeper: Arc<Mutex<Keeper>>,
    ousting: OnceLock<Ousting>,
    trusted_until: Mutex<Instant>,
}

impl Watch {
    pub fn new(slot: Arc<dyn Slot>, keeper: Arc<Mutex<Keeper>>) -> Watch {
        Watch { slot, keeper, ousting: OnceLock::new(), trusted_until: Mutex::new(Instant::now()) }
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
        *trusted_until = (Instant::now() + TRUST).max(*trusted_until);
    }

    pub fn ask_about_lock(&self) {
        match self.slot.tenure() {
            Tenure::Held => self.trust(),
            Tenure::Lost => self.note_ousting(Ousting::LockLost),
            Tenure::Unknown => {}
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
        match self.slot.tenure() {
            Tenure::Held => {}
            Tenure::Lost => self.note_ousting(Ousting::LockLost),
            Tenure::Unknown => {
                // A keeper that is busy is writing, and so finding out the same.
                if self.keeper.try_lock().is_some_and(|mut keeper| keeper.is_overtaken()) {
                    self.note_ousting(Ousting::StateChanged);
                }
            }
        }
        *trusted_until = Instant::now() + TRUST.max(start.elapsed() * PAUSE_PER_WORK);
    }

    pub fn refuse_if_ousted(&self) -> Result<(), Diagnostic> {
        let Some(ousting) = self.ousting() else { return Ok(()) };
        Err(Diagnostic::error("The apply starts nothing new")
            .detail(ousting.describe(&self.slot.location()))
            .hint("Plan again once the other run has ended."))
    }
}
