//! What serves each provider in a run. This only reads, and never uses the network.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use terrane_config::{Constraints, Version};
use terrane_diagnostic::{Diagnostic, Errors, bullets};
use terrane_model::ProviderSource;

use super::hash::{self, Digests};
use super::{LOCK_FILE, Locks, Need, PIN_FILE, Platform, ProviderLock, StandIn, executable_in, package_folder};
use crate::{Project, parallel};

#[derive(Clone, Debug, PartialEq)]
pub enum Choice {
    BuiltIn,
    Reattached,
    Installed(Package),
    /// An executable from `dev_overrides`, which nothing vouches for. It is located.
    DevOverride(PathBuf),
}

/// An installed package that matches the lock file.
#[derive(Clone, Debug, PartialEq)]
pub struct Package {
    /// The path is located.
    pub executable: PathBuf,
    pub version: Version,
    /// Its `h1:` hash.
    pub hash: String,
}

/// Why the lock file selects no version for a need.
#[derive(Debug, thiserror::Error)]
enum Unselected {
    #[error("the locked version, {locked}, does not meet \"{constraints}\"")]
    Outdated { locked: Version, constraints: Constraints },
    #[error("it is required, but no version is selected")]
    Unlisted,
}

/// Why the package of a locked version cannot be run.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unusable {
    #[error("there is no package in {}", .0.display())]
    Absent(PathBuf),
    #[error("{}. {}", .0.summary, .0.detail)]
    Unreadable(Diagnostic),
    #[error("the package in {} matches no checksum in {file}", .folder.display())]
    Altered { folder: PathBuf, file: &'static str },
}

impl Project {
    pub fn locks(&self) -> Result<Locks, Errors> {
        Locks::read(&self.environment)
    }

    /// What serves each need, or the errors that ask for `init`.
    pub fn choose_providers(&self, needs: &[Need]) -> Result<BTreeMap<ProviderSource, Choice>, Errors> {
        let locks = self.locks()?;
        let mut choices = BTreeMap::new();
        let mut locked = Vec::new();
        let mut unselected = Vec::new();
        for need in needs {
            if let Some(choice) = self.without_package(need, &locks, self.cli.installation.is_some()) {
                choices.insert(need.source.clone(), choice?);
                continue;
            }
            match selection(need, &locks) {
                Ok(lock) => locked.push((&need.source, lock)),
                Err(cause) => unselected.push(format!("{}: {cause}", need.source)),
            }
        }
        if !unselected.is_empty() {
            let outdated = needs.iter().any(|need| matches!(selection(need, &locks), Err(Unselected::Outdated { .. })));
            return Err(inconsistent(&unselected, outdated).into());
        }
        let mut absent = Vec::new();
        let packages = parallel::map(&locked, |(_, lock)| self.installed(lock, &locks));
        for ((source, lock), package) in locked.into_iter().zip(packages) {
            match package {
                Ok(package) => {
                    choices.insert(source.clone(), Choice::Installed(package));
                }
                Err(cause) => absent.push(format!("{} {}: {cause}", lock.source, lock.version)),
            }
        }
        if absent.is_empty() { Ok(choices) } else { Err(not_installed(&absent).into()) }
    }

    /// The warning that every command which starts providers gives while `dev_overrides` is in force.
    pub fn dev_override_warning(&self) -> Option<Diagnostic> {
        if self.cli.dev_overrides.is_empty() {
            return None;
        }
        let overrides = self.cli.dev_overrides.iter();
        let list =
            bullets(overrides.map(|(source, path)| format!("{} in {}", source.short(), path.display())), usize::MAX);
        let warning = Diagnostic::warning("Provider development overrides are in effect")
            .detail(format!("These providers run from a folder, with no version or checksum:{list}"))
            .hint("What they write to the state may not suit any released version.");
        Some(warning)
    }

