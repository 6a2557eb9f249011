//! Talks to registries, mirrors and download servers.
//!
//! Invariant: a host's token goes only with requests to that host's services, and with the download of a module
//! for which its registry asks for that.

mod credentials;
mod download;

use std::collections::BTreeMap;
use std::io::Read;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use terrane_config::Version;
use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_model::{ProviderSource, TERRAFORM_VERSION};
use terrane_net::{Client, Request, Response, StatusCode, without_secrets};
use url::Url;

use crate::cli_config::host_key;
use crate::oci::OciSessions;
use crate::{CliConfig, Reporter};

const LARGEST_DOCUMENT: u64 = 64 << 20;
const UNTITLED: &str = "Installation failed";

/// The address that a discovery document came from, and what it lists.
type Discovery = (Url, BTreeMap<String, serde_json::Value>);

pub(crate) struct RemoteHosts<'a> {
    pub cli: &'a CliConfig,
    pub report: Reporter<'a>,
    pub client: Client,
    discoveries: Mutex<BTreeMap<String, Result<Discovery, Diagnostic>>>,
    helper_tokens: Mutex<BTreeMap<String, Result<Option<String>, Diagnostic>>>,
    /// What registries have listed so far.
    pub provider_versions: Mutex<BTreeMap<ProviderSource, Vec<Version>>>,
    pub oci_sessions: OciSessions,
    /// By summary, so that each is shown once, and in an order that threads have no say in.
    warnings: Mutex<BTreeMap<String, Option<Diagnostic>>>,
}

/// An API that a host offers, wherever it is served.
pub(crate) struct Service {
    /// Whose token it gets.
    pub host: String,
    base: Url,
}

impl Service {
    pub fn at(base: &Url) -> Service {
        Service { host: base[url::Position::BeforeHost..url::Position::AfterPort].to_owned(), base: base.clone() }
    }

    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        url
    }
}

impl<'a> RemoteHosts<'a> {
    pub fn new(environment: &Environment, cli: &'a CliConfig, report: Reporter<'a>) -> RemoteHosts<'a> {
        RemoteHosts {
            cli,
            report,
            client: Client::new(environment, terrane_net::Settings::default()),
            discoveries: Mutex::default(),
            helper_tokens: Mutex::default(),
            provider_versions: Mutex::default(),
            oci_sessions: OciSessions::default(),
            warnings: Mutex::default(),
        }
    }

    pub fn environment(&self) -> &Environment {
        self.client.environment()
    }

    pub fn warn(&self, warning: Diagnostic) {
        self.warnings.lock().entry(warning.summary.clone()).or_insert(Some(warning));
    }

    /// Those that have not been taken yet.
    pub fn take_warnings(&self) -> Vec<Diagnostic> {
        self.warnings.lock().values_mut().filter_map(Option::take).collect()
    }

    /// HashiCorp's terms reserve its registry for its own product, so OpenTofu's stands in for it, unless the user
    /// has said where that host's services are.
    pub fn registry_for<'h>(&self, host: &'h str) -> &'h str {
        let stand_in = host == ProviderSource::TERRAFORM_HOST && !self.cli.hosts.contains_key(host);
        if stand_in { ProviderSource::OPENTOFU_HOST } else { host }
    }

    /// `name` is `providers.v1` or `modules.v1`.
    pub fn service(&self, host: &str, name: &str) -> Result<Service, Diagnostic> {
        let invalid = || failure(format!("{host:?} is not a host name."));
        let host = host_key(host).ok_or_else(invalid)?;
        let well_known = Url::parse(&format!("https://{host}/.well-known/terraform.json")).map_err(|_| invalid())?;
        let (from, address) = match self.cli.hosts.get(&host) {
            Some(services) => (well_known, services.get(name).cloned()),
            None => {
                let mut known = self.discoveries.lock();
                let found = known.entry(host.clone()).or_insert_with(|| self.discover(&host, well_known));
                let (from, services) = found.clone()?;
                (from, services.get(name).and_then(|address| address.as_str()).map(str::to_owned))
            }
        };
        let address = address.ok_or_else(|| {
            failure(format!("{host} does not offer the {name} service."))
                .hint("Check the host in the source address, and any host block for it in the CLI configuration.")
        })?;
        Ok(Service { base: resolve(&from, &address)?, host })
    }

    fn discover(&self, host: &str, well_known: Url) -> Result<Discovery, Diagnostic> {
        let found = self.json(&Service { host: host.to_owned(), base: well_known.clone() }, &[])?;
        Ok(found.unwrap_or((well_known, BTreeMap::new())))
    }

    /// Asks a service, with its host's token. `None` stands for 404.
    pub fn ask(&self, service: &Service, path: &[&str]) -> Result<Option<Response>, Diagnostic> {
        let request = self.with_login_of(&service.host, Request::get(service.url(path)))?;
        let response =
            self.client.send(&request.header("X-Terraform-Version", TERRAFORM_VERSION)).map_err(unreachable)?;
        match response.status() {
            StatusCode::NOT_FOUND => Ok(None),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                Err(refused(&response).hint(credentials::how_to_log_in(&service.host)))
            }
            _ => succeeded(response).map(Some),
        }
    }

    /// A service's document, and the address that its relative links start from.
    pub fn json<T: DeserializeOwned>(&self, service: &Service, path: &[&str]) -> Result<Option<(Url, T)>, Diagnostic> {
        let Some(response) = self.ask(service, path)? else { return Ok(None) };
        Ok(Some((response.url().clone(), read_json(response)?)))
    }

    /// Fetches from a server that is no host's service.
    pub fn get(&self, url: &Url) -> Result<Response, Diagnostic> {
        self.send(&self.with_netrc(Request::get(url.clone())))
    }

    fn send(&self, request: &Request) -> Result<Response, Diagnostic> {
        succeeded(self.client.send(request).map_err(unreachable)?)
    }
}

