//! Brings one release into a project: from the plugin cache, a mirror, the user's store or the network.

use std::path::{Path, PathBuf};

use terrane_diagnostic::Diagnostic;

use super::admission::{Build, Expected, RecordedIn, worth_recording};
use super::hash::{self, Digests, Hashes};
use super::source::{Location, Offer, ProviderSources, Release, Trust};
use super::store::{PackageStore, ReleaseSlot, UnpackedPackage};
use super::{LOCK_FILE, PIN_FILE, executable_in, package_folder};
use crate::oci::OciClient;
use crate::remote::{RemoteHosts, failure};
use crate::{Project, ProviderOrigin, files};

pub(super) struct FetchedPackage {
    pub record: RecordedIn,
    pub hashes: Hashes,
    pub trust: Trust,
    /// The lock file has hashes, but none of a kind that could check this package.
    pub unchecked: bool,
}

pub(super) struct Fetch<'a> {
    pub project: &'a Project,
    pub sources: &'a ProviderSources<'a>,
    pub release: &'a Release,
    pub expected: Expected,
    pub digests: Digests,
}

/// Where a package is unpacked.
struct Workplace {
    slot: ReleaseSlot,
    /// The store that holds the slot, when the user's is not used. It is removed after the slot is released.
    _passing_store: Option<tempfile::TempDir>,
}

