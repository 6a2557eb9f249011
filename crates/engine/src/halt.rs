//! The ways in which a part of a walk can end without being done.

use parking_lot::Mutex;
use terrane_diagnostic::{Diagnostic, Reported};
use terrane_model::Target;

/// Why a node, or a whole walk, is not done. Whatever waits for it never starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    Reported(Reported),
    Postponed(Postponed),
    /// The run was told to start nothing new.
    Stopped,
}

impl Halt {
    /// The one of two that speaks for the whole walk: an error before all, then a postponement.
    pub fn or_graver(self, other: Halt) -> Halt {
        match (self, other) {
            (Halt::Stopped, _) | (Halt::Postponed(_), Halt::Reported(_)) => other,
            _ => self,
        }
    }
}

impl From<Reported> for Halt {
    fn from(reported: Reported) -> Halt {
        Halt::Reported(reported)
    }
}

/// Proof that a block or a call is listed in [`Postponements`], so that the plan will account for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Postponed(());

/// The blocks and calls whose instances only an apply can make known.
#[derive(Default)]
pub struct Postponements(Mutex<Vec<Postponement>>);

pub struct Postponement {
    pub target: Target,
    /// What to report, unless a later round sees to the target.
    pub error: Diagnostic,
}

impl Postponements {
    pub fn add(&self, postponement: Postponement) -> Postponed {
        self.0.lock().push(postponement);
        Postponed(())
    }

    pub fn take(&self) -> Vec<Postponement> {
        std::mem::take(&mut self.0.lock())
    }
}

/// Works on every item even after a failure, so that every mistake is reported.
pub fn try_all<T>(
    items: impl IntoIterator<Item = T>,
    mut work: impl FnMut(T) -> Result<(), Reported>,
) -> Result<(), Reported> {
    let mut outcome = Ok(());
    for item in items {
        if let Err(reported) = work(item) {
            outcome = Err(reported);
        }
    }
    outcome
}