    /// The choice for a need that takes no package. A user who says where providers come from gets the real ones.
    pub(super) fn without_package(
        &self,
        need: &Need,
        locks: &Locks,
        sources_are_named: bool,
    ) -> Option<Result<Choice, Diagnostic>> {
        if need.source.is_language_builtin() {
            return Some(language_builtin(need));
        }
        match (need.stand_in, self.cli.dev_overrides.get(&need.source)) {
            (StandIn::Reattached, _) => Some(Ok(Choice::Reattached)),
            (_, Some(folder)) => Some(dev_override(&need.source, &self.environment.locate(folder))),
            (StandIn::BuiltIn, _) if !sources_are_named && locks.shared.get(&need.source).is_none() => {
                Some(Ok(Choice::BuiltIn))
            }
            _ => None,
        }
    }

    /// The package that the shared lock names, or else the pinned build of that version.
    pub(super) fn installed(&self, lock: &ProviderLock, locks: &Locks) -> Result<Package, Unusable> {
        match locks.pin(&lock.source, &lock.version) {
            None => self.verified(lock, LOCK_FILE),
            Some(pin) if !hash::can_check(&lock.hashes) => self.verified(pin, PIN_FILE),
            Some(pin) => self.verified(lock, LOCK_FILE).or_else(|_| self.verified(pin, PIN_FILE)),
        }
    }

    fn verified(&self, lock: &ProviderLock, file: &'static str) -> Result<Package, Unusable> {
        let folder = self.package_folder(&lock.source, &lock.version);
        let Some(executable) = executable_in(&folder, &lock.source) else {
            return Err(Unusable::Absent(self.providers_folder()));
        };
        let hash = self.digests().of_folder(&folder).map_err(Unusable::Unreadable)?;
        if !hash::admits(&lock.hashes, &[hash.clone()].into()) {
            return Err(Unusable::Altered { folder, file });
        }
        Ok(Package { executable, version: lock.version.clone(), hash })
    }

    pub(super) fn package_folder(&self, provider: &ProviderSource, version: &Version) -> PathBuf {
        package_folder(&self.providers_folder(), provider, version, &Platform::current())
    }

    fn providers_folder(&self) -> PathBuf {
        self.located_data_dir().join("providers")
    }

    pub(super) fn digests(&self) -> Digests {
        Digests::in_cache(self.cache_dir())
    }
}

/// With no constraints, a locked prerelease stands: the state alone may be what needs it.
pub(super) fn fits(lock: &ProviderLock, need: &Need) -> bool {
    need.constraints.is_empty() || need.constraints.allows(&lock.version)
}

fn selection<'a>(need: &Need, locks: &'a Locks) -> Result<&'a ProviderLock, Unselected> {
    match locks.shared.get(&need.source) {
        Some(lock) if fits(lock, need) => Ok(lock),
        Some(lock) => Err(Unselected::Outdated { locked: lock.version.clone(), constraints: need.constraints.clone() }),
        None => Err(Unselected::Unlisted),
    }
}

fn language_builtin(need: &Need) -> Result<Choice, Diagnostic> {
    let invalid = || Diagnostic::error("Invalid dependency on built-in provider");
    if &*need.source.name != "terraform" {
        return Err(invalid().detail(format!("There is no {}.", need.source)).hint("Correct the provider's source."));
    }
    if !need.constraints.is_empty() {
        return Err(invalid().detail(format!("{} has no versions.", need.source)).hint("Remove its constraint."));
    }
    Ok(Choice::BuiltIn)
}

fn dev_override(provider: &ProviderSource, folder: &Path) -> Result<Choice, Diagnostic> {
    executable_in(folder, provider).map(Choice::DevOverride).ok_or_else(|| {
        Diagnostic::error(format!("No executable for the override of {}", provider.short()))
            .detail(format!("{} has no file named terraform-provider-{}.", folder.display(), provider.name))
            .hint("Build the provider there, or remove it from dev_overrides in the CLI configuration.")
    })
}

fn inconsistent(problems: &[String], outdated: bool) -> Diagnostic {
    Diagnostic::error("Inconsistent dependency lock file")
        .detail(format!("{LOCK_FILE} does not fit the configuration:{}", bullets(problems, usize::MAX)))
        .hint(if outdated { "Run `terrane init -upgrade` to choose versions again." } else { "Run `terrane init`." })
}

fn not_installed(problems: &[String]) -> Diagnostic {
    Diagnostic::error("Required plugins are not installed")
        .detail(format!("The installed providers are not those in the lock file:{}", bullets(problems, usize::MAX)))
        .hint("Run `terrane init`.")
}