impl Fetch<'_> {
    pub fn run(&self) -> Result<FetchedPackage, Diagnostic> {
        if let Some(fetched) = self.link_from_plugin_cache()? {
            return Ok(fetched);
        }
        for origin in self.sources.origins(&self.release.provider) {
            if !matches!(origin, ProviderOrigin::FilesystemMirror(_))
                && let Some(fetched) = self.share_from_store()?
            {
                return Ok(fetched);
            }
            if let Some(offer) = self.sources.offer_at(&origin, self.release)? {
                return self.take(&offer);
            }
        }
        Err(self.sources.not_offered(self.release))
    }

    /// Nothing vouches for the cache but the lock file, unless the user says to believe it.
    fn link_from_plugin_cache(&self) -> Result<Option<FetchedPackage>, Diagnostic> {
        for address in [RecordedIn::Shared, RecordedIn::Pinned] {
            let Some(folder) = self.plugin_cache_folder(address) else { continue };
            if executable_in(&folder, &self.release.provider).is_none() {
                continue;
            }
            let hashes = Hashes::from([self.digests.of_folder(&folder)?]);
            let build = if address == RecordedIn::Shared { Build::Own } else { Build::OpenTofu };
            let believed =
                self.project.cli.plugin_cache_may_break_lock_file || hash::vouches(&self.expected.all(), &hashes);
            if believed && let Some(record) = self.expected.admit(build, &hashes) {
                files::link_folder(&folder, &self.project_folder(record))?;
                return Ok(Some(FetchedPackage { record, hashes, trust: Trust::PluginCache, unchecked: false }));
            }
        }
        Ok(None)
    }

    /// A stored package that the lock file vouches for needs no network at all.
    fn share_from_store(&self) -> Result<Option<FetchedPackage>, Diagnostic> {
        if !hash::can_check(&self.expected.all()) {
            return Ok(None);
        }
        let Some(slot) = self.user_slot() else { return Ok(None) };
        let Some(entry) = slot.find(&self.expected.all(), &self.digests)? else { return Ok(None) };
        let record = self.admit(Build::Own, &entry)?;
        self.share(&entry.folder, record)?;
        let hashes = entry.hashes.into_iter().filter(|hash| hash.starts_with("h1:")).collect();
        Ok(Some(FetchedPackage { record, hashes, trust: Trust::Store, unchecked: false }))
    }

    fn take(&self, offer: &Offer) -> Result<FetchedPackage, Diagnostic> {
        let build = Build::of(&self.release.provider, offer);
        match &offer.location {
            Location::Folder(folder) => self.take_folder(offer, build, folder),
            Location::Archive(_) | Location::Download(_) | Location::Blob(..) => self.take_archive(offer, build),
        }
    }

    fn take_folder(&self, offer: &Offer, build: Build, folder: &Path) -> Result<FetchedPackage, Diagnostic> {
        let entry = UnpackedPackage { folder: folder.to_owned(), hashes: [self.digests.of_folder(folder)?].into() };
        // As in Terraform, a folder passes when the lock file has only the hashes of archives.
        let unchecked = build == Build::Own && self.expected.pinned.is_empty() && is_all_archives(&self.expected.all());
        let record = if unchecked {
            self.runnable(&entry)?;
            RecordedIn::Shared
        } else {
            self.admit(build, &entry)?
        };
        self.link(folder, record)?;
        let hashes = worth_recording(&entry.hashes, offer, build, record);
        Ok(FetchedPackage { record, hashes, trust: offer.trust.clone(), unchecked })
    }

    fn take_archive(&self, offer: &Offer, build: Build) -> Result<FetchedPackage, Diagnostic> {
        let workplace = self.workplace()?;
        let entry = self.unpacked(&workplace.slot, offer, build)?;
        let record = self.admit(build, &entry)?;
        self.share(&entry.folder, record)?;
        let hashes = worth_recording(&entry.hashes, offer, build, record);
        Ok(FetchedPackage { record, hashes, trust: offer.trust.clone(), unchecked: false })
    }

    /// The offered package in the slot. It is downloaded and unpacked only if it is not there yet.
    fn unpacked(&self, slot: &ReleaseSlot, offer: &Offer, build: Build) -> Result<UnpackedPackage, Diagnostic> {
        if let Some(entry) = slot.find(&offer.promised, &self.digests)? {
            return Ok(entry);
        }
        let archive = archive_of(&self.sources.remote, self.release, offer, &slot.scratch()?)?;
        let digest = self.digests.of_file(&archive)?;
        let own = Hashes::from([format!("zh:{digest}")]);
        if is_all_archives(&offer.promised) {
            check_promise(offer, &own)?;
        }
        if let Some(entry) = slot.find(&own, &self.digests)? {
            check_promise(offer, &entry.hashes)?;
            return Ok(entry);
        }
        slot.add(&archive, &digest, self.release, &self.digests, |entry| {
            check_promise(offer, &entry.hashes)?;
            self.admit(build, entry).map(drop)
        })
    }

    fn admit(&self, build: Build, entry: &UnpackedPackage) -> Result<RecordedIn, Diagnostic> {
        self.runnable(entry)?;
        self.expected.admit(build, &entry.hashes).ok_or_else(|| mismatch(&self.expected, self.release))
    }

    fn runnable(&self, entry: &UnpackedPackage) -> Result<(), Diagnostic> {
        let provider = &self.release.provider;
        if executable_in(&entry.folder, provider).is_some() {
            return Ok(());
        }
        Err(failure(format!("The package has no file named terraform-provider-{}.", provider.name))
            .hint("The executable must be at the package's top, with that name or that name and _vVERSION."))
    }

    /// The plugin cache takes the place of the user's store. A store that cannot be written to is done without.
    fn user_slot(&self) -> Option<ReleaseSlot> {
        if self.plugin_cache().is_some() {
            return None;
        }
        let environment = &self.project.environment;
        PackageStore::in_cache(&environment.locate(terrane_os::conventions::cache_folder(environment)?))
            .slot(self.release)
            .ok()
    }

    fn workplace(&self) -> Result<Workplace, Diagnostic> {
        if let Some(slot) = self.user_slot() {
            return Ok(Workplace { slot, _passing_store: None });
        }
        let near = self.plugin_cache().unwrap_or_else(|| self.project.located_data_dir());
        let passing = files::scratch_in(&near)?;
        let slot = PackageStore::in_cache(passing.path()).slot(self.release)?;
        Ok(Workplace { slot, _passing_store: Some(passing) })
    }

    /// Installs a mirror's folder by links.
    fn link(&self, folder: &Path, record: RecordedIn) -> Result<(), Diagnostic> {
        let Some(cached) = self.plugin_cache_folder(record) else {
            return files::link_folder(folder, &self.project_folder(record));
        };
        files::link_folder(folder, &cached)?;
        files::link_folder(&cached, &self.project_folder(record))
    }

    /// Installs a stored package as files of the project's own, or of the plugin cache's.
    fn share(&self, folder: &Path, record: RecordedIn) -> Result<(), Diagnostic> {
        let Some(cached) = self.plugin_cache_folder(record) else {
            return self.copy_package(folder, &self.project_folder(record));
        };
        self.copy_package(folder, &cached)?;
        files::link_folder(&cached, &self.project_folder(record))
    }

    fn copy_package(&self, folder: &Path, to: &Path) -> Result<(), Diagnostic> {
        // Other projects may be running what is there, so the same package is left alone.
        if to.is_dir() && !to.is_symlink() && self.digests.of_folder(to).ok() == Some(self.digests.of_folder(folder)?) {
            return Ok(());
        }
        files::replace(to, |staged| files::copy_tree(folder, staged, |from, to| self.digests.share(from, to)))
    }

    fn project_folder(&self, record: RecordedIn) -> PathBuf {
        self.project.package_folder(&record.address(&self.release.provider), &self.release.version)
    }

    fn plugin_cache(&self) -> Option<PathBuf> {
        Some(self.project.environment.locate(self.project.cli.plugin_cache_dir.as_ref()?))
    }

    fn plugin_cache_folder(&self, record: RecordedIn) -> Option<PathBuf> {
        let Release { provider, version, platform } = self.release;
        Some(package_folder(&self.plugin_cache()?, &record.address(provider), version, platform))
    }
}

