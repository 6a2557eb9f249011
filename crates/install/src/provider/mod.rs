//! Providers: which to run, and how they get into a project.

mod admission;
mod choice;
mod export;
mod fetch;
pub(crate) mod hash;
mod install;
mod lockfile;
mod platform;
mod source;
mod store;

use std::path::{Path, PathBuf};

use terrane_config::{Constraints, Version};
use terrane_model::ProviderSource;

pub use choice::{Choice, Package};
pub use export::Export;
pub use hash::Hashes;
pub use install::{InstallOptions, Installation};
pub use lockfile::{LOCK_FILE, LockFile, Locks, PIN_FILE, ProviderLock};
pub use platform::Platform;
pub use source::Trust;
pub use store::{PackageStore, StoredPackage};

/// A provider that a configuration or a state uses.
#[derive(Clone, Debug)]
pub struct Need {
    pub source: ProviderSource,
    /// The constraints of all modules together. They are empty when only the state names the provider.
    pub constraints: Constraints,
    /// No module asks for it: `!config.provider_requirements().contains_key(source)`.
    pub only_in_state: bool,
    pub stand_in: StandIn,
}

/// What could serve a need in place of an installed package.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StandIn {
    None,
    /// A built-in provider covers the constraints and every type in use.
    BuiltIn,
    /// `TF_REATTACH_PROVIDERS` names a process that is already running.
    Reattached,
}

/// `HOST/NAMESPACE/NAME` under a mirror, a plugin cache or a project's `providers`.
fn provider_folder(base: &Path, provider: &ProviderSource) -> PathBuf {
    base.join(&*provider.host).join(&*provider.namespace).join(&*provider.name)
}

fn package_folder(base: &Path, provider: &ProviderSource, version: &Version, platform: &Platform) -> PathBuf {
    provider_folder(base, provider).join(version.to_string()).join(platform.to_string())
}

/// The same provider, spelled with another host.
fn at_host(provider: &ProviderSource, host: &str) -> ProviderSource {
    ProviderSource { host: host.into(), ..provider.clone() }
}

fn archive_name(provider: &ProviderSource, version: &Version, platform: &Platform) -> String {
    format!("terraform-provider-{}_{version}_{platform}.zip", provider.name)
}

/// The first file named `terraform-provider-NAME`, alone or followed by `_` or `.`.
fn executable_in(folder: &Path, provider: &ProviderSource) -> Option<PathBuf> {
    let prefix = format!("terraform-provider-{}", provider.name);
    for name in crate::files::names_in(folder) {
        let Some(rest) = name.strip_prefix(&prefix) else { continue };
        let path = folder.join(&name);
        if (rest.is_empty() || rest.starts_with(['_', '.'])) && path.is_file() {
            return Some(path);
        }
    }
    None
}
