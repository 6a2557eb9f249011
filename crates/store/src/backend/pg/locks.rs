//! The advisory locks of one session. A row's id is the key of its lock, in Terraform and in OpenTofu alike. For rows
//! that do not exist yet each tool has a key of its own, so both are taken.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::session::Session;
use crate::backend::BackendError;

const CREATION_ATTEMPTS: u32 = 5;
const CREATION_PAUSE: Duration = Duration::from_millis(20);

/// Terraform's is the same for the whole database. OpenTofu's is the FNV-1 hash of the table's name, negated.
pub fn creation_keys(schema: &str, table: &str) -> [i64; 2] {
    let mut hash: u32 = 0x811c_9dc5;
    for byte in format!("{schema}\0{table}").bytes() {
        hash = hash.wrapping_mul(0x0100_0193) ^ u32::from(byte);
    }
    [-1, -i64::from(hash)]
}

pub struct AdvisoryLocks {
    session: Arc<Session>,
    creation_keys: [i64; 2],
    held: Mutex<Vec<i64>>,
}

impl AdvisoryLocks {
    pub fn new(session: Arc<Session>, creation_keys: [i64; 2]) -> AdvisoryLocks {
        AdvisoryLocks { session, creation_keys, held: Mutex::default() }
    }

    pub fn hold_none(&self) -> bool {
        self.held.lock().is_empty()
    }

    pub fn hold_creation(&self) -> bool {
        *self.held.lock() == self.creation_keys
    }

    /// Takes both keys, or neither.
    pub fn take_creation(&self) -> Result<bool, BackendError> {
        for key in self.creation_keys {
            // Others hold it for a moment on their way to a row of their own, so a first refusal means little.
            let mut attempts = 0;
            while !self.try_lock(key)? {
                attempts += 1;
                if attempts == CREATION_ATTEMPTS {
                    self.release()?;
                    return Ok(false);
                }
                std::thread::sleep(CREATION_PAUSE);
            }
        }
        Ok(true)
    }

    /// Changes nothing if another session has the row.
    pub fn trade_creation_for_row(&self, id: i64) -> Result<bool, BackendError> {
        if !self.try_lock(id)? {
            return Ok(false);
        }
        for key in self.creation_keys {
            self.unlock(key)?;
        }
        Ok(true)
    }

    pub fn release(&self) -> Result<(), BackendError> {
        let held = self.held.lock().clone();
        held.into_iter().try_for_each(|key| self.unlock(key))
    }

    fn try_lock(&self, key: i64) -> Result<bool, BackendError> {
        let is_taken = self.session.query_value(&format!("SELECT pg_try_advisory_lock({key}::bigint)"), &[])?;
        if is_taken == Some(true) {
            self.held.lock().push(key);
        }
        Ok(is_taken == Some(true))
    }

    fn unlock(&self, key: i64) -> Result<(), BackendError> {
        self.session.query(&format!("SELECT pg_advisory_unlock({key}::bigint)"), &[])?;
        self.held.lock().retain(|held| *held != key);
        Ok(())
    }
}
