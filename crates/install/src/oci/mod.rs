//! Reads from registries that speak the OCI distribution protocol.
//!
//! Invariant: whatever is asked for by a digest is checked against it. A repository's login goes only to its registry,
//! and to the token service that the registry itself names.

mod address;
mod logins;
mod session;
mod template;

use std::fs::File;
use std::path::Path;

pub(crate) use address::{Digest, Reference, Repository};
pub use logins::OciSettings;
pub(crate) use logins::{Login, LoginSource, OciDefaults, Scope};
use serde::Deserialize;
pub(crate) use session::OciSessions;
pub(crate) use template::PARTS;
pub use template::RepositoryTemplate;
use terrane_diagnostic::Diagnostic;
use terrane_net::{Request, Response, StatusCode, header, without_secrets};
use url::Url;

use crate::files::cannot;
use crate::provider::hash::sha256;
use crate::remote::{RemoteHosts, failure, read_bytes, read_json};

const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json";
const ZIP_TYPE: &str = "archive/zip";
const MOST_PAGES: usize = 1000;

pub(crate) struct OciClient<'a> {
    pub remote: &'a RemoteHosts<'a>,
    pub repository: &'a Repository,
}

/// An index, which lists manifests, or a manifest, which lists layers.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Manifest {
    artifact_type: Option<String>,
    pub manifests: Option<Vec<Descriptor>>,
    layers: Option<Vec<Descriptor>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Descriptor {
    media_type: String,
    pub artifact_type: Option<String>,
    pub digest: String,
    pub platform: Option<OciPlatform>,
}

#[derive(Deserialize)]
pub(crate) struct OciPlatform {
    pub os: String,
    pub architecture: String,
}

#[derive(Deserialize)]
struct TagPage {
    tags: Option<Vec<String>>,
}

impl OciClient<'_> {
    /// A repository that does not exist has none.
    pub fn tags(&self) -> Result<Vec<String>, Diagnostic> {
        let mut tags = Vec::new();
        let mut url = self.repository.url("tags/list");
        for _ in 0..MOST_PAGES {
            let Some(response) = self.get(Request::get(url))? else { return Ok(tags) };
            let next = next_page(&response);
            tags.extend(read_json::<TagPage>(response)?.tags.unwrap_or_default());
            let Some(next) = next else { return Ok(tags) };
            url = next;
        }
        Err(failure(format!("The tags of {} fill more than {MOST_PAGES} pages.", self.repository)))
    }

    /// `None` if there is no such manifest. It must be of `artifact_type`.
    pub fn manifest(&self, reference: &Reference, artifact_type: &str) -> Result<Option<Manifest>, Diagnostic> {
        let request = Request::get(self.repository.url(&format!("manifests/{reference}")));
        let Some(response) = self.get(request.header(header::ACCEPT, MANIFEST_TYPES))? else { return Ok(None) };
        let expected = match reference {
            Reference::Digest(digest) => Some(digest.clone()),
            Reference::Tag(_) => announced_digest(&response),
        };
        let bytes = read_bytes(response)?;
        if let Some(expected) = expected {
            expected.check("manifest", &Digest::of(&bytes))?;
        }
        let name = format!("{reference} in {}", self.repository);
        let manifest: Manifest = serde_json::from_slice(&bytes)
            .map_err(|error| failure(format!("{name} is not an OCI manifest: {error}.")))?;
        match manifest.artifact_type.as_deref() {
            Some(found) if found == artifact_type => Ok(Some(manifest)),
            found => {
                let found = found.map_or("no artifact type".to_owned(), |found| format!("the artifact type {found:?}"));
                Err(failure(format!("{name} has {found}."))
                    .hint(format!("Check the address, or push it again with the artifact type {artifact_type}.")))
            }
        }
    }

    /// `name` labels the progress.
    pub fn download(&self, digest: &Digest, name: &str, file: &Path) -> Result<(), Diagnostic> {
        let url = self.repository.url(&format!("blobs/{digest}"));
        let ask = || self.get(Request::get(url.clone()))?.ok_or_else(|| self.lacks(digest));
        self.remote.download_from(&url, &ask, name, file)?;
        let found = File::open(file).and_then(sha256).map_err(cannot("read", file))?;
        digest.check("archive", &Digest(found))
    }

    /// For what another manifest refers to.
    pub fn lacks(&self, digest: &Digest) -> Diagnostic {
        failure(format!("{} lacks {digest}, which its manifest lists.", self.repository))
            .hint("Push the package again.")
    }

    /// `None` stands for 404.
    fn get(&self, request: Request) -> Result<Option<Response>, Diagnostic> {
        let response = self.send_with_login(&request)?;
        match response.status() {
            StatusCode::NOT_FOUND => Ok(None),
            status if status.is_success() => Ok(Some(response)),
            _ if self.repository.is_served_at(response.url()) => Err(self.refusal(&response)),
            _ => Err(self.refusal(&response).hint("The registry redirects there. Tell whoever runs it.")),
        }
    }

    fn refusal(&self, response: &Response) -> Diagnostic {
        let hint = match response.status() {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => format!(
                "Check the repository's name. Give a login that may pull it, with `docker login {0}` or in an \
                 oci_credentials \"{0}\" block of the CLI configuration.",
                self.repository.host
            ),
            _ => "Try again later, or ask whoever runs the registry.".to_owned(),
        };
        failure(format!("{} is the answer from {}.", response.status(), without_secrets(response.url()))).hint(hint)
    }
}

impl Manifest {
    /// The digest of its one zip archive. Layers of other types are for other tools.
    pub fn archive(&self) -> Result<Digest, Diagnostic> {
        let layers = self.layers.iter().flatten();
        match Vec::from_iter(layers.filter(|layer| layer.media_type == ZIP_TYPE))[..] {
            [layer] => layer.digest.parse(),
            ref layers => Err(failure(format!("Its manifest has {} layers of the type {ZIP_TYPE}.", layers.len()))
                .hint("Push it again with exactly one.")),
        }
    }
}

fn announced_digest(response: &Response) -> Option<Digest> {
    response.headers().get("docker-content-digest")?.to_str().ok()?.parse().ok()
}

/// From a header such as `Link: </v2/name/tags/list?last=b>; rel="next"`.
fn next_page(response: &Response) -> Option<Url> {
    let link = response.headers().get(header::LINK)?.to_str().ok()?;
    let link = link.split('<').find(|link| link.replace('"', "").contains("rel=next"))?;
    response.url().join(link.split_once('>')?.0).ok()
}
