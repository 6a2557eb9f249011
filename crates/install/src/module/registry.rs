//! The module registry protocol.

use serde::Deserialize;
use terrane_config::{Constraints, Version};
use terrane_diagnostic::Diagnostic;
use url::Url;

use super::address::{RegistryPackage, RemotePackage};
use crate::remote::{RemoteHosts, failure, read_json, resolve};

#[derive(Deserialize)]
struct ModuleListing {
    modules: Vec<ListedModule>,
}

#[derive(Deserialize)]
struct ListedModule {
    versions: Option<Vec<ListedModuleVersion>>,
}

#[derive(Deserialize)]
struct ListedModuleVersion {
    version: String,
}

/// OpenTofu's registry answers with this, where others set a header.
#[derive(Deserialize)]
struct ModuleDownload {
    location: String,
}

/// The newest version allowed, and the package and folder that hold it.
pub(super) fn locate(
    remote: &RemoteHosts,
    package: &RegistryPackage,
    constraints: &Constraints,
) -> Result<(Version, RemotePackage, String), Diagnostic> {
    let service = remote.service(remote.registry_for(&package.host), "modules.v1")?;
    let [namespace, name, system] = &package.path;
    let absent = |what: &str| {
        failure(format!("{} has no {what} {}.", service.host, package.path.join("/")))
            .hint("Check the address. A private module also needs a token for its host.")
    };
    let (_, listing) = remote
        .json::<ModuleListing>(&service, &[namespace, name, system, "versions"])?
        .ok_or_else(|| absent("module"))?;
    let listed = listing.modules.into_iter().next().and_then(|module| module.versions).unwrap_or_default();
    let (version, spelling) = newest(&listed, constraints)?;

    let response = remote.ask(&service, &[namespace, name, system, spelling, "download"])?;
    let response = response.ok_or_else(|| absent(&format!("download for version {version} of")))?;
    let from = response.url().clone();
    let location = match pointer(&response) {
        Some(location) => location,
        None => read_json::<ModuleDownload>(response)?.location,
    };
    let (package, folder) = follow(&from, &location)?;
    Ok((version, package, folder))
}

/// Also gives the version as the registry spells it.
fn newest<'a>(listed: &'a [ListedModuleVersion], constraints: &Constraints) -> Result<(Version, &'a str), Diagnostic> {
    let mut offered: Vec<(Version, &str)> =
        listed.iter().filter_map(|entry| Some((entry.version.parse().ok()?, &*entry.version))).collect();
    offered.sort();
    if let Some(allowed) = offered.iter().rfind(|(version, _)| constraints.allows(version)) {
        return Ok(allowed.clone());
    }
    match offered.last() {
        Some((latest, _)) => Err(failure(format!("No version meets \"{constraints}\". The newest is {latest}."))
            .hint("Change the version argument. A prerelease must be named exactly.")),
        None => Err(failure("The registry lists no version of it.")),
    }
}

/// The source that a response names in its header.
pub(super) fn pointer(response: &terrane_net::Response) -> Option<String> {
    let header = response.headers().get("X-Terraform-Get").filter(|value| !value.is_empty())?;
    Some(String::from_utf8_lossy(header.as_bytes()).into_owned())
}

/// The source that a server points to. It is relative only if it starts as a path does.
pub(super) fn follow(from: &Url, location: &str) -> Result<(RemotePackage, String), Diagnostic> {
    if ["/", "./", "../"].iter().any(|prefix| location.starts_with(prefix)) {
        RemotePackage::parse(resolve(from, location)?.as_str())
    } else {
        RemotePackage::parse(location)
    }
}
