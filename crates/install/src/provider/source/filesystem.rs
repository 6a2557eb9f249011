//! A folder of packages, packed or not.

use std::path::{Path, PathBuf};

use terrane_config::Version;
use terrane_model::ProviderSource;

use super::{Location, Offer, Release, Trust};
use crate::files::names_in;
use crate::provider::{Hashes, Platform, provider_folder};

/// A package in a mirror's folder for one provider.
pub(in crate::provider) struct MirroredPackage {
    pub version: Version,
    pub platform: Platform,
    /// The path starts at the provider's folder.
    pub path: String,
}

pub(super) fn versions(mirror: &Path, provider: &ProviderSource) -> Vec<Version> {
    let folder = folder_of(mirror, provider);
    folders_in(&folder).into_iter().chain(archives_in(&folder, provider)).map(|package| package.version).collect()
}

/// An unpacked package comes before an archive.
pub(super) fn offer(mirror: &Path, release: &Release) -> Option<Offer> {
    let folder = folder_of(mirror, &release.provider);
    let is_wanted =
        |package: &MirroredPackage| package.version == release.version && package.platform == release.platform;
    let location = if let Some(unpacked) = folders_in(&folder).into_iter().find(is_wanted) {
        Location::Folder(folder.join(unpacked.path))
    } else {
        let archive = archives_in(&folder, &release.provider).into_iter().find(is_wanted)?;
        Location::Archive(folder.join(archive.path))
    };
    Some(Offer {
        host: release.provider.host.to_string(),
        location,
        promised: Hashes::new(),
        vouched: Hashes::new(),
        trust: Trust::Unauthenticated,
    })
}

/// Addresses ignore case, and people name folders as a registry shows them: `DataDog/datadog`.
fn folder_of(mirror: &Path, provider: &ProviderSource) -> PathBuf {
    let exact = provider_folder(mirror, provider);
    if exact.exists() {
        return exact;
    }
    let mut folder = mirror.to_owned();
    for part in [&provider.host, &provider.namespace, &provider.name] {
        let name = names_in(&folder).into_iter().find(|name| name.to_lowercase() == **part);
        folder.push(name.as_deref().unwrap_or(part));
    }
    folder
}

fn folders_in(folder: &Path) -> Vec<MirroredPackage> {
    let mut packages = Vec::new();
    for version_name in names_in(folder) {
        let Ok(version) = version_name.parse::<Version>() else { continue };
        for platform_name in names_in(&folder.join(&version_name)) {
            let Ok(platform) = platform_name.parse::<Platform>() else { continue };
            let path = format!("{version_name}/{platform}");
            packages.push(MirroredPackage { version: version.clone(), platform, path });
        }
    }
    packages
}

pub(in crate::provider) fn archives_in(folder: &Path, provider: &ProviderSource) -> Vec<MirroredPackage> {
    let prefix = format!("terraform-provider-{}_", provider.name);
    let parse = |name: String| {
        let (version, platform) = name.strip_prefix(&prefix)?.strip_suffix(".zip")?.split_once('_')?;
        Some(MirroredPackage { version: version.parse().ok()?, platform: platform.parse().ok()?, path: name })
    };
    names_in(folder).into_iter().filter_map(parse).collect()
}
