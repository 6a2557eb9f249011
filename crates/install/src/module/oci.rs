//! Packages of modules in an OCI registry: `oci://HOST/NAME`, with a `tag` or a `digest`.

use std::path::Path;

use terrane_diagnostic::Diagnostic;
use url::{Position, Url};

use super::address::RemotePackage;
use crate::oci::{OciClient, Reference, Repository};
use crate::remote::{RemoteHosts, failure};

const PACKAGE_TYPE: &str = "application/vnd.opentofu.modulepkg";

/// Writes the package's zip archive to `file`.
pub(super) fn download(remote: &RemoteHosts, package: &RemotePackage, file: &Path) -> Result<(), Diagnostic> {
    let url = &package.url;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(failure("An oci:// address cannot hold a login.")
            .hint("Use `docker login`, or an oci_credentials block in the CLI configuration."));
    }
    let repository: &Repository = &url[Position::BeforeHost..Position::AfterPath].parse()?;
    let reference = reference_in(url)?;
    let client = OciClient { remote, repository };
    let Some(manifest) = client.manifest(&reference, PACKAGE_TYPE)? else {
        return Err(failure(format!("The registry has no {reference} in {repository}."))
            .hint("Check the repository's name, and choose a version with ?tag=NAME or ?digest=sha256:HEX."));
    };
    client.download(&manifest.archive()?, &package.redacted(), file)
}

fn reference_in(url: &Url) -> Result<Reference, Diagnostic> {
    match &Vec::from_iter(url.query_pairs())[..] {
        [] => Reference::tag("latest"),
        [(name, tag)] if name == "tag" => Reference::tag(tag),
        [(name, digest)] if name == "digest" => Ok(Reference::Digest(digest.parse()?)),
        _ => Err(failure("An oci:// address takes one parameter at most, which is tag or digest.")
            .hint("Write ?tag=NAME or ?digest=sha256:HEX, after any //FOLDER.")),
    }
}
