//! The module registry protocol.

use serde::Deserialize;
use terrane_config::{Constraints, Version};
use terrane_diagnostic::Diagnostic;
use terrane_net::{Request, Response};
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
    /// If it is there at all, the location is the URL of an archive, and not a source address.
    use_registry_credentials: Option<bool>,
}

/// Where a registry says that a version is.
pub(super) enum ModuleLocation {
    /// A package, and the folder in it.
    Source(RemotePackage, String),
    /// The request for an archive that the registry keeps itself.
    Hosted(Box<Request>),
}

/// The newest version allowed, and where it is.
pub(super) fn locate(
    remote: &RemoteHosts,
    package: &RegistryPackage,
    constraints: &Constraints,
) -> Result<(Version, ModuleLocation), Diagnostic> {
    let service = remote.service(remote.registry_for(&package.host), "modules.v1")?;
    let [namespace, name, system] = &package.path;
    let absent = |what: &str| {
        failure(format!("{} has no {what} {}.", service.host, package.path.join("/")))
            .hint("Check the address. A private module also needs a token for its host.")
    };
    let (_, listing) = remote
        .hosts
        .json::<ModuleListing>(&service, &[namespace, name, system, "versions"])?
        .ok_or_else(|| absent("module"))?;
    let listed = listing.modules.into_iter().next().and_then(|module| module.versions).unwrap_or_default();
    let version = newest(&listed, constraints)?;

    // A registry that lists `v1.0.0` is asked for `1.0.0`, as by Terraform. Some know only their own spelling.
    let download = |spelling: &str| remote.hosts.ask(&service, &[namespace, name, system, spelling, "download"]);
    let mut response = download(&version.number.to_string())?;
    if response.is_none() && version.spelling != version.number.to_string() {
        response = download(version.spelling)?;
    }
    let response = response.ok_or_else(|| absent(&format!("download for version {} of", version.number)))?;
    Ok((version.number, location_in(response, remote, &service.host)?))
}

fn location_in(response: Response, remote: &RemoteHosts, host: &str) -> Result<ModuleLocation, Diagnostic> {
    let from = response.url().clone();
    let in_header = pointer(&response);
    let location = match (read_json(response), in_header) {
        (Ok(ModuleDownload { location, use_registry_credentials: Some(wants_login) }), _) => {
            let anonymous = Request::get(resolve(&from, &location)?);
            let request = if wants_login { remote.hosts.with_login_of(host, anonymous)? } else { anonymous };
            return Ok(ModuleLocation::Hosted(Box::new(request)));
        }
        (_, Some(location)) => location,
        (in_body, None) => in_body?.location,
    };
    let (package, folder) = follow(&from, &location)?;
    Ok(ModuleLocation::Source(package, folder))
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct OfferedVersion<'a> {
    number: Version,
    spelling: &'a str,
}

fn newest<'a>(listed: &'a [ListedModuleVersion], constraints: &Constraints) -> Result<OfferedVersion<'a>, Diagnostic> {
    let mut offered = Vec::new();
    for entry in listed {
        if let Ok(number) = entry.version.parse() {
            offered.push(OfferedVersion { number, spelling: &entry.version });
        }
    }
    offered.sort();
    if let Some(allowed) = offered.iter().rfind(|version| constraints.allows(&version.number)) {
        return Ok(allowed.clone());
    }
    match offered.last().map(|version| &version.number) {
        Some(latest) => Err(failure(format!("No version meets \"{constraints}\". The newest is {latest}."))
            .hint("Change the version argument. A prerelease must be named exactly.")),
        None => Err(failure("The registry lists no version of it.")),
    }
}

/// The source that a response names in its header.
pub(super) fn pointer(response: &Response) -> Option<String> {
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
