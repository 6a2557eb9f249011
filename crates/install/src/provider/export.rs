//! `providers lock` and `providers mirror`, which fetch packages for any platform and install none.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;
use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink};
use terrane_model::ProviderSource;

use super::admission::{Build, Expected, RecordedIn, worth_recording};
use super::fetch::{archive_of, check_promise, mismatch};
use super::hash::{self, Hashes};
use super::install::{choose_releases, failed_to};
use super::source::{Offer, ProviderSources, Release, archives_in};
use super::{Locks, Need, Platform, archive_name, at_host, provider_folder};
use crate::files::{self, cannot};
use crate::remote::RemoteHosts;
use crate::{InstallEvent, InstallMethod, Project, ProviderOrigin, Reporter, parallel};

/// Which packages to fetch, and from where. The CLI configuration's installation methods play no part.
pub struct Export<'a> {
    pub needs: &'a [Need],
    pub platforms: &'a [Platform],
    pub origin: ProviderOrigin,
    pub report: Reporter<'a>,
}

/// A package that is what its source promised.
struct Retrieved {
    offer: Offer,
    path: PathBuf,
    hashes: Hashes,
}

/// What a command made of one retrieved package.
struct Kept<'a, T> {
    need: &'a Need,
    release: Release,
    result: T,
}

impl Project {
    /// Adds every platform's checksums to the lock files, and names those written. The source is believed over the
    /// checksums already there: this is how a user accepts a package.
    pub fn lock_providers(&self, export: &Export, sink: &Sink) -> Result<Vec<&'static str>, Reported> {
        let before = self.locks().or_report(sink)?;
        let keep = |release: &Release, Retrieved { offer, hashes, .. }: &Retrieved| {
            let build = Build::of(&release.provider, offer);
            let expected = Expected::of(release, &before);
            let is_shared = hash::vouches(&expected.locked, &(hashes | &offer.vouched))
                || (build == Build::Own && !hash::vouches(&expected.pinned, hashes));
            let record = if is_shared { RecordedIn::Shared } else { RecordedIn::Pinned };
            Ok((record, worth_recording(hashes, offer, build, record)))
        };
        let mut locks = before.clone();
        for Kept { need, release, result: (record, hashes) } in self.retrieve_all(export, &before, keep, sink)? {
            locks.select(need, &release);
            locks.record(&release, record, &hashes);
        }
        locks.save(&before, &self.located_root()).or_report(sink)
    }

    /// Fills a folder that serves as a filesystem mirror, or as a network mirror behind any web server.
    pub fn mirror_providers(&self, export: &Export, locks: &Locks, mirror: &Path, sink: &Sink) -> Result<(), Reported> {
        let mirror = &self.environment.locate(mirror);
        let keep = |release: &Release, Retrieved { offer, path, hashes }: &Retrieved| {
            let expected = Expected::of(release, locks);
            // A lock file with no archive hashes may know only other platforms.
            let knows_platform =
                release.platform == Platform::current() || expected.all().iter().any(|hash| hash.starts_with("zh:"));
            if knows_platform && expected.admit(Build::of(&release.provider, offer), hashes).is_none() {
                return Err(mismatch(&expected, release));
            }
            let provider = at_host(&release.provider, &offer.host);
            let file =
                provider_folder(mirror, &provider).join(archive_name(&provider, &release.version, &release.platform));
            files::replace(&file, |staged| files::copy_file(path, staged).map_err(cannot("write", &file)))?;
            Ok(provider)
        };
        let mut providers: Vec<_> =
            self.retrieve_all(export, locks, keep, sink)?.into_iter().map(|kept| kept.result).collect();
        providers.dedup();
        for provider in &providers {
            write_indexes(mirror, provider).or_report(sink)?;
        }
        Ok(())
    }

    /// Fetches the packages side by side, and calls `keep` on each before its scratch folder is removed.
    fn retrieve_all<'a, T: Send + Sync>(
        &self,
        export: &Export<'a>,
        locks: &Locks,
        keep: impl Fn(&Release, &Retrieved) -> Result<T, Diagnostic> + Sync,
        sink: &Sink,
    ) -> Result<Vec<Kept<'a, T>>, Reported> {
        let methods = Some(vec![InstallMethod::for_all(export.origin.clone())]);
        let sources =
            ProviderSources { remote: RemoteHosts::new(&self.environment, &self.cli, export.report), methods };
        let needs: Vec<&Need> = export.needs.iter().filter(|need| !need.source.is_language_builtin()).collect();
        let mut wanted = Vec::new();
        for (need, release) in needs.iter().zip(choose_releases(&needs, &sources, false, locks, sink)?) {
            for platform in export.platforms {
                wanted.push((*need, Release { platform: platform.clone(), ..release.clone() }));
            }
        }
        let outcomes = parallel::map(&wanted, |(_, release)| {
            let scratch = files::scratch_in(self.environment.temporary_folder())?;
            let retrieved = self.retrieve(&sources, release, scratch.path())?;
            Ok((keep(release, &retrieved)?, retrieved.offer.trust))
        });
        sink.report_all(sources.remote.take_warnings());
        let mut all = Vec::new();
        for ((need, release), outcome) in wanted.into_iter().zip(outcomes) {
            let Ok((result, trust)) = outcome.map_err(failed_to("retrieve", &release)).or_report(sink) else {
                continue;
            };
            (export.report)(InstallEvent::Retrieved(&release.provider, &release.version, &release.platform, &trust));
            all.push(Kept { need, release, result });
        }
        sink.stop_if_errors()?;
        Ok(all)
    }

    fn retrieve(&self, sources: &ProviderSources, release: &Release, scratch: &Path) -> Result<Retrieved, Diagnostic> {
        let offer = sources.offer(release)?;
        let path = archive_of(&sources.remote, release, &offer, scratch)?;
        let hashes = if path.is_dir() {
            Hashes::from([self.digests().of_folder(&path)?])
        } else {
            Hashes::from([format!("zh:{}", self.digests().of_file(&path)?), hash::of_archive(&path)?])
        };
        check_promise(&offer, &hashes)?;
        Ok(Retrieved { offer, path, hashes })
    }
}

/// Describes every archive in a provider's folder, those of earlier runs too.
fn write_indexes(mirror: &Path, provider: &ProviderSource) -> Result<(), Diagnostic> {
    let folder = provider_folder(mirror, provider);
    let mut versions: BTreeMap<String, BTreeMap<String, serde_json::Value>> = BTreeMap::new();
    for package in archives_in(&folder, provider) {
        let archive = json!({"hashes": [hash::of_archive(&folder.join(&package.path))?], "url": package.path});
        versions.entry(package.version.to_string()).or_default().insert(package.platform.to_string(), archive);
    }
    let write =
        |name: &str, document: serde_json::Value| files::write(&folder.join(name), format!("{document:#}").as_bytes());
    for (version, archives) in &versions {
        write(&format!("{version}.json"), json!({"archives": archives}))?;
    }
    let listed: BTreeMap<_, _> = versions.keys().map(|version| (version, json!({}))).collect();
    write("index.json", json!({"versions": listed}))
}
