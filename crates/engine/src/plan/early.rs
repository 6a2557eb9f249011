//! Keeps what reading ahead has found, until the walk comes for it.

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use terrane_diagnostic::Diagnostic;
use terrane_model::{DeposedKey, InstanceAddress, ProviderAddress};
use terrane_provider::Remote;

use crate::graph::{Block, BlockId};
use crate::instance::{Instance, Loaded};
use crate::schedule::Outcome;

/// Fewer failures than this may be chance.
const MANY_FAILURES: usize = 10;

pub struct Early {
    pub provider: ProviderAddress,
    pub loaded: Loaded,
    /// Absent if the object is to be read again.
    pub current: Option<Remote>,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Default)]
pub struct EarlyReads(Mutex<Found>);

#[derive(Default)]
struct Found {
    objects: FxHashMap<(InstanceAddress, Option<DeposedKey>), Early>,
    /// The blocks with a read that has failed, or has been given up.
    unfinished: FxHashSet<BlockId>,
    answered: usize,
    failed: usize,
}

impl EarlyReads {
    pub fn add(&self, block: &Block, key: (InstanceAddress, Option<DeposedKey>), early: Early, outcome: Outcome) {
        let mut found = self.0.lock();
        found.objects.insert(key, early);
        if outcome == Outcome::Failed {
            found.failed += 1;
            found.unfinished.insert(block.id);
        } else {
            found.answered += 1;
        }
    }

    /// Gives nothing if the configuration has moved the object to another instance of its provider.
    pub fn take(&self, instance: &Instance, deposed: Option<DeposedKey>) -> Option<Early> {
        let early = self.0.lock().objects.remove(&(instance.address.clone(), deposed))?;
        if early.provider == instance.provider_address { Some(early) } else { None }
    }

    /// If so, going on would only make each failure take twice as long.
    pub fn mostly_fail(&self) -> bool {
        let found = self.0.lock();
        found.failed >= MANY_FAILURES && found.failed > found.answered
    }

    pub fn leave_to_the_walk(&self, block: &Block) {
        self.0.lock().unfinished.insert(block.id);
    }

    pub fn are_unfinished(&self, block: &Block) -> bool {
        self.0.lock().unfinished.contains(&block.id)
    }
}
