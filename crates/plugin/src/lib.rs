//! Providers and provisioners as gRPC plugins.
//!
//! Invariants: a plugin is reached only through a socket that no other user can connect to, and neither it nor its
//! socket outlives this process. Ending one makes no caller wait, only the exit.
//!
//! This crate is told where executables are. It knows nothing of lock files, registries or configuration.

mod io_thread;
mod process;
mod protocol;
mod provider;
mod provisioner;
mod schema;

pub use process::log::Log;
pub use provider::{PluginFactory, SchemaCatalog};
pub use provisioner::PluginProvisioner;
