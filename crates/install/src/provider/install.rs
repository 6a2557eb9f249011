//! The provider half of `init`: choose versions, fetch what is missing, and write the lock files.

use std::path::PathBuf;

use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink, bullets};

use super::admission::{Expected, RecordedIn};
use super::choice::fits;
use super::fetch::{Fetch, FetchedPackage};
use super::hash::can_check;
use super::source::{ProviderSources, Release, Trust};
use super::{Choice, LOCK_FILE, Locks, Need, PIN_FILE, Platform};
use crate::remote::{RemoteHosts, failure, titled};
use crate::{InstallEvent, InstallMethod, Project, ProviderOrigin, Reporter, files, parallel};

/// A JSON list, which Terraform writes and reads too.
const PLUGIN_DIRS_FILE: &str = "plugin_path";

#[derive(Clone, Debug, Default)]
pub struct InstallOptions {
    pub upgrade: bool,
    /// `-lockfile=readonly` forbids writing the lock files.
    pub read_only: bool,
    /// If there are any, they replace every other source.
    pub plugin_dirs: Vec<PathBuf>,
}

pub struct Installation {
    /// The lock files that were written.
    pub written: Vec<&'static str>,
}

impl Project {
    /// A failure leaves the lock files as they were.
    pub fn install_providers(
        &self,
        needs: &[Need],
        options: &InstallOptions,
        report: Reporter,
        sink: &Sink,
    ) -> Result<Installation, Reported> {
        let before = self.locks().or_report(sink)?;
        self.record_plugin_dirs(&options.plugin_dirs).or_report(sink)?;
        let methods = self.methods(&options.plugin_dirs);
        let sources = ProviderSources { remote: RemoteHosts::new(&self.environment, &self.cli, report), methods };

        let packaged = self.needing_packages(needs, &before, &sources).or_report(sink)?;
        let releases = choose_releases(&packaged, &sources, options.upgrade, &before, sink)?;
        let mut locks = before.clone();
        locks.keep_only(needs);
        for (need, release) in packaged.iter().zip(&releases) {
            locks.select(need, release);
        }

        let fetched = self.fetch_missing(&releases, &sources, &locks, sink)?;
        for (release, package) in &fetched {
            sink.report_all(advice(release, package, &Expected::of(release, &before)));
            locks.record(release, package.record, &package.hashes);
        }
        if options.read_only {
            sink.report_all(unrecorded(&before, &locks));
            sink.stop_if_errors()?;
            return Ok(Installation { written: Vec::new() });
        }
        let written = locks.save(&before, &self.located_root()).or_report(sink)?;
        sink.report_all(incomplete(&fetched, &before));
        Ok(Installation { written })
    }

    /// The folders that the latest `init` was given with `-plugin-dir`, as written. Provisioners are run from there.
    pub fn plugin_dirs(&self) -> Vec<PathBuf> {
        let recorded = std::fs::read(self.located_data_dir().join(PLUGIN_DIRS_FILE)).unwrap_or_default();
        serde_json::from_slice(&recorded).unwrap_or_default()
    }

    /// The ways to get providers that the user has named, if any.
    fn methods(&self, plugin_dirs: &[PathBuf]) -> Option<Vec<InstallMethod>> {
        if plugin_dirs.is_empty() {
            return self.cli.installation.clone();
        }
        Some(
            plugin_dirs
                .iter()
                .map(|folder| InstallMethod::for_all(ProviderOrigin::FilesystemMirror(folder.clone())))
                .collect(),
        )
    }

    fn record_plugin_dirs(&self, folders: &[PathBuf]) -> Result<(), Diagnostic> {
        let path = self.located_data_dir().join(PLUGIN_DIRS_FILE);
        let names: serde_json::Value = folders.iter().map(|folder| folder.to_string_lossy()).collect();
        if folders.is_empty() { files::remove(&path) } else { files::write(&path, format!("{names:#}").as_bytes()) }
    }

