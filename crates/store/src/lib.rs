//! State backends, locks, the journal and encryption.
//!
//! Invariant: what a run has recorded is in the stored state, or in a journal that the next reader replays on top
//! of it. A state that cannot be read is never overwritten.
//!
//! A [`DataFolder`] remembers a [`BackendConfig`], which connects to a [`Backend`]. That opens a [`Store`] for each
//! workspace, and an apply writes through the store's [`JournaledWrite`].
//!
//! Every call blocks. This crate knows nothing of providers or schemas: attributes pass through it as text.

mod backend;
pub mod edit;
mod encryption;
mod folder;
mod journal;
mod lock;
mod quiet;
pub mod transfer;
mod workspace;

pub use backend::{
    Backend, BackendConfig, DEFAULT_WORKSPACE, DeclaredBackend, StateFiles, StatePlace, check_backend_name,
    check_workspace_name, read_remote_state,
};
pub use encryption::{Cipher, Encryption};
pub use folder::{BackendChange, DataFolder, InitOptions, Initialised, Questions};
pub use lock::{LockTerms, StuckLocks, who};
pub use workspace::{
    DecodedState, JournalSettings, JournaledWrite, RescueError, Store, decode_state, keep_test_state, read_state_file,
};