/// An error that gives only its cause. `titled` later says what was being installed.
pub(crate) fn failure(detail: impl Into<String>) -> Diagnostic {
    Diagnostic::error(UNTITLED).detail(detail)
}

pub(crate) fn resolve(base: &Url, address: &str) -> Result<Url, Diagnostic> {
    let url = base.join(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| failure(format!("{} links to something that is not an HTTP address.", without_secrets(base))))
}

pub(crate) fn read_bytes(response: Response) -> Result<Vec<u8>, Diagnostic> {
    let address = without_secrets(response.url());
    let mut bytes = Vec::new();
    match response.take(LARGEST_DOCUMENT + 1).read_to_end(&mut bytes) {
        Ok(size) if size as u64 <= LARGEST_DOCUMENT => Ok(bytes),
        Ok(_) => Err(failure(format!("The answer from {address} passes the limit of 64 MiB."))),
        Err(_) => Err(failure(format!("The answer from {address} was cut short.")).hint("Try again.")),
    }
}

pub(crate) fn read_json<T: DeserializeOwned>(response: Response) -> Result<T, Diagnostic> {
    let address = without_secrets(response.url());
    serde_json::from_slice(&read_bytes(response)?).map_err(|error| {
        failure(format!("The answer from {address} is not what the protocol asks for: {error}."))
            .hint("Check that the host is a registry or a mirror, and that no proxy answers in its place.")
    })
}

fn succeeded(response: Response) -> Result<Response, Diagnostic> {
    if response.status().is_success() { Ok(response) } else { Err(refused(&response)) }
}

/// The status leads, so that wrapping never splits it: Terragrunt looks for "423 Locked".
fn refused(response: &Response) -> Diagnostic {
    let hint = match response.status().as_u16() {
        401 | 403 => "Give the server a login, in .netrc or in the address.",
        404 | 410 => "Check the address.",
        _ => "Try again later, or ask whoever runs the server.",
    };
    failure(format!("{} is the answer from {}.", response.status(), without_secrets(response.url()))).hint(hint)
}

pub(crate) fn unreachable(error: terrane_net::Error) -> Diagnostic {
    let failure = failure(format!("The request failed: {error}."));
    match error {
        terrane_net::Error::Untrusted { .. } => {
            failure.hint("If the server has a private authority, name that authority's certificate in SSL_CERT_FILE.")
        }
        terrane_net::Error::Unreachable { .. } => failure.hint(
            "Check the network and HTTPS_PROXY. To work offline, make a mirror elsewhere with `terrane providers \
             mirror` and give it to `init -plugin-dir`, or name it in a filesystem_mirror block. Modules work \
             offline from local paths, or from a copied .terraform/modules.",
        ),
        _ => failure,
    }
}

/// Gives an error this summary. One that it had before moves to its detail.
pub(crate) fn titled(title: String) -> impl Fn(Diagnostic) -> Diagnostic {
    move |mut cause| {
        if cause.summary != UNTITLED {
            cause.detail = format!("{}: {}", cause.summary, cause.detail);
        }
        cause.summary = title.clone();
        cause
    }
}