    fn needing_packages<'a>(
        &self,
        needs: &'a [Need],
        locks: &Locks,
        sources: &ProviderSources,
    ) -> Result<Vec<&'a Need>, Diagnostic> {
        let mut packaged = Vec::new();
        for need in needs {
            let event = match self.without_package(need, locks, sources.methods.is_some()) {
                None => {
                    packaged.push(need);
                    continue;
                }
                Some(Ok(Choice::BuiltIn)) => InstallEvent::BuiltIn(&need.source),
                Some(Err(error)) if need.source.is_language_builtin() => return Err(error),
                // An override need not be built yet.
                Some(_) => InstallEvent::Overridden(&need.source),
            };
            (sources.remote.report)(event);
        }
        Ok(packaged)
    }

    fn fetch_missing<'a>(
        &self,
        releases: &'a [Release],
        sources: &ProviderSources,
        locks: &Locks,
        sink: &Sink,
    ) -> Result<Vec<(&'a Release, FetchedPackage)>, Reported> {
        let report = sources.remote.report;
        let is_installed = |release: &Release| {
            let Some(lock) = locks.shared.get(&release.provider) else { return false };
            can_check(&Expected::of(release, locks).all()) && self.installed(lock, locks).is_ok()
        };
        let mut missing = Vec::new();
        for (release, installed) in releases.iter().zip(parallel::map(releases, is_installed)) {
            if installed {
                report(InstallEvent::AlreadyInstalled(&release.provider, &release.version));
            } else {
                report(InstallEvent::Installing(&release.provider, &release.version));
                missing.push(release);
            }
        }
        let outcomes = parallel::map(&missing, |release| {
            let fetch = Fetch {
                project: self,
                sources,
                release,
                expected: Expected::of(release, locks),
                digests: self.digests(),
            };
            fetch.run().map_err(failed_to("install", release))
        });
        sink.report_all(sources.remote.take_warnings());
        let mut fetched = Vec::new();
        let mut failed = None;
        for (release, outcome) in missing.into_iter().zip(outcomes) {
            match outcome {
                Ok(package) => {
                    report(InstallEvent::Installed(&release.provider, &release.version, &package.trust));
                    fetched.push((release, package));
                }
                Err(error) => failed = Some(sink.fail(error)),
            }
        }
        match failed {
            Some(reported) => Err(reported),
            None => Ok(fetched),
        }
    }
}

impl Locks {
    pub(super) fn keep_only(&mut self, needs: &[Need]) {
        for file in [&mut self.shared, &mut self.pins] {
            file.retain(|lock| needs.iter().any(|need| need.source == lock.source));
        }
    }
}

/// The version of each need, for this platform. A locked one stays, unless `upgrade` is set.
pub(super) fn choose_releases(
    needs: &[&Need],
    sources: &ProviderSources,
    upgrade: bool,
    locks: &Locks,
    sink: &Sink,
) -> Result<Vec<Release>, Reported> {
    for need in needs {
        (sources.remote.report)(match locks.shared.get(&need.source) {
            Some(_) if !upgrade => InstallEvent::Reusing(&need.source),
            _ => InstallEvent::Finding(&need.source, &need.constraints),
        });
    }
    let mut releases = Vec::new();
    let mut failed = None;
    let choices = parallel::map(needs, |need| choose_release(need, sources, upgrade, locks));
    sink.report_all(sources.remote.take_warnings());
    for choice in choices {
        match choice {
            Ok(release) => releases.push(release),
            Err(error) => failed = Some(sink.fail(error)),
        }
    }
    match failed {
        Some(reported) => Err(reported),
        None => Ok(releases),
    }
}

fn choose_release(need: &Need, sources: &ProviderSources, upgrade: bool, locks: &Locks) -> Result<Release, Diagnostic> {
    let lock = locks.shared.get(&need.source);
    // A locked provider keeps the spelling that the lock file gives its address.
    let provider = match lock {
        Some(lock) => lock.source.clone(),
        None => need.source.clone(),
    };
    let version = match lock {
        Some(lock) if !upgrade && fits(lock, need) => Ok(lock.version.clone()),
        Some(lock) if !upgrade => {
            Err(failure(format!("The locked version, {}, does not meet \"{}\".", lock.version, need.constraints))
                .hint("Run `terrane init -upgrade` to choose versions again."))
        }
        _ => sources.newest(&provider, &need.constraints),
    };
    let version = version.map_err(titled(format!("Failed to find a version of provider {}", provider.short())))?;
    Ok(Release { provider, version, platform: Platform::current() })
}

