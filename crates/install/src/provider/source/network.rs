//! The provider network mirror protocol.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use terrane_config::Version;
use terrane_diagnostic::Diagnostic;
use terrane_model::ProviderSource;
use url::Url;

use super::{Location, Offer, Release, Trust};
use crate::provider::hash::{self, Hashes};
use crate::remote::{RemoteHosts, Service, resolve};

#[derive(Deserialize)]
struct Index {
    versions: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
struct Archives {
    archives: BTreeMap<String, Archive>,
}

#[derive(Deserialize)]
struct Archive {
    url: String,
    hashes: Option<Hashes>,
}

pub(super) fn versions(
    remote: &RemoteHosts,
    mirror: &Url,
    provider: &ProviderSource,
) -> Result<Vec<Version>, Diagnostic> {
    let Some((_, index)) = document::<Index>(remote, mirror, provider, "index.json")? else { return Ok(Vec::new()) };
    Ok(index.versions.keys().filter_map(|text| text.parse().ok()).collect())
}

pub(super) fn offer(
    remote: &RemoteHosts,
    mirror: &Url,
    trusts_all_hashes: bool,
    release: &Release,
) -> Result<Option<Offer>, Diagnostic> {
    let file = format!("{}.json", release.version);
    let Some((from, mut listing)) = document::<Archives>(remote, mirror, &release.provider, &file)? else {
        return Ok(None);
    };
    let mut vouched = Hashes::new();
    if trusts_all_hashes {
        let listed = listing.archives.values().flat_map(|archive| &archive.hashes).flatten();
        vouched.extend(listed.filter(|hash| hash::is_well_formed(hash)).cloned());
    }
    let Some(archive) = listing.archives.remove(&release.platform.to_string()) else { return Ok(None) };
    let promised = archive.hashes.unwrap_or_default();
    Ok(Some(Offer {
        host: release.provider.host.to_string(),
        location: Location::Download(resolve(&from, &archive.url)?),
        trust: if hash::can_check(&promised) { Trust::Checksum } else { Trust::Unauthenticated },
        promised,
        vouched,
    }))
}

fn document<T: DeserializeOwned>(
    remote: &RemoteHosts,
    mirror: &Url,
    provider: &ProviderSource,
    file: &str,
) -> Result<Option<(Url, T)>, Diagnostic> {
    remote.hosts.json(&Service::at(mirror), &[&provider.host, &provider.namespace, &provider.name, file])
}
