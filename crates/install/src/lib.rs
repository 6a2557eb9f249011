//! Provider and module installation, and lock files.
//!
//! Invariant: no executable is handed out unless its package matches the lock file, and whatever is installed arrives
//! by a rename, so that a refused or killed download leaves nothing half installed.
//!
//! This crate never prints, and never starts a provider.

mod archive;
mod cli_config;
mod event;
mod files;
mod module;
mod parallel;
mod provider;
mod remote;

use std::path::{Path, PathBuf};
use terrane_diagnostic::Sink;
use terrane_environment::Environment;

pub use cli_config::{CliConfig, CredentialsHelper, Method, Origin, Pattern};
pub use event::{Event, Reporter};
pub use module::{InstalledModules, ModuleRecord};
pub use provider::{
    Choice, Export, Hashes, InstallOptions, Installation, LOCK_FILE, Lock, LockFile, Locks, Need, PIN_FILE, Package,
    Platform, StandIn, Store, StoredPackage, Trust,
};

/// A root module's folder, and the settings of the user who works in it.
#[derive(Clone)]
pub struct Project {
    pub cli: CliConfig,
    pub environment: Environment,
    /// Where the lock file is.
    root: PathBuf,
    /// `.terraform`, or `TF_DATA_DIR`, as written.
    pub data_dir: PathBuf,
}

impl Project {
    /// Reads the user's settings.
    pub fn open(environment: &Environment, data_dir: &Path, sink: &Sink) -> Project {
        Project::new(environment, CliConfig::load(environment, sink), data_dir)
    }

    pub fn new(environment: &Environment, cli: CliConfig, data_dir: &Path) -> Project {
        Project { cli, environment: environment.clone(), root: environment.locate("."), data_dir: data_dir.into() }
    }

    /// For what can be made again, such as digests and schemas: the user's cache, or else the data folder.
    pub fn cache_dir(&self) -> &Path {
        self.cli.cache_dir.as_ref().unwrap_or(&self.data_dir)
    }
}