pub(super) fn failed_to(verb: &str, release: &Release) -> impl Fn(Diagnostic) -> Diagnostic {
    titled(format!("Failed to {verb} provider {} v{}", release.provider.short(), release.version))
}

fn advice(release: &Release, package: &FetchedPackage, before: &Expected) -> Vec<Diagnostic> {
    let name = format!("{} v{}", release.provider.short(), release.version);
    let mut advice = Vec::new();
    if package.record == RecordedIn::Pinned && before.pinned.is_empty() {
        let difference = if can_check(&before.locked) {
            format!("OpenTofu compiles this provider itself, so its checksums are not those in {LOCK_FILE}.")
        } else {
            format!("Terraform may get another build, so {LOCK_FILE} holds the version but no checksums.")
        };
        advice.push(
            Diagnostic::note(format!("{name} comes from registry.opentofu.org"))
                .detail(format!("HashiCorp reserves its registry for Terraform. {difference}"))
                .hint(format!("Commit {PIN_FILE}, which pins this build.")),
        );
    }
    if package.trust == Trust::NoKey {
        advice.push(
            Diagnostic::advice(format!("{name} is not signed"))
                .detail("The registry has no key for its publisher, so only the registry's checksum vouches for it."),
        );
    }
    if package.unchecked {
        advice.push(
            Diagnostic::advice(format!("{LOCK_FILE} could not check {name}"))
                .detail("It holds only the checksums of archives, and the mirror's package is unpacked.")
                .hint("The package is locked as it is now. Make sure that you trust the mirror."),
        );
    }
    advice
}

/// What `-lockfile=readonly` has to say about changes that it will not write.
fn unrecorded(before: &Locks, after: &Locks) -> Option<Diagnostic> {
    let hint = "Run `terrane init` without -lockfile=readonly, and commit what it writes.";
    let stale = |file: &str| {
        Diagnostic::error("Provider dependency changes detected")
            .detail(format!("{file} does not list the providers that are now needed, and it is read-only."))
    };
    let diagnostic = if !after.shared.lists_as(&before.shared) {
        stale(LOCK_FILE)
    } else if after.pins.entries().any(|pin| before.pin(&pin.source, &pin.version).is_none()) {
        stale(PIN_FILE)
    } else if !after.shared.selects_as(&before.shared) || !after.pins.selects_as(&before.pins) {
        Diagnostic::warning("Provider lock file not updated")
            .detail("There are new checksums, but the file is read-only.")
    } else {
        return None;
    };
    Some(diagnostic.hint(hint))
}

/// The warning about providers that are locked for the first time, and without the hashes of other platforms.
fn incomplete(fetched: &[(&Release, FetchedPackage)], before: &Locks) -> Option<Diagnostic> {
    let mut names = Vec::new();
    for (release, package) in fetched {
        // One package has one hash of each scheme, so more of them are those of other platforms.
        let count = |scheme: &str| package.hashes.iter().filter(|hash| hash.starts_with(scheme)).count();
        let has_others = matches!(package.trust, Trust::Signed { .. }) || count("h1:") > 1 || count("zh:") > 1;
        if !has_others && Expected::of(release, before).all().is_empty() {
            names.push(release.provider.short());
        }
    }
    if names.is_empty() {
        return None;
    }
    let list = bullets(&names, usize::MAX);
    let warning = Diagnostic::warning("Incomplete lock file information for providers")
        .detail(format!("These came without signed checksums, so they are locked for this platform only:{list}"))
        .hint("To add another platform, run `terrane providers lock -platform=OS_ARCH`.");
    Some(warning)
}
