//! Providers and provisioners as gRPC plugins.
//!
//! Invariants: a plugin is reached only through a socket that no other user can connect to, and neither it nor its
//! socket outlives this process. No caller waits for a plugin to end; only the exit of this process does.
//!
//! This crate is told where executables are. It knows nothing of lock files, registries or configuration.

mod io_thread;
mod process;
mod protocol;
mod provider;
mod provisioner;
mod schema;

pub use process::log::Log;
pub use provider::PluginFactory;
pub use provisioner::PluginProvisioner;
pub use schema::SchemaCatalog;
