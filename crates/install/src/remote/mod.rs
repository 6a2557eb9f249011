//! Talks to registries, mirrors and download servers.
//!
//! Invariant: a host's token goes only with requests to that host's services, and with the download of a module
//! for which its registry asks for that.

mod download;

use std::collections::BTreeMap;

use parking_lot::Mutex;
use terrane_config::Version;
use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_hosts::{Hosts, succeeded};
pub(crate) use terrane_hosts::{Service, failure, read_bytes, read_json, resolve, titled};
use terrane_model::ProviderSource;
use terrane_net::{Client, Request, Response};
use url::Url;

use crate::oci::OciSessions;
use crate::{CliConfig, Reporter};

const WHEN_OFFLINE: &str = "Check the network and HTTPS_PROXY. To work offline, make a mirror elsewhere with `terrane \
                            providers mirror` and give it to `init -plugin-dir`, or name it in a filesystem_mirror \
                            block. Modules work offline from local paths, or from a copied .terraform/modules.";

pub(crate) struct RemoteHosts<'a> {
    pub cli: &'a CliConfig,
    pub report: Reporter<'a>,
    pub client: Client,
    pub hosts: Hosts<'a>,
    /// What registries have listed so far.
    pub provider_versions: Mutex<BTreeMap<ProviderSource, Vec<Version>>>,
    pub oci_sessions: OciSessions,
    /// By summary, so that each is shown once, and in an order that threads have no say in.
    warnings: Mutex<BTreeMap<String, Option<Diagnostic>>>,
}

impl<'a> RemoteHosts<'a> {
    pub fn new(environment: &Environment, cli: &'a CliConfig, report: Reporter<'a>) -> RemoteHosts<'a> {
        let client = Client::new(environment, terrane_net::Settings::default());
        let mut hosts = Hosts::new(&cli.hosts, &client);
        hosts.when_offline = WHEN_OFFLINE;
        RemoteHosts {
            cli,
            report,
            client,
            hosts,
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
        if let Some(warning) = self.hosts.missing_helper.get() {
            self.warn(warning.clone());
        }
        self.warnings.lock().values_mut().filter_map(Option::take).collect()
    }

    /// HashiCorp's terms reserve its registry for its own product, so OpenTofu's stands in for it, unless the user
    /// has said where that host's services are.
    pub fn registry_for<'h>(&self, host: &'h str) -> &'h str {
        let stand_in = host == ProviderSource::TERRAFORM_HOST && !self.cli.hosts.services.contains_key(host);
        if stand_in { ProviderSource::OPENTOFU_HOST } else { host }
    }

    /// `name` is `providers.v1` or `modules.v1`.
    pub fn service(&self, host: &str, name: &str) -> Result<Service, Diagnostic> {
        self.hosts.service(host, name)?.ok_or_else(|| {
            failure(format!("{host} does not offer the {name} service."))
                .hint("Check the host in the source address, and any host block for it in the CLI configuration.")
        })
    }

    /// Fetches from a server that is no host's service.
    pub fn get(&self, url: &Url) -> Result<Response, Diagnostic> {
        self.send(&self.hosts.with_netrc(Request::get(url.clone())))
    }

    fn send(&self, request: &Request) -> Result<Response, Diagnostic> {
        succeeded(self.hosts.send(request)?)
    }
}
