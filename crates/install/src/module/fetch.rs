//! Fetches one package of modules into a scratch folder.

use std::path::{Path, PathBuf};

use sha2::Digest;
use terrane_config::{Constraints, Version};
use terrane_diagnostic::Diagnostic;
use terrane_net::{Request, without_secrets};

use super::address::{RegistryPackage, RemotePackage};
use super::registry::ModuleLocation;
use super::{bucket, git, oci, registry};
use crate::archive::{self, ArchiveFormat};
use crate::files::{self, cannot};
use crate::remote::{RemoteHosts, failure, read_bytes};

const MOST_POINTERS: usize = 10;

/// What to fetch. Calls that name different folders of one package share it.
#[derive(Clone, PartialEq)]
pub(super) enum Order {
    Registry(RegistryPackage, Constraints),
    Remote(RemotePackage),
}

pub(super) struct Delivery {
    pub version: Option<Version>,
    /// The package, or a link to it if it is a folder on this machine.
    pub top: PathBuf,
    /// Where in the package the servers said that the module is. It may hold wildcards.
    pub folder: String,
    _scratch: tempfile::TempDir,
}

impl Order {
    pub fn redacted(&self) -> String {
        match self {
            Order::Registry(package, _) => package.to_string(),
            Order::Remote(package) => package.redacted(),
        }
    }

    pub fn fetch(&self, remote: &RemoteHosts, near: &Path) -> Result<Delivery, Diagnostic> {
        let (version, location) = match self {
            Order::Remote(package) => (None, ModuleLocation::Source(package.clone(), String::new())),
            Order::Registry(package, constraints) => {
                let (version, location) = registry::locate(remote, package, constraints)?;
                (Some(version), location)
            }
        };
        let scratch = files::scratch_in(near)?;
        let top = scratch.path().join("package");
        let (mut package, mut folder) = match location {
            ModuleLocation::Source(package, folder) => (package, folder),
            ModuleLocation::Hosted(request) => {
                fetch_hosted(remote, &request, &top)?;
                return Ok(Delivery { version, top, folder: String::new(), _scratch: scratch });
            }
        };
        for _ in 0..MOST_POINTERS {
            let Some((next, outer)) = fetch_package(remote, &package, &top)? else {
                return Ok(Delivery { version, top, folder, _scratch: scratch });
            };
            package = next;
            folder = format!("{outer}/{folder}");
        }
        Err(failure(format!("Its address points to another more than {MOST_POINTERS} times.")))
    }
}

/// Its address need not tell what kind of archive it is.
fn fetch_hosted(remote: &RemoteHosts, request: &Request, top: &Path) -> Result<(), Diagnostic> {
    let download = top.with_extension("archive");
    remote.download_by(request, &without_secrets(&request.url), &download)?;
    let format = ArchiveFormat::of_content(&download).map_err(cannot("read", &download))?;
    archive::unpack(&download, format, top)
}

/// Fills `top`, or gives the address that this one points to.
fn fetch_package(
    remote: &RemoteHosts,
    package: &RemotePackage,
    top: &Path,
) -> Result<Option<(RemotePackage, String)>, Diagnostic> {
    let format = archive_format(package)?;
    let download = top.with_extension("archive");
    let url = package.url_without(&["archive", "checksum"]);
    let local =
        || package.url.to_file_path().map_err(|()| failure("Its address is not that of a file on this machine."));
    match (package.kind(), format) {
        ("git", _) => git::clone(remote.environment(), package, top)?,
        ("oci", _) => {
            oci::download(remote, package, &download)?;
            archive::unpack(&download, ArchiveFormat::Zip, top)?;
        }
        ("http" | "https", None) => return follow_pointer(remote, url).map(Some),
        ("http" | "https", Some(format)) => {
            remote.download(&url, &package.redacted(), &download)?;
            unpack(package, &download, format, top)?;
        }
        ("s3" | "gcs", Some(format)) => {
            remote.download_by(&bucket::request(package, &remote.client)?, &package.redacted(), &download)?;
            unpack(package, &download, format, top)?;
        }
        ("s3" | "gcs", None) => {
            return Err(failure("Terrane takes only archives from a bucket, and this object is not named as one.")
                .hint("Pack the module as a zip or a tar.gz. If it is one, add ?archive=zip or the like."));
        }
        ("file", Some(format)) => unpack(package, &local()?, format, top)?,
        ("file", None) => files::link_folder(&local()?, top)?,
        (other, _) => {
            return Err(failure(format!("Terrane cannot fetch {other:?} sources."))
                .hint("Use a registry, git::, oci://, an archive over HTTP, s3:: or gcs::, or a local path."));
        }
    }
    Ok(None)
}

fn archive_format(package: &RemotePackage) -> Result<Option<ArchiveFormat>, Diagnostic> {
    match package.parameter("archive").as_deref() {
        None => Ok(ArchiveFormat::of_file(package.url.path())),
        Some("false") => Ok(None),
        Some(name) => ArchiveFormat::named(name).map(Some).ok_or_else(|| {
            failure(format!("Terrane cannot unpack {name:?} archives."))
                .hint("Use zip, tar, tar.gz, tar.bz2 or tar.xz.")
        }),
    }
}

