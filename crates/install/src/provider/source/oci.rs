//! Providers in an OCI registry: a tag for each version, whose index lists a manifest for each platform.

use terrane_config::Version;
use terrane_diagnostic::Diagnostic;
use terrane_model::ProviderSource;

use super::{Location, Offer, Release, Trust};
use crate::oci::{Descriptor, Digest, OciClient, Reference, RepositoryTemplate};
use crate::provider::{Hashes, Platform};
use crate::remote::{RemoteHosts, failure};

const RELEASE_TYPE: &str = "application/vnd.opentofu.provider";
const PACKAGE_TYPE: &str = "application/vnd.opentofu.provider-target";

/// A tag cannot hold `+`, so it has `_` in its place. Tags that are no versions are for other tools.
pub(super) fn versions(
    remote: &RemoteHosts,
    template: &RepositoryTemplate,
    provider: &ProviderSource,
) -> Result<Vec<Version>, Diagnostic> {
    let Some(repository) = &template.repository_of(provider)? else { return Ok(Vec::new()) };
    let tags = OciClient { remote, repository }.tags()?;
    let version_of = |tag: &String| tag.replace('_', "+").parse().ok().filter(|version| tag_of(version) == *tag);
    Ok(tags.iter().filter_map(version_of).collect())
}

fn tag_of(version: &Version) -> String {
    version.to_string().replace('+', "_")
}

pub(super) fn offer(
    remote: &RemoteHosts,
    template: &RepositoryTemplate,
    release: &Release,
) -> Result<Option<Offer>, Diagnostic> {
    let Some(repository) = &template.repository_of(&release.provider)? else { return Ok(None) };
    let client = OciClient { remote, repository };
    let Some(index) = client.manifest(&Reference::tag(&tag_of(&release.version))?, RELEASE_TYPE)? else {
        return Ok(None);
    };
    let listed = index.manifests.iter().flatten();
    let digest: Digest = match Vec::from_iter(listed.filter(|package| is_for(package, &release.platform)))[..] {
        [] => return Ok(None),
        [package] => package.digest.parse()?,
        _ => {
            return Err(failure(format!(
                "{repository} has several packages of this version for {}.",
                release.platform
            ))
            .hint("Push its index again, with one."));
        }
    };
    let manifest = client.manifest(&Reference::Digest(digest.clone()), PACKAGE_TYPE)?;
    let archive = manifest.ok_or_else(|| client.lacks(&digest))?.archive()?;
    let promised = Hashes::from([format!("zh:{}", archive.0)]);
    Ok(Some(Offer {
        host: release.provider.host.to_string(),
        location: Location::Blob(repository.clone(), archive),
        vouched: promised.clone(),
        promised,
        trust: Trust::Checksum,
    }))
}

fn is_for(package: &Descriptor, wanted: &Platform) -> bool {
    package.artifact_type.as_deref() == Some(PACKAGE_TYPE)
        && package.platform.as_ref().is_some_and(|own| own.os == wanted.os && own.architecture == wanted.arch)
}
