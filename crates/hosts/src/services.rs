//! Finds a host's services, and asks them.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use terrane_diagnostic::Diagnostic;
use terrane_model::TERRAFORM_VERSION;
use terrane_net::{Client, Request, Response, StatusCode};
use url::Url;

use crate::answers::{failure, read_json, refused, resolve, succeeded, unanswered};
use crate::{HostSettings, host_key, how_to_log_in};

/// Lets one module source serve on any installation of Terraform Enterprise.
const GENERIC_HOST: &str = "localterraform.com";

/// The address that a discovery document came from, and what it lists.
type Discovery = (Url, BTreeMap<String, Json>);

/// Remembers what it has found out, so that no host and no helper is asked twice.
pub struct Hosts<'a> {
    pub(crate) settings: &'a HostSettings,
    pub(crate) client: Client,
    /// The way out of an error, if a server cannot be reached.
    pub when_offline: &'static str,
    discoveries: Mutex<BTreeMap<String, Result<Discovery, Diagnostic>>>,
    pub(crate) helper_tokens: Mutex<BTreeMap<String, Result<Option<String>, Diagnostic>>>,
    /// A warning, once the credentials helper has been needed and not found.
    pub missing_helper: OnceLock<Diagnostic>,
}

/// What a host's discovery document says of one service.
pub(crate) struct Offer {
    pub host: String,
    /// Where its relative addresses start.
    pub from: Url,
    pub description: Json,
}

/// An API that a host offers, wherever it is served.
pub struct Service {
    /// Whose token it gets.
    pub host: String,
    pub base: Url,
}

impl Service {
    pub fn at(base: &Url) -> Service {
        Service { host: base[url::Position::BeforeHost..url::Position::AfterPort].to_owned(), base: base.clone() }
    }

    pub(crate) fn url(&self, path: &[&str]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        url
    }
}

impl<'a> Hosts<'a> {
    pub fn new(settings: &'a HostSettings, client: &Client) -> Hosts<'a> {
        Hosts {
            settings,
            client: client.clone(),
            when_offline: "Check the host's name, the network and HTTPS_PROXY.",
            discoveries: Mutex::default(),
            helper_tokens: Mutex::default(),
            missing_helper: OnceLock::new(),
        }
    }

    /// `name` is such as `modules.v1`. It gives `None` if the host does not offer that.
    pub fn service(&self, host: &str, name: &str) -> Result<Option<Service>, Diagnostic> {
        let Some(Offer { host, from, description: Json::String(address) }) = self.offer(host, name)? else {
            return Ok(None);
        };
        Ok(Some(Service { base: resolve(&from, &address)?, host }))
    }

    /// The API of HCP Terraform and Terraform Enterprise, by any of the names that it goes by.
    pub fn enterprise_api(&self, host: &str) -> Result<Option<Service>, Diagnostic> {
        for name in ["tfe.v2", "tfe.v2.1", "state.v2"] {
            if let Some(service) = self.service(host, name)? {
                return Ok(Some(service));
            }
        }
        Ok(None)
    }

    pub(crate) fn offer(&self, host: &str, name: &str) -> Result<Option<Offer>, Diagnostic> {
        let invalid = || failure(format!("{host:?} is not a host name."));
        let mut host = host_key(host).ok_or_else(invalid)?;
        if host == GENERIC_HOST
            && let Some(backend_host) = &self.settings.backend_host
        {
            host.clone_from(backend_host);
        }
        let well_known = Url::parse(&format!("https://{host}/.well-known/terraform.json")).map_err(|_| invalid())?;
        let (from, mut services) = match self.settings.services.get(&host) {
            Some(services) => (well_known, services.clone()),
            None => {
                let mut known = self.discoveries.lock();
                known.entry(host.clone()).or_insert_with(|| self.discover(&host, well_known)).clone()?
            }
        };
        Ok(services.remove(name).map(|description| Offer { host, from, description }))
    }

    fn discover(&self, host: &str, well_known: Url) -> Result<Discovery, Diagnostic> {
        let found = self.json(&Service { host: host.to_owned(), base: well_known.clone() }, &[])?;
        Ok(found.unwrap_or((well_known, BTreeMap::new())))
    }

    /// Asks a service, with its host's token. `None` stands for 404.
    pub fn ask(&self, service: &Service, path: &[&str]) -> Result<Option<Response>, Diagnostic> {
        let request = self.with_login_of(&service.host, Request::get(service.url(path)))?;
        let response = self.send(&request.header("X-Terraform-Version", TERRAFORM_VERSION))?;
        match response.status() {
            StatusCode::NOT_FOUND => Ok(None),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                Err(refused(&response).hint(how_to_log_in(&service.host)))
            }
            _ => succeeded(response).map(Some),
        }
    }

    /// A service's document, and the address that its relative links start from.
    pub fn json<T: DeserializeOwned>(&self, service: &Service, path: &[&str]) -> Result<Option<(Url, T)>, Diagnostic> {
        let Some(response) = self.ask(service, path)? else { return Ok(None) };
        Ok(Some((response.url().clone(), read_json(response)?)))
    }

    /// Adds no login. The answer comes back whatever its status.
    pub fn send(&self, request: &Request) -> Result<Response, Diagnostic> {
        self.client.send(request).map_err(|error| unanswered(error, self.when_offline))
    }
}