fn unpack(package: &RemotePackage, archive: &Path, format: ArchiveFormat, top: &Path) -> Result<(), Diagnostic> {
    if let Some(checksum) = package.parameter("checksum") {
        check(&checksum, &std::fs::read(archive).map_err(cannot("read", archive))?)?;
    }
    archive::unpack(archive, format, top)
}

/// `checksum` is `KIND:HEX`, or bare hexadecimal, whose length tells the kind.
fn check(checksum: &str, bytes: &[u8]) -> Result<(), Diagnostic> {
    let (kind, wanted) = checksum.split_once(':').unwrap_or(("", checksum));
    let found = match (kind, wanted.len()) {
        ("md5", _) | ("", 32) => hex::encode(md5::Md5::digest(bytes)),
        ("sha1", _) | ("", 40) => hex::encode(sha1::Sha1::digest(bytes)),
        ("sha256", _) | ("", 64) => hex::encode(sha2::Sha256::digest(bytes)),
        ("sha512", _) | ("", 128) => hex::encode(sha2::Sha512::digest(bytes)),
        _ => return Err(failure("The checksum parameter must be md5:, sha1:, sha256: or sha512: and a digest.")),
    };
    if found.eq_ignore_ascii_case(wanted) {
        return Ok(());
    }
    Err(failure(format!("The archive's checksum is {found}, and the address asks for {wanted}."))
        .hint("It was damaged or replaced. Correct the address only if you trust the new archive."))
}

/// A page that is no archive names the real source in a header or a `meta` element.
fn follow_pointer(remote: &RemoteHosts, mut url: url::Url) -> Result<(RemotePackage, String), Diagnostic> {
    url.query_pairs_mut().append_pair("terraform-get", "1");
    let response = remote.get(&url)?;
    let from = response.url().clone();
    let location = match registry::pointer(&response) {
        Some(location) => location,
        None => meta_pointer(&String::from_utf8_lossy(&read_bytes(response)?)).ok_or_else(|| {
            failure(format!("{} is not named as an archive, and points to no source.", without_secrets(&url)))
                .hint("For an archive add ?archive=zip or the like. For a repository start the address with git::.")
        })?,
    };
    registry::follow(&from, &location)
}

fn meta_pointer(page: &str) -> Option<String> {
    use quick_xml::events::Event::{Empty, Eof, Start};
    let mut reader = quick_xml::Reader::from_str(page);
    reader.config_mut().check_end_names = false;
    loop {
        match reader.read_event().ok()? {
            Start(tag) | Empty(tag) if tag.name().as_ref().eq_ignore_ascii_case("meta") => {
                let value = |name: &str| {
                    tag.html_attributes().flatten().find(|attribute| attribute.key.as_ref().eq_ignore_ascii_case(name))
                };
                if value("name").is_some_and(|name| name.value == "terraform-get") {
                    return Some(value("content")?.value.replace("&amp;", "&"));
                }
            }
            Eof => return None,
            _ => {}
        }
    }
}

/// The module's folder in a package, relative to its top. Each wildcard must match one folder.
pub(super) fn module_folder(top: &Path, pattern: &str) -> Result<PathBuf, Diagnostic> {
    let mut folder = PathBuf::new();
    for step in pattern.split('/').filter(|step| !step.is_empty()) {
        let glob = globset::Glob::new(step).ok().map(|glob| glob.compile_matcher());
        let mut names = files::names_in(&top.join(&folder));
        names.retain(|name| top.join(&folder).join(name).is_dir());
        let matching: Vec<_> = names
            .iter()
            .filter(|name| *name == step || glob.as_ref().is_some_and(|glob| glob.is_match(name)))
            .collect();
        match matching[..] {
            [name] => folder.push(name),
            [] => {
                let hint =
                    terrane_diagnostic::did_you_mean(step, &names).unwrap_or("Check the folder after //.".into());
                return Err(failure(format!("The package has no folder {:?}.", folder.join(step))).hint(hint));
            }
            _ => return Err(failure(format!("{step:?} matches several folders of the package.")).hint("Name one.")),
        }
    }
    Ok(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_may_point_to_the_source() {
        for (page, source) in [
            (
                r#"<!DOCTYPE html><head><meta charset=utf-8><meta name="terraform-get" content="/a?b&amp;c"></head>"#,
                Some("/a?b&c"),
            ),
            ("<META content='git::x' name='terraform-get'/>", Some("git::x")),
            ("<html><p>Sign in</html>", None),
        ] {
            assert_eq!(meta_pointer(page).as_deref(), source, "{page}");
        }
    }

    #[test]
    fn a_checksum_names_its_kind_or_has_its_length() {
        for (checksum, passes) in [
            ("md5:9dd4e461268c8034f5c8564e155c67a6", true),
            ("11F6AD8EC52A2984ABAAFD7C3B516503785C2072", true),
            ("sha256:9dd4e461268c8034f5c8564e155c67a6", false),
            ("file:sums", false),
        ] {
            assert_eq!(check(checksum, b"x").is_ok(), passes, "{checksum}");
        }
    }
}
