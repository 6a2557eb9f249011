//! The operations that fetch modules and providers, and set up a backend.

mod init;
mod packages;

pub use init::{BackendRequest, InitOperator, InitRequest, InitStep, Initialised, init};
pub use packages::{LockRequest, MirrorRequest, get_modules, lock_providers, mirror_providers};
