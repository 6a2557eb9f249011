//! The places that offer providers, asked in the order that the user gave.

mod filesystem;
mod network;
mod oci;
mod registry;
mod signature;

use std::collections::BTreeSet;
use std::path::PathBuf;

use terrane_config::{Constraints, Version};
use terrane_diagnostic::{Diagnostic, bullets};
use terrane_model::ProviderSource;
use terrane_net::without_secrets;
use url::Url;

use super::{Hashes, Platform, at_host};

use crate::oci::{Digest, Repository};
use crate::remote::{RemoteHosts, failure};
use crate::{InstallMethod, ProviderOrigin};

pub(super) use filesystem::archives_in;

/// One platform's package of one version of a provider.
#[derive(Clone, Debug)]
pub(super) struct Release {
    pub provider: ProviderSource,
    pub version: Version,
    pub platform: Platform,
}

/// Where a release is, and what its source says about it.
pub(super) struct Offer {
    /// The host whose build this is. It differs from the one asked for when the other public registry stands in.
    pub host: String,
    pub location: Location,
    /// The package must have one of these.
    pub promised: Hashes,
    /// The hashes of every platform's package, if the publisher signed them or the source is trusted for them.
    pub vouched: Hashes,
    pub trust: Trust,
}

pub(super) enum Location {
    Folder(PathBuf),
    Archive(PathBuf),
    Download(Url),
    Blob(Repository, Digest),
}

/// What vouches for a package.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trust {
    Unauthenticated,
    /// The source lists its checksum.
    Checksum,
    /// OpenTofu's registry lists its checksum, but has no key for its publisher.
    NoKey,
    Signed {
        key_id: String,
        expired: bool,
    },
    /// It was in the user's store, and matches a lock file.
    Store,
    PluginCache,
}

pub(super) struct ProviderSources<'a> {
    pub remote: RemoteHosts<'a>,
    /// If the user has named none, the implied mirrors and the registries serve.
    pub methods: Option<Vec<InstallMethod>>,
}

