//! Decides whether a package may be used, and which file then records it.

use terrane_model::ProviderSource;

use super::hash::{Hashes, can_check, vouches};
use super::source::{Offer, Release, Trust};
use super::{Locks, Need, ProviderLock, at_host};

/// What the lock files say about one version.
#[derive(Default)]
pub(super) struct Expected {
    pub locked: Hashes,
    pub pinned: Hashes,
}

/// Whose package it is, compared with the address that asks for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Build {
    Own,
    /// It comes from OpenTofu's registry or its folder in a mirror, for an address at Terraform's.
    OpenTofu,
    /// It is such a package, signed and in the one namespace that OpenTofu compiles itself.
    Rebuilt,
}

/// The file that holds a package's hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RecordedIn {
    Shared,
    Pinned,
}

impl Build {
    pub fn of(provider: &ProviderSource, offer: &Offer) -> Build {
        let stands_in =
            *provider.host == *ProviderSource::TERRAFORM_HOST && offer.host == ProviderSource::OPENTOFU_HOST;
        if !stands_in {
            return Build::Own;
        }
        match offer.trust {
            Trust::Signed { .. } if &*provider.namespace == "hashicorp" => Build::Rebuilt,
            _ => Build::OpenTofu,
        }
    }
}

impl Expected {
    pub fn of(Release { provider, version, .. }: &Release, locks: &Locks) -> Expected {
        let hashes = |lock: Option<&ProviderLock>| lock.map(|lock| lock.hashes.clone()).unwrap_or_default();
        let shared = locks.shared.get(provider).filter(|lock| lock.version == *version);
        Expected { locked: hashes(shared), pinned: hashes(locks.pin(provider, version)) }
    }

    pub fn all(&self) -> Hashes {
        &self.locked | &self.pinned
    }

    /// The file that is to record a package with the hashes `own`, or `None` if the package is refused.
    pub fn admit(&self, build: Build, own: &Hashes) -> Option<RecordedIn> {
        if vouches(&self.locked, own) {
            return Some(RecordedIn::Shared);
        }
        if can_check(&self.pinned) {
            return if vouches(&self.pinned, own) { Some(RecordedIn::Pinned) } else { None };
        }
        match (build, can_check(&self.locked)) {
            (Build::Own, false) => Some(RecordedIn::Shared),
            (Build::Rebuilt, _) | (Build::OpenTofu, false) => Some(RecordedIn::Pinned),
            (Build::Own | Build::OpenTofu, true) => None,
        }
    }
}

impl RecordedIn {
    /// The address whose folder holds the package.
    pub fn address(self, provider: &ProviderSource) -> ProviderSource {
        match self {
            RecordedIn::Shared => provider.clone(),
            RecordedIn::Pinned => at_host(provider, ProviderSource::OPENTOFU_HOST),
        }
    }
}

impl Locks {
    /// Selects a version. Its hashes stay if it was selected already.
    pub(super) fn select(&mut self, need: &Need, release: &Release) {
        let Release { provider, version, .. } = release;
        let constraints = match self.shared.get(provider) {
            Some(lock) if need.only_in_state => lock.constraints.clone(),
            _ => need.constraints.clone(),
        };
        let hashes = Expected::of(release, self).locked;
        self.shared.set(ProviderLock { source: provider.clone(), version: version.clone(), constraints, hashes });
        self.pins.retain(|pin| pin.source != *provider || pin.version == *version);
    }

    /// Adds hashes to the selected version.
    pub(super) fn record(&mut self, release: &Release, record: RecordedIn, hashes: &Hashes) {
        let file = if record == RecordedIn::Shared { &mut self.shared } else { &mut self.pins };
        let source = record.address(&release.provider);
        let mut lock = match file.get(&source) {
            Some(lock) => lock.clone(),
            None => ProviderLock {
                source,
                version: release.version.clone(),
                constraints: Default::default(),
                hashes: Hashes::new(),
            },
        };
        lock.hashes.extend(hashes.iter().cloned());
        file.set(lock);
    }
}

/// The hashes to record: the package's `h1:`, and those that its source vouches for, unless they came from the other
/// registry and would go where Terraform reads them.
pub(super) fn worth_recording(own: &Hashes, offer: &Offer, build: Build, record: RecordedIn) -> Hashes {
    let mut hashes: Hashes = own.iter().filter(|hash| hash.starts_with("h1:")).cloned().collect();
    if build == Build::Own || record == RecordedIn::Pinned {
        hashes.extend(offer.vouched.iter().cloned());
    }
    hashes
}

#[cfg(test)]
mod tests {
    use super::Build::{OpenTofu, Own, Rebuilt};
    use super::RecordedIn::{Pinned, Shared};
    use super::*;

    #[test]
    fn only_a_signed_rebuild_may_differ_from_the_lock_file_and_then_only_once() {
        let hashes = |text: &str| text.split_whitespace().map(str::to_owned).collect::<Hashes>();
        for (locked, pinned, build, verdict) in [
            ("", "", Own, Some(Shared)),
            ("h9:future", "", Own, Some(Shared)),
            ("", "", OpenTofu, Some(Pinned)),
            ("h1:other zh:own", "", OpenTofu, Some(Shared)),
            ("h1:own", "h1:other", Own, Some(Shared)),
            ("h1:other", "", Own, None),
            ("h1:other", "", OpenTofu, None),
            ("h1:other", "", Rebuilt, Some(Pinned)),
            ("h1:other", "h1:third", Rebuilt, None),
            ("h1:other", "h1:own", Own, Some(Pinned)),
            ("", "h1:other", Own, None),
        ] {
            let expected = Expected { locked: hashes(locked), pinned: hashes(pinned) };
            assert_eq!(expected.admit(build, &hashes("h1:own zh:own")), verdict, "{locked:?} {pinned:?} {build:?}");
        }
    }
}
