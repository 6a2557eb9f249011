//! How a lock is asked for, and what it says about its holder, in the form that Terraform stores and prints.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_model::TERRAFORM_VERSION;

use crate::backend::BackendError;

/// Who holds a lock, since when, and what for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct LockInfo {
    #[serde(rename = "ID")]
    pub id: String,
    pub operation: String,
    pub info: String,
    pub who: String,
    pub version: String,
    pub created: String,
    pub path: String,
}

/// How a run wants its locks taken and let go.
#[derive(Clone, Default)]
pub struct LockTerms {
    /// How long to wait for another holder.
    pub timeout: Duration,
    pub stuck: StuckLocks,
}

/// Gathers the failures to unlock of stores that were dropped, since those have no caller to tell. Clones share them.
#[derive(Clone, Default)]
pub struct StuckLocks(Arc<Mutex<Vec<Diagnostic>>>);

impl StuckLocks {
    pub(crate) fn add(&self, failure: Diagnostic) {
        self.0.lock().push(failure);
    }

    pub fn take(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.0.lock())
    }
}

/// How one try for a lock has ended.
pub enum LockAttempt {
    Taken,
    /// With the holder, where the backend tells.
    Held(Option<Box<LockInfo>>),
}

impl LockAttempt {
    /// A request that was sent twice meets its own lock, which counts as taken.
    pub fn unless_held_by(self, ours: &LockInfo) -> LockAttempt {
        match self {
            LockAttempt::Held(Some(holder)) if holder.id == ours.id => LockAttempt::Taken,
            other => other,
        }
    }
}

/// Whoever runs this process, as `user@host`.
pub fn who(environment: &Environment) -> String {
    let user = ["USER", "LOGNAME"].iter().find_map(|name| Some(environment.variable(name)?.to_str()?.to_owned()));
    format!("{}@{}", user.or_else(terrane_os::user_name).unwrap_or_default(), terrane_os::host_name())
}

impl LockInfo {
    pub fn new(operation: &str, path: String, environment: &Environment) -> LockInfo {
        LockInfo {
            id: uuid::Uuid::new_v4().to_string(),
            operation: operation.to_owned(),
            info: String::new(),
            who: who(environment),
            version: TERRAFORM_VERSION.to_owned(),
            created: jiff::Timestamp::now().to_string(),
            path,
        }
    }

    /// `None` for anything that does not describe a lock.
    pub fn from_json(bytes: &[u8]) -> Option<Box<LockInfo>> {
        serde_json::from_slice::<Box<LockInfo>>(bytes).ok().filter(|info| !info.id.is_empty())
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// For letting go of the lock with this id, and of no other.
    pub fn must_have_id(&self, id: &str) -> Result<(), BackendError> {
        if self.id == id {
            return Ok(());
        }
        Err(format!("the lock's ID is {:?}, not {id:?}. {} took it at {}", self.id, self.who, self.created).into())
    }
}

impl fmt::Display for LockInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Lock Info:")?;
        let lines = [
            ("ID:", &self.id),
            ("Path:", &self.path),
            ("Operation:", &self.operation),
            ("Who:", &self.who),
            ("Version:", &self.version),
            ("Created:", &self.created),
            ("Info:", &self.info),
        ];
        for (label, value) in lines {
            write!(f, "\n  {label:10} {value}")?;
        }
        Ok(())
    }
}
