//! The provider registry protocol.

use std::collections::BTreeMap;

use serde::Deserialize;
use terrane_config::Version;
use terrane_diagnostic::{Diagnostic, bullets};
use terrane_model::ProviderSource;
use url::Url;

use super::{Location, Offer, Release, Trust, signature};
use crate::provider::{Hashes, hash};
use crate::remote::{RemoteHosts, failure, read_bytes, resolve};

const SERVICE: &str = "providers.v1";

// Registries write an empty list as null, or leave it out.
#[derive(Deserialize)]
struct ProviderListing {
    versions: Option<Vec<ListedProviderVersion>>,
    warnings: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct ListedProviderVersion {
    version: String,
}

#[derive(Deserialize)]
struct ProviderDownload {
    protocols: Option<Vec<String>>,
    filename: String,
    download_url: String,
    shasums_url: String,
    shasums_signature_url: Option<String>,
    shasum: String,
    signing_keys: Option<SigningKeys>,
    /// By platform. OpenTofu's registry gives these.
    packages: Option<BTreeMap<String, ReportedPackage>>,
}

#[derive(Deserialize)]
struct ReportedPackage {
    hashes: Option<Hashes>,
}

#[derive(Deserialize)]
struct SigningKeys {
    gpg_public_keys: Option<Vec<SigningKey>>,
}

#[derive(Deserialize)]
struct SigningKey {
    ascii_armor: String,
}

pub(super) fn versions(remote: &RemoteHosts, provider: &ProviderSource) -> Result<Vec<Version>, Diagnostic> {
    if let Some(known) = remote.provider_versions.lock().get(provider) {
        return Ok(known.clone());
    }
    let listed = list(remote, provider)?;
    remote.provider_versions.lock().insert(provider.clone(), listed.clone());
    Ok(listed)
}

fn list(remote: &RemoteHosts, provider: &ProviderSource) -> Result<Vec<Version>, Diagnostic> {
    let service = remote.service(&provider.host, SERVICE)?;
    let listing = remote.hosts.json::<ProviderListing>(&service, &[&provider.namespace, &provider.name, "versions"])?;
    let Some((_, listing)) = listing else { return Ok(Vec::new()) };
    if let Some(warnings) = listing.warnings.filter(|warnings| !warnings.is_empty()) {
        let lines = warnings.iter().map(|text| text.replace(char::is_control, " "));
        remote.warn(
            Diagnostic::warning(format!("The registry has a warning about {}", provider.short())).detail(format!(
                "{} says:{}",
                service.host,
                bullets(lines, usize::MAX)
            )),
        );
    }
    Ok(listing.versions.iter().flatten().filter_map(|listed| listed.version.parse().ok()).collect())
}

pub(super) fn offer(remote: &RemoteHosts, release: &Release) -> Result<Option<Offer>, Diagnostic> {
    let Release { provider, version, platform } = release;
    let service = remote.service(&provider.host, SERVICE)?;
    let path = [&provider.namespace, &*provider.name, &version.to_string(), "download", &platform.os, &platform.arch];
    let Some((from, download)) = remote.hosts.json::<ProviderDownload>(&service, &path)? else { return Ok(None) };
    // A locked version needs no listing, but that is where a registry says that a provider has moved or is archived.
    versions(remote, provider).ok();
    check_protocols(download.protocols.as_deref().unwrap_or_default())?;

    let sums = read_bytes(remote.get(&resolve(&from, &download.shasums_url)?)?)?;
    let trust = authenticate(remote, &service.host, &from, &download, &sums)?;
    let listed = listed_sums(&String::from_utf8_lossy(&sums), &download.filename, &download.shasum)?;
    let mut vouched = reported_hashes(&download, &listed);
    if trust != Trust::NoKey {
        vouched.extend(listed);
    }
    Ok(Some(Offer {
        host: provider.host.to_string(),
        location: Location::Download(resolve(&from, &download.download_url)?),
        promised: [format!("zh:{}", download.shasum.to_lowercase())].into(),
        vouched,
        trust,
    }))
}

/// What the registry reports for each platform whose archive is in the publisher's list.
fn reported_hashes(download: &ProviderDownload, listed: &Hashes) -> Hashes {
    let mut reported = Hashes::new();
    for hashes in download.packages.iter().flatten().flat_map(|(_, package)| &package.hashes) {
        if hash::vouches(listed, hashes) {
            let is_believed = |hash: &&String| listed.contains(*hash) || hash.starts_with("h1:");
            reported.extend(hashes.iter().filter(is_believed).filter(|hash| hash::is_well_formed(hash)).cloned());
        }
    }
    reported
}

fn check_protocols(protocols: &[String]) -> Result<(), Diagnostic> {
    let is_spoken = |protocol: &String| matches!(protocol.split('.').next(), Some("5" | "6"));
    if protocols.is_empty() || protocols.iter().any(is_spoken) {
        return Ok(());
    }
    Err(failure(format!("This version speaks plugin protocol {}, and Terrane speaks 5 and 6.", protocols.join(", ")))
        .hint("Choose another version with a constraint."))
}

/// OpenTofu's registry lists many providers whose publishers have given it no key. No other registry may.
fn authenticate(
    remote: &RemoteHosts,
    host: &str,
    from: &Url,
    download: &ProviderDownload,
    sums: &[u8],
) -> Result<Trust, Diagnostic> {
    let keys = download.signing_keys.iter().flat_map(|keys| &keys.gpg_public_keys).flatten();
    let keys: Vec<&str> = keys.map(|key| key.ascii_armor.as_str()).collect();
    if keys.is_empty() && host == ProviderSource::OPENTOFU_HOST {
        return Ok(Trust::NoKey);
    }
    match &download.shasums_signature_url {
        Some(address) if !keys.is_empty() => {
            let signature = read_bytes(remote.get(&resolve(from, address)?)?)?;
            signature::verify(sums, &signature, &keys)
        }
        _ => Err(failure(format!("{host} gives no signing key or no signature for this package."))
            .hint("Ask its publisher to sign it, or install it from a mirror that you trust.")),
    }
}

/// Every checksum in a `SHA256SUMS` file, which must agree with the registry about this package.
fn listed_sums(sums: &str, filename: &str, shasum: &str) -> Result<Hashes, Diagnostic> {
    let mut lines = Vec::new();
    for line in sums.lines() {
        let Some((sum, name)) = line.trim().split_once(char::is_whitespace) else { continue };
        if sum.len() == 64 && sum.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            lines.push((sum, name.trim_start_matches([' ', '\t', '*'])));
        }
    }
    if !lines.iter().any(|(sum, name)| *name == filename && sum.eq_ignore_ascii_case(shasum)) {
        return Err(failure(format!("The registry's checksum of {filename} is not in the publisher's list."))
            .hint("Do not use this release. Tell its publisher or the registry."));
    }
    Ok(lines.iter().map(|(sum, _)| format!("zh:{}", sum.to_lowercase())).collect())
}