fn is_all_archives(hashes: &Hashes) -> bool {
    !hashes.is_empty() && hashes.iter().all(|hash| hash.starts_with("zh:"))
}

/// The file or folder of an offer, downloaded into `scratch` if need be.
pub(super) fn archive_of(
    remote: &RemoteHosts,
    release: &Release,
    offer: &Offer,
    scratch: &Path,
) -> Result<PathBuf, Diagnostic> {
    let Release { provider, version, platform } = release;
    let name = format!("{} v{version} {platform}", provider.short());
    let file = scratch.join("package.zip");
    match &offer.location {
        Location::Folder(path) | Location::Archive(path) => return Ok(path.clone()),
        Location::Download(url) => remote.download(url, &name, &file)?,
        Location::Blob(repository, digest) => OciClient { remote, repository }.download(digest, &name, &file)?,
    }
    Ok(file)
}

pub(super) fn check_promise(offer: &Offer, own: &Hashes) -> Result<(), Diagnostic> {
    if hash::admits(&offer.promised, own) {
        return Ok(());
    }
    let joined = |hashes: &Hashes| Vec::from_iter(hashes.iter().cloned()).join(", ");
    let promised = joined(&offer.promised);
    let own = joined(own);
    Err(failure(format!(
        "The download does not have the checksum that its source lists.\n  Listed: {promised}\n  Found:  {own}"
    ))
    .hint("It was damaged or replaced. Try again, and if this stays, tell whoever runs the source."))
}

pub(super) fn mismatch(expected: &Expected, release: &Release) -> Diagnostic {
    let files = if expected.pinned.is_empty() { LOCK_FILE.to_owned() } else { format!("{LOCK_FILE} or {PIN_FILE}") };
    failure(format!("The package matches none of the checksums in {files}.")).hint(format!(
        "It may have been tampered with. If you trust it, and the checksums are those of other platforms or of \
         another build, add its own with `terrane providers lock -platform={}`, giving -fs-mirror, -net-mirror \
         or -oci-mirror if it comes from a mirror.",
        release.platform
    ))
}
