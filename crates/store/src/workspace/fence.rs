//! The fence that every write passes: it keeps a write from landing on a state that this run did not read or write.
//!
//! A condition only lets the first writer win, so the lock is checked too. Where the store may ignore conditions,
//! or names no version, the state is read again just before each write.

use std::collections::HashSet;
use std::sync::Arc;

use crate::backend::{BackendError, BackendErrorKind, LockStatus, Slot, Version};

/// How often a write is tried while its conflicts turn out to be with this run's own earlier writes.
const MOST_ATTEMPTS: usize = 4;

/// Stands between a run and its slot, and knows which contents of that are the run's own.
pub struct WriteFence {
    slot: Arc<dyn Slot>,
    /// The version that is believed to be stored. `None` if nothing is.
    version: Option<Version>,
    /// What this run has read, written, or tried to write: a write without an answer may have landed.
    ours: HashSet<Digest>,
}

/// Tells one content of a slot from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digest {
    length: usize,
    crc32: u32,
}

/// Tells whether bytes that this run never saw are one of its states all the same.
pub type IsOurs<'a> = &'a dyn Fn(Vec<u8>) -> bool;

/// How a run has been ousted: the state may be another's now, so this run may write no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ousting {
    LockLost,
    StateChanged,
}

pub enum FenceError {
    Ousted(Ousting),
    Failed(BackendError),
}

impl Ousting {
    /// Says what has happened, in a whole sentence.
    pub fn describe(self, location: &str) -> String {
        match self {
            Ousting::LockLost => format!("This run has lost its lock on {location}, so another may be changing it."),
            Ousting::StateChanged => format!("Something else has changed {location} since this run read it."),
        }
    }
}

impl WriteFence {
    pub fn new(slot: Arc<dyn Slot>) -> WriteFence {
        WriteFence { slot, version: None, ours: HashSet::new() }
    }

    /// Later writes go on top of what this gives.
    pub fn read(&mut self) -> Result<Option<Vec<u8>>, BackendError> {
        let found = self.slot.read()?;
        self.version = None;
        self.ours.clear();
        let Some(found) = found else { return Ok(None) };
        self.version = Some(found.version);
        self.ours.insert(Digest::of(&found.bytes));
        Ok(Some(found.bytes))
    }

    pub fn write(&mut self, bytes: &[u8], is_ours: IsOurs) -> Result<(), FenceError> {
        self.check_lock()?;
        if !self.slot.enforces_versions() || self.version.as_ref().is_some_and(Version::is_unnamed) {
            self.catch_up(is_ours)?;
        }
        let written = Digest::of(bytes);
        self.ours.insert(written);
        let mut attempts = 1;
        loop {
            let error = match self.slot.write(bytes, self.version.as_ref()) {
                Ok(version) => {
                    self.version = Some(version);
                    return Ok(());
                }
                Err(error) => error,
            };
            // A request that was sent twice is refused because of its own first attempt.
            let is_refused = matches!(error.kind, BackendErrorKind::Conflict | BackendErrorKind::LockLost);
            if is_refused && self.catch_up(is_ours)? == Some(written) {
                return Ok(());
            }
            self.check_lock()?;
            match error.kind {
                BackendErrorKind::LockLost => return Err(FenceError::Ousted(Ousting::LockLost)),
                BackendErrorKind::Conflict if attempts < MOST_ATTEMPTS => attempts += 1,
                _ => return Err(FenceError::Failed(error)),
            }
        }
    }

    /// Reads the slot again, and says what it holds. It fails unless that is ours, or nothing, which no write can harm.
    pub fn catch_up(&mut self, is_ours: IsOurs) -> Result<Option<Digest>, FenceError> {
        let Some(found) = self.slot.read().map_err(FenceError::Failed)? else {
            self.version = None;
            return Ok(None);
        };
        let stored = Digest::of(&found.bytes);
        if !found.bytes.is_empty() && !self.ours.contains(&stored) && !is_ours(found.bytes) {
            return Err(FenceError::Ousted(Ousting::StateChanged));
        }
        self.ours.insert(stored);
        self.version = Some(found.version);
        Ok(Some(stored))
    }

    fn check_lock(&self) -> Result<(), FenceError> {
        if self.slot.lock_status() == LockStatus::Lost { Err(FenceError::Ousted(Ousting::LockLost)) } else { Ok(()) }
    }
}

impl Digest {
    fn of(bytes: &[u8]) -> Digest {
        Digest { length: bytes.len(), crc32: crc32fast::hash(bytes) }
    }
}