impl ProviderSources<'_> {
    /// Where to ask for a provider, with folders located. Mirrors come before registries.
    pub fn origins(&self, provider: &ProviderSource) -> Vec<ProviderOrigin> {
        let Some(methods) = &self.methods else { return self.implied_origins(provider) };
        let serving = methods.iter().filter(|method| method.serves(provider));
        let mut origins: Vec<ProviderOrigin> =
            serving.map(|method| method.origin.located(self.remote.environment())).collect();
        origins.sort_by_key(|origin| *origin == ProviderOrigin::Direct);
        origins
    }

    /// The usual folders that have the provider, or else its registry.
    fn implied_origins(&self, provider: &ProviderSource) -> Vec<ProviderOrigin> {
        let mut mirrors = Vec::new();
        for written in &self.remote.cli.implied_mirrors {
            let folder = self.remote.environment().locate(written);
            if spellings(provider).iter().any(|spelling| !filesystem::versions(&folder, spelling).is_empty()) {
                mirrors.push(ProviderOrigin::FilesystemMirror(folder));
            }
        }
        if mirrors.is_empty() { vec![ProviderOrigin::Direct] } else { mirrors }
    }

    /// The newest version that any source has and the constraints allow.
    pub fn newest(&self, provider: &ProviderSource, constraints: &Constraints) -> Result<Version, Diagnostic> {
        let offered = self.versions(provider)?;
        if let Some(newest) = constraints.newest(&offered) {
            return Ok(newest.clone());
        }
        let wanted =
            if constraints.is_empty() { "is a release".to_owned() } else { format!("meets \"{constraints}\"") };
        Err(failure(format!("No version {wanted}. {}", on_offer(&offered)))
            .hint("Change the constraints. `terrane providers` shows which module sets each."))
    }

    fn versions(&self, provider: &ProviderSource) -> Result<BTreeSet<Version>, Diagnostic> {
        let origins = self.origins(provider);
        let mut versions = BTreeSet::new();
        for origin in &origins {
            let found = self.first_spelling(origin, provider, |provider| {
                let versions = match origin {
                    ProviderOrigin::FilesystemMirror(folder) => filesystem::versions(folder, provider),
                    ProviderOrigin::NetworkMirror { url, .. } => network::versions(&self.remote, url, provider)?,
                    ProviderOrigin::OciMirror(template) => oci::versions(&self.remote, template, provider)?,
                    ProviderOrigin::Direct => registry::versions(&self.remote, provider)?,
                };
                Ok(if versions.is_empty() { None } else { Some(versions) })
            });
            versions.extend(found?.into_iter().flatten());
        }
        if versions.is_empty() { Err(self.unknown(provider, &origins)) } else { Ok(versions) }
    }

    pub fn offer_at(&self, origin: &ProviderOrigin, release: &Release) -> Result<Option<Offer>, Diagnostic> {
        self.first_spelling(origin, &release.provider, |provider| {
            let release = &Release { provider: provider.clone(), ..release.clone() };
            match origin {
                ProviderOrigin::FilesystemMirror(folder) => Ok(filesystem::offer(folder, release)),
                ProviderOrigin::NetworkMirror { url, trusts_all_hashes } => {
                    network::offer(&self.remote, url, *trusts_all_hashes, release)
                }
                ProviderOrigin::OciMirror(template) => oci::offer(&self.remote, template, release),
                ProviderOrigin::Direct => registry::offer(&self.remote, release),
            }
        })
    }

    pub fn offer(&self, release: &Release) -> Result<Offer, Diagnostic> {
        for origin in self.origins(&release.provider) {
            if let Some(offer) = self.offer_at(&origin, release)? {
                return Ok(offer);
            }
        }
        Err(self.not_offered(release))
    }

    /// Explains why no source had a release.
    pub fn not_offered(&self, Release { provider, version, platform }: &Release) -> Diagnostic {
        match self.versions(provider) {
            Err(error) => error,
            Ok(offered) if offered.contains(version) => failure(format!("This version has no package for {platform}."))
                .hint("Other versions may have one. Rule this one out with a constraint, or use another platform."),
            Ok(offered) => failure(format!("The locked version is not on offer. {}", on_offer(&offered)))
                .hint("Add that version to the mirror, or run `terrane init -upgrade` to choose another."),
        }
    }

    /// Asks under each address by which the origin may know the provider, until there is an answer.
    fn first_spelling<T>(
        &self,
        origin: &ProviderOrigin,
        provider: &ProviderSource,
        ask: impl Fn(&ProviderSource) -> Result<Option<T>, Diagnostic>,
    ) -> Result<Option<T>, Diagnostic> {
        if *origin == ProviderOrigin::Direct {
            return ask(&at_host(provider, self.remote.registry_for(&provider.host)));
        }
        let mut spellings = spellings(provider);
        if matches!(origin, ProviderOrigin::OciMirror(_)) {
            // Only OpenTofu has such mirrors, and many registries call a missing repository forbidden.
            spellings.sort_by_key(|spelling| &*spelling.host != ProviderSource::OPENTOFU_HOST);
        }
        for spelling in spellings {
            if let Some(answer) = ask(&spelling)? {
                return Ok(Some(answer));
            }
        }
        Ok(None)
    }

    fn unknown(&self, provider: &ProviderSource, origins: &[ProviderOrigin]) -> Diagnostic {
        if origins.is_empty() {
            return failure("No installation method is for this provider.")
                .hint("Check the include and exclude patterns of provider_installation in the CLI configuration.");
        }
        let place = |origin: &ProviderOrigin| match origin {
            ProviderOrigin::FilesystemMirror(folder) if !folder.is_dir() => {
                format!("{} (no such folder)", folder.display())
            }
            ProviderOrigin::FilesystemMirror(folder) => folder.display().to_string(),
            ProviderOrigin::NetworkMirror { url, .. } => without_secrets(url),
            ProviderOrigin::OciMirror(template) => template.to_string(),
            ProviderOrigin::Direct => self.remote.registry_for(&provider.host).to_owned(),
        };
        let places: Vec<String> = origins.iter().map(place).collect();
        failure(format!("{provider} was not found in:{}", bullets(&places, usize::MAX))).hint(
            "Check the source address. A module that uses a provider outside the hashicorp namespace must name it \
             in its own required_providers block; `terrane providers` shows which module asks for this one.",
        )
    }
}

/// A mirror may file a public provider under either registry.
fn spellings(provider: &ProviderSource) -> Vec<ProviderSource> {
    let mut spellings = vec![provider.clone()];
    match &*provider.host {
        ProviderSource::TERRAFORM_HOST => spellings.push(at_host(provider, ProviderSource::OPENTOFU_HOST)),
        ProviderSource::OPENTOFU_HOST => spellings.push(at_host(provider, ProviderSource::TERRAFORM_HOST)),
        _ => {}
    }
    spellings
}

fn on_offer(versions: &BTreeSet<Version>) -> String {
    let newest: Vec<String> = versions.iter().rev().take(5).map(Version::to_string).collect();
    format!("The newest on offer: {}.", newest.join(", "))
}
