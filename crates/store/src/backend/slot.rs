//! What a backend offers for the state of one workspace.

use std::fmt;
use std::path::PathBuf;

use crate::lock::{Attempt, LockInfo};

/// Where the state of one workspace is kept.
pub trait Slot: Send + Sync {
    /// For messages, so without secrets. For a file, its path.
    fn location(&self) -> String;
    /// Differs for any two states.
    fn identity(&self) -> String {
        self.location()
    }
    fn is_file(&self) -> bool {
        false
    }
    /// For a file: where its journal goes, and then any other place where one may be found.
    fn journal_paths(&self) -> Vec<PathBuf> {
        Vec::new()
    }
    fn read(&self) -> Result<Option<Fetched>, Fault>;
    /// All or nothing, as far as `read` can tell. `over` is what is expected there, or `None` for nothing. A store
    /// that can tell refuses any other write as a conflict.
    fn write(&self, bytes: &[u8], over: Option<&Version>) -> Result<Version, Fault>;
    /// Whether the store is known to refuse those. If not, the writer has to look first.
    fn enforces_versions(&self) -> bool {
        false
    }
    /// Whether a write that got no clear answer could still land on top of a later one.
    fn has_stray_write(&self) -> bool {
        false
    }
    fn delete(&self) -> Result<(), Fault>;
    fn lock(&self, info: &LockInfo) -> Result<Attempt, Fault>;
    /// Asks whether the lock that `lock` took still stands.
    fn tenure(&self) -> Tenure {
        Tenure::Unknown
    }
    fn unlock(&self, info: &LockInfo) -> Result<(), Fault> {
        self.force_unlock(&info.id)
    }
    /// Lets go of the lock only if it has this id.
    fn force_unlock(&self, id: &str) -> Result<(), Fault>;
    /// `None` if the backend holds nothing but the state.
    fn shelf(&self) -> Option<&dyn Shelf> {
        None
    }
}

/// Holds the pieces of journals beside a state, as secret as it is, under names that no tool takes for a workspace.
pub trait Shelf: Sync {
    /// For messages.
    fn place(&self) -> String;
    /// A name is only ever given one content, so a repeated request does no harm.
    fn put_piece(&self, name: &str, bytes: &[u8]) -> Result<(), Fault>;
    fn get_piece(&self, name: &str) -> Result<Option<Vec<u8>>, Fault>;
    /// Succeeds if there is no such piece.
    fn delete_piece(&self, name: &str) -> Result<(), Fault>;
}

/// Follows a state's name to give the folder of its pieces.
pub const SHELF_ENDING: &str = ".terrane-journal/";

pub struct Fetched {
    pub bytes: Vec<u8>,
    pub version: Version,
}

/// An ETag, a generation or the like. It is empty where the store names none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Version(pub String);

impl Version {
    pub fn is_unnamed(&self) -> bool {
        self.0.is_empty()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tenure {
    Held,
    Lost,
    /// No lock was taken, or the backend cannot say, or did not answer.
    Unknown,
}

impl Tenure {
    pub fn from_answer(is_ours: Result<bool, Fault>) -> Tenure {
        match is_ours {
            Ok(true) => Tenure::Held,
            Ok(false) => Tenure::Lost,
            Err(_) => Tenure::Unknown,
        }
    }
}

/// Why a backend failed.
#[derive(Debug)]
pub struct Fault {
    /// A clause.
    pub cause: String,
    pub kind: FaultKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// The credentials do not allow it.
    Denied,
    /// The state is not at the version that a write expected.
    Conflict,
    /// The lock is no longer this run's.
    LockLost,
    Other,
}

impl Fault {
    pub fn of_kind(self, kind: FaultKind) -> Fault {
        Fault { kind, ..self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.cause.trim_end_matches('.'))
    }
}

macro_rules! fault_from {
    ($($cause:ty),*) => {$(
        impl From<$cause> for Fault {
            fn from(cause: $cause) -> Fault {
                Fault { cause: cause.to_string(), kind: FaultKind::Other }
            }
        }
    )*};
}

fault_from!(&str, String, std::io::Error, serde_json::Error, quick_xml::DeError, terrane_net::Error);
