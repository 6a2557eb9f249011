//! Keeps a write from landing on a state that this run did not read or write.
//!
//! A condition only lets the first writer win, so the lock is checked too. Where the store may ignore conditions,
//! or names no version, the state is read again just before each write.

use std::collections::HashSet;
use std::sync::Arc;

use crate::backend::{Fault, FaultKind, Slot, Tenure, Version};

/// Each conflict that turns out to be harmless costs one.
const ATTEMPTS: usize = 4;

pub struct Fence {
    slot: Arc<dyn Slot>,
    /// Of what is believed to be stored.
    version: Option<Version>,
    /// What this run has read, written, or tried to write: a write without an answer may have landed.
    ours: HashSet<Digest>,
}

type Digest = (usize, u32);

/// Tells whether bytes that this run never saw are one of its states all the same.
pub type Recognise<'a> = &'a dyn Fn(Vec<u8>) -> bool;

/// Why a run may write no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ousting {
    LockLost,
    StateChanged,
}

pub enum Refusal {
    Ousted(Ousting),
    Failed(Fault),
}

impl Ousting {
    /// A sentence.
    pub fn describe(self, location: &str) -> String {
        match self {
            Ousting::LockLost => format!("This run has lost its lock on {location}, so another may be changing it."),
            Ousting::StateChanged => format!("Something else has changed {location} since this run read it."),
        }
    }
}

impl Fence {
    pub fn new(slot: Arc<dyn Slot>) -> Fence {
        Fence { slot, version: None, ours: HashSet::new() }
    }

    /// Later writes go on top of what this gives.
    pub fn read(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        let (bytes, version) = self.slot.read()?.map(|found| (found.bytes, found.version)).unzip();
        self.version = version;
        self.ours = bytes.iter().map(|bytes| digest(bytes)).collect();
        Ok(bytes)
    }

    pub fn write(&mut self, bytes: &[u8], recognise: Recognise) -> Result<(), Refusal> {
        self.check_lock()?;
        if !self.slot.enforces_versions() || self.version.as_ref().is_some_and(Version::is_unnamed) {
            self.catch_up(recognise)?;
        }
        let written = digest(bytes);
        self.ours.insert(written);
        let mut attempts = 1;
        loop {
            let fault = match self.slot.write(bytes, self.version.as_ref()) {
                Ok(version) => {
                    self.version = Some(version);
                    return Ok(());
                }
                Err(fault) => fault,
            };
            // A request that was sent twice is refused because of its own first attempt.
            let is_refused = matches!(fault.kind, FaultKind::Conflict | FaultKind::LockLost);
            if is_refused && self.catch_up(recognise)? == Some(written) {
                return Ok(());
            }
            self.check_lock()?;
            match fault.kind {
                FaultKind::LockLost => return Err(Refusal::Ousted(Ousting::LockLost)),
                FaultKind::Conflict if attempts < ATTEMPTS => attempts += 1,
                _ => return Err(Refusal::Failed(fault)),
            }
        }
    }

    /// Fails unless what is stored now is ours, or nothing, which no write can harm.
    pub fn catch_up(&mut self, recognise: Recognise) -> Result<Option<Digest>, Refusal> {
        let Some(found) = self.slot.read().map_err(Refusal::Failed)? else {
            self.version = None;
            return Ok(None);
        };
        let stored = digest(&found.bytes);
        if !found.bytes.is_empty() && !self.ours.contains(&stored) && !recognise(found.bytes) {
            return Err(Refusal::Ousted(Ousting::StateChanged));
        }
        self.ours.insert(stored);
        self.version = Some(found.version);
        Ok(Some(stored))
    }

    fn check_lock(&self) -> Result<(), Refusal> {
        if self.slot.tenure() == Tenure::Lost { Err(Refusal::Ousted(Ousting::LockLost)) } else { Ok(()) }
    }
}

fn digest(bytes: &[u8]) -> Digest {
    (bytes.len(), crc32fast::hash(bytes))
}
