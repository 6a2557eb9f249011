//! What a backend has to offer: a slot for the state of each workspace, and perhaps a store for the pieces of journals.

use std::path::PathBuf;
use std::sync::Arc;

use super::hcp::{Hcp, HcpSlot};
use super::{BackendError, DEFAULT_WORKSPACE};
use crate::lock::{LockAttempt, LockInfo};

/// A backend with its settings checked: a folder, a bucket, a table or a server.
pub trait BackendStorage: Send + Sync {
    /// In any order, with or without the default one. `None` if there can be no others.
    fn workspaces(&self) -> Result<Option<Vec<String>>, BackendError>;
    fn slot(&self, workspace: &str) -> Result<Arc<dyn Slot>, BackendError>;
    /// The workspace that is there whatever `workspaces` lists.
    fn standing_workspace(&self) -> Option<&str> {
        Some(DEFAULT_WORKSPACE)
    }
    /// For the one backend whose workspaces are more than their states.
    fn as_hcp(&self) -> Option<&Hcp> {
        None
    }
}

/// The place in a backend that holds the state of one workspace, and its lock: a file, an object, a blob or a row.
/// It may be empty, and it deals in bytes alone.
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
    /// `None` if nothing is stored.
    fn read(&self) -> Result<Option<Fetched>, BackendError>;
    /// All or nothing, as far as `read` can tell. `over` is what is expected there, or `None` for nothing. A store
    /// that can tell refuses any other write as a conflict.
    fn write(&self, bytes: &[u8], over: Option<&Version>) -> Result<Version, BackendError>;
    /// Whether the store is known to refuse a write over another version. If not, the writer has to look first.
    fn enforces_versions(&self) -> bool {
        false
    }
    /// Whether a write that got no clear answer could still land on top of a later one.
    fn has_stray_write(&self) -> bool {
        false
    }
    fn delete(&self) -> Result<(), BackendError>;
    /// Tries once, and does not wait for another holder.
    fn lock(&self, info: &LockInfo) -> Result<LockAttempt, BackendError>;
    /// Asks whether the lock that `lock` took still stands.
    fn lock_status(&self) -> LockStatus {
        LockStatus::Unknown
    }
    fn unlock(&self, info: &LockInfo) -> Result<(), BackendError> {
        self.force_unlock(&info.id)
    }
    /// Lets go of the lock only if it has this id.
    fn force_unlock(&self, id: &str) -> Result<(), BackendError>;
    /// `None` if the backend holds nothing but the state.
    fn piece_store(&self) -> Option<&dyn PieceStore> {
        None
    }
    /// For the one backend that has a say in who runs, and that looks into a state.
    fn as_hcp(&self) -> Option<&HcpSlot> {
        None
    }
}

/// Holds the pieces of journals beside a state, as secret as it is, under names that no tool takes for a workspace.
pub trait PieceStore: Sync {
    /// For messages.
    fn place(&self) -> String;
    /// A name is only ever given one content, so a repeated request does no harm.
    fn put_piece(&self, name: &str, bytes: &[u8]) -> Result<(), BackendError>;
    fn get_piece(&self, name: &str) -> Result<Option<Vec<u8>>, BackendError>;
    /// Succeeds if there is no such piece.
    fn delete_piece(&self, name: &str) -> Result<(), BackendError>;
}

/// Follows a state's name to give the folder of its pieces.
pub const PIECES_SUFFIX: &str = ".terrane-journal/";

/// What a slot holds.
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

/// Whether the lock that this run took is still its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockStatus {
    Held,
    Lost,
    /// No lock was taken, or the backend cannot say, or did not answer.
    Unknown,
}

impl LockStatus {
    pub fn from_answer(is_ours: Result<bool, BackendError>) -> LockStatus {
        match is_ours {
            Ok(true) => LockStatus::Held,
            Ok(false) => LockStatus::Lost,
            Err(_) => LockStatus::Unknown,
        }
    }
}
