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
mod oci;
mod parallel;
mod provider;
mod remote;

use std::path::{Path, PathBuf};

use terrane_diagnostic::Sink;
use terrane_environment::Environment;

pub use cli_config::{CliConfig, InstallMethod, ProviderOrigin, ProviderPattern};
pub use event::{InstallEvent, Reporter};
pub use module::{InstalledModules, ModuleRecord};
pub use oci::{OciSettings, RepositoryTemplate};
pub use provider::{
    Choice, Export, Hashes, InstallOptions, Installation, LOCK_FILE, LockFile, Locks, Need, PIN_FILE, Package,
    PackageStore, Platform, ProviderLock, StandIn, StoredPackage, Trust,
};

/// A root module's folder, and the settings of the user who works in it.
///
/// Paths in the settings, in options and in what is recorded stay as they were written, and are located where they
/// meet the disk.
#[derive(Clone)]
pub struct Project {
    pub cli: CliConfig,
    pub environment: Environment,
    /// `.terraform`, or `TF_DATA_DIR`, as written.
    pub data_dir: PathBuf,
    cache_dir: PathBuf,
}

impl Project {
    /// Reads the user's settings.
    pub fn open(environment: &Environment, data_dir: &Path, sink: &Sink) -> Project {
        Project::new(environment, CliConfig::load(environment, sink), data_dir)
    }

    pub fn new(environment: &Environment, cli: CliConfig, data_dir: &Path) -> Project {
        let cache_dir =
            environment.locate(terrane_os::conventions::cache_folder(environment).as_deref().unwrap_or(data_dir));
        Project { cli, environment: environment.clone(), data_dir: data_dir.into(), cache_dir }
    }

    /// For what can be made again, such as digests and schemas: the user's cache, or else the data folder. It is
    /// located.
    pub fn cache_dir(&self) -> &Path {
        &self.cache_dir
    }

    fn located_root(&self) -> PathBuf {
        self.environment.locate(".")
    }

    fn located_data_dir(&self) -> PathBuf {
        self.environment.locate(&self.data_dir)
    }
}
