//! What serves each provider in a run. This only reads, and never uses the network.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use terrane_config::Version;
use terrane_diagnostic::{Diagnostic, Errors};
use terrane_model::ProviderSource;

use super::hash::{self, Digests};
use super::{LOCK_FILE, Lock, Locks, Need, PIN_FILE, Platform, StandIn, executable_in, package_folder};
use crate::{Project, parallel};

#[derive(Clone, Debug, PartialEq)]
pub enum Choice {
    BuiltIn,
    Reattached,
    Installed(Package),
    /// An executable from `dev_overrides`, which nothing vouches for.
    DevOverride(PathBuf),
}

/// An installed package that matches the lock file.
#[derive(Clone, Debug, PartialEq)]
pub struct Package {
    pub executable: PathBuf,
    pub version: Version,
    /// Its `h1:` hash.
    pub hash: String,
}

impl Project {
    pub fn locks(&self) -> Result<Locks, Errors> {
        Locks::read(&self.root)
    }

    /// What serves each need, or the errors that ask for `init`.
    pub fn choose_providers(&self, needs: &[Need]) -> Result<BTreeMap<ProviderSource, Choice>, Errors> {
        let locks = self.locks()?;
        let (mut choices, mut locked, mut unselected) = (BTreeMap::new(), Vec::new(), Vec::new());
        for need in needs {
            match self.without_package(need, &locks, self.cli.installation.is_some()) {
                Some(choice) => drop(choices.insert(need.source.clone(), choice?)),
                None => match selection(need, &locks) {
                    Ok(lock) => locked.push((&need.source, lock)),
                    Err(problem) => unselected.push(problem),
                },
            }
        }
        if !unselected.is_empty() {
            let outdated = needs.iter().any(|need| locks.shared.get(&need.source).is_some_and(|it| !fits(it, need)));
            return Err(inconsistent(&unselected, outdated).into());
        }
        let mut absent = Vec::new();
        let packages = parallel::map(&locked, |(_, lock)| self.installed(lock, &locks));
        for ((source, lock), package) in locked.into_iter().zip(packages) {
            match package {
                Ok(package) => drop(choices.insert(source.clone(), Choice::Installed(package))),
                Err(cause) => absent.push(format!("{} {}: {cause}", lock.source, lock.version)),
            }
        }
        if absent.is_empty() { Ok(choices) } else { Err(not_installed(&absent).into()) }
    }

    /// The warning that every command which starts providers gives while `dev_overrides` is in force.
    pub fn dev_override_warning(&self) -> Option<Diagnostic> {
        let overrides = self.cli.dev_overrides.iter();
        let lines: Vec<_> =
            overrides.map(|(source, path)| format!("{} in {}", source.short(), path.display())).collect();
        (!lines.is_empty()).then(|| {
            Diagnostic::warning("Provider development overrides are in effect")
                .detail(format!("These providers run from a folder, with no version or checksum:{}", listed(&lines)))
                .hint("What they write to the state may not suit any released version.")
        })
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
            (_, Some(folder)) => Some(dev_override(&need.source, folder)),
            (StandIn::BuiltIn, _) if !sources_are_named && locks.shared.get(&need.source).is_none() => {
                Some(Ok(Choice::BuiltIn))
            }
            _ => None,
        }
    }

    /// The package that the shared lock names, or else the pinned build of that version.
    pub(super) fn installed(&self, lock: &Lock, locks: &Locks) -> Result<Package, String> {
        match locks.pin(&lock.source, &lock.version) {
            None => self.verified(lock, LOCK_FILE),
            Some(pin) if !hash::can_check(&lock.hashes) => self.verified(pin, PIN_FILE),
            Some(pin) => self.verified(lock, LOCK_FILE).or_else(|_| self.verified(pin, PIN_FILE)),
        }
    }

    fn verified(&self, lock: &Lock, file: &str) -> Result<Package, String> {
        let folder = self.package_folder(&lock.source, &lock.version);
        let executable = executable_in(&folder, &lock.source)
            .ok_or_else(|| format!("there is no package in {}", self.data_dir.join("providers").display()))?;
        let hash = self.digests().of_folder(&folder).map_err(|error| format!("{}. {}", error.summary, error.detail))?;
        if !hash::admits(&lock.hashes, &[hash.clone()].into()) {
            return Err(format!("the package in {} matches no checksum in {file}", folder.display()));
        }
        Ok(Package { executable, version: lock.version.clone(), hash })
    }

    pub(super) fn package_folder(&self, provider: &ProviderSource, version: &Version) -> PathBuf {
        package_folder(&self.data_dir.join("providers"), provider, version, &Platform::current())
    }

    pub(super) fn digests(&self) -> Digests {
        Digests::in_cache(self.cache_dir())
    }
}

/// With no constraints, a locked prerelease stands: the state alone may be what needs it.
pub(super) fn fits(lock: &Lock, need: &Need) -> bool {
    need.constraints.is_empty() || need.constraints.allows(&lock.version)
}

fn selection<'a>(need: &Need, locks: &'a Locks) -> Result<&'a Lock, String> {
    let Need { source, constraints, .. } = need;
    match locks.shared.get(source) {
        Some(lock) if fits(lock, need) => Ok(lock),
        Some(lock) => Err(format!("{source}: the locked version, {}, does not meet \"{constraints}\"", lock.version)),
        None => Err(format!("{source}: it is required, but no version is selected")),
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

pub(super) fn listed(lines: &[String]) -> String {
    lines.iter().map(|line| format!("\n  - {line}")).collect()
}

fn inconsistent(problems: &[String], outdated: bool) -> Diagnostic {
    Diagnostic::error("Inconsistent dependency lock file")
        .detail(format!("{LOCK_FILE} does not fit the configuration:{}", listed(problems)))
        .hint(if outdated { "Run `terrane init -upgrade` to choose versions again." } else { "Run `terrane init`." })
}

fn not_installed(problems: &[String]) -> Diagnostic {
    Diagnostic::error("Required plugins are not installed")
        .detail(format!("The installed providers are not those in the lock file:{}", listed(problems)))
        .hint("Run `terrane init`.")
}
