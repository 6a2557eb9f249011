//! Who the backend is to the cluster: its arguments, laid over the chosen user of a kubeconfig.

use std::collections::HashMap;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};
use kube::config::{AuthInfo, ExecAuthCluster, ExecConfig};
use secrecy::{ExposeSecret, SecretString};
use terrane_diagnostic::Diagnostic;
use terrane_net::cloud::{Issued, LoginError, Renewing};
use terrane_net::{Client, Proxies, Request, Settings, Trust};

use super::kubeconfig::Profile;
use super::settings::Exec;
use super::{KubernetesSettings, exec};
use crate::backend::BackendError;
use crate::backend::service::{Answer, HttpService};
use crate::backend::settings::{BackendContext, Text};

/// A pod's token is replaced in its file while the pod runs. It is read again after half of this.
const TOKEN_FILE_LIFETIME: SignedDuration = SignedDuration::from_mins(2);

/// A client, which may have a certificate, and what each of its requests shows.
#[derive(Clone)]
pub struct Caller {
    client: Client,
    proof: Proof,
}

#[derive(Clone)]
enum Proof {
    Nothing,
    Token(String),
    Password { user: String, password: String },
}

/// Where a proof comes from.
enum Source {
    Fixed(Proof),
    TokenFile(String),
    Plugin(Box<ExecConfig>),
}

impl Caller {
    pub fn send(&self, request: Request) -> Result<Answer, BackendError> {
        let request = match &self.proof {
            Proof::Nothing => request,
            Proof::Token(token) => request.bearer(token),
            Proof::Password { user, password } => request.basic(user, password),
        };
        HttpService { client: self.client.clone(), signer: None }.send(request)
    }
}

impl Source {
    /// `client` was made from `settings`.
    fn issue(&self, client: &Client, settings: &Settings) -> Result<Issued<Caller>, LoginError> {
        let mut client = client.clone();
        let (proof, expiry) = match self {
            Source::Fixed(proof) => (proof.clone(), None),
            Source::TokenFile(path) => {
                let token = std::fs::read_to_string(path)
                    .map_err(|error| LoginError::new(format!("cannot read the token in {path}: {error}")))?;
                (Proof::Token(token.trim().to_owned()), Some(Timestamp::now() + TOKEN_FILE_LIFETIME))
            }
            Source::Plugin(plugin) => {
                let credentials = exec::run(plugin, client.environment())?;
                if let Some(identity) = credentials.identity() {
                    client =
                        Client::new(client.environment(), Settings { identity: Some(identity), ..settings.clone() });
                }
                let expiry = credentials.expiry();
                (credentials.token.map_or(Proof::Nothing, Proof::Token), Some(expiry))
            }
        };
        Ok(Issued { value: Caller { client, proof }, expiry })
    }
}

impl KubernetesSettings {
    /// A plugin runs only at the first request.
    pub(super) fn login(&self, context: &BackendContext, profile: &Profile) -> Result<Renewing<Caller>, Diagnostic> {
        let settings = Settings {
            trust: self.trust(profile)?,
            identity: self.identity(&profile.user)?,
            server_name: filled(&profile.cluster.tls_server_name),
            proxies: Proxies {
                for_all: self.proxy_url.get().or_else(|| filled(&profile.cluster.proxy_url)),
                ..Proxies::default()
            },
            ..Settings::default()
        };
        let source = match self.own_source()? {
            Some(source) => source,
            None => source_in(profile, self.password.get(), settings.identity.is_some())?,
        };
        let sources = "cluster_ca_certificate, client_certificate and client_key, or those of the kubeconfig";
        let client = context.checked_client(settings.clone(), sources)?;
        Ok(Renewing::new(move || source.issue(&client, &settings)))
    }

    fn trust(&self, profile: &Profile) -> Result<Trust, Diagnostic> {
        let cluster = &profile.cluster;
        let file_is_insecure = cluster.insecure_skip_tls_verify == Some(true) && !self.cluster_ca_certificate.is_set();
        if self.insecure.is_on()? || file_is_insecure {
            return Ok(Trust::Anyone);
        }
        let (data, file) = (filled(&cluster.certificate_authority_data), filled(&cluster.certificate_authority));
        Ok(pem(&self.cluster_ca_certificate, "certificate-authority", data, file)?.map_or(Trust::System, Trust::Only))
    }

    fn identity(&self, user: &AuthInfo) -> Result<Option<Vec<u8>>, Diagnostic> {
        let (data, file) = (filled(&user.client_certificate_data), filled(&user.client_certificate));
        let certificate = pem(&self.client_certificate, "client-certificate", data, file)?;
        let key = pem(&self.client_key, "client-key", exposed(&user.client_key_data), filled(&user.client_key))?;
        match (certificate, key) {
            (Some(certificate), Some(key)) => Ok(Some([certificate, key].join(&b'\n'))),
            (None, None) => Ok(None),
            _ => Err(self.client_certificate.invalid("be set together with client_key, here or in the kubeconfig")),
        }
    }

    /// One that the arguments name replaces the kubeconfig's.
    fn own_source(&self) -> Result<Option<Source>, Diagnostic> {
        let plugin = self.exec.0.plugin()?;
        Ok(match (self.token.get(), self.username.get()) {
            (Some(_), Some(_)) => return Err(self.token.invalid("not be set together with username")),
            (Some(token), None) => Some(Source::Fixed(Proof::Token(token))),
            (None, Some(user)) => Some(Source::Fixed(Proof::Password { user, password: self.password.get_or("") })),
            (None, None) => plugin.map(|plugin| Source::Plugin(Box::new(plugin))),
        })
    }
}

impl Exec {
    /// `None` if the block is left out.
    fn plugin(&self) -> Result<Option<ExecConfig>, Diagnostic> {
        if !self.api_version.is_set() && !self.command.is_set() && self.args.0.is_empty() && self.env.0.is_empty() {
            return Ok(None);
        }
        let api_version = self.api_version.get().filter(|version| exec::API_VERSIONS.contains(&version.as_str()));
        if api_version.is_none() {
            return Err(self.api_version.invalid(&format!("be {}", exec::API_VERSIONS.join(" or "))));
        }
        let command = self.command.get().ok_or_else(|| self.command.invalid("name the program that exec runs"))?;
        let as_entry = |(name, value): &(String, String)| {
            HashMap::from([("name".to_owned(), name.clone()), ("value".to_owned(), value.clone())])
        };
        Ok(Some(ExecConfig {
            api_version,
            command: Some(command),
            args: Some(self.args.0.clone()),
            env: Some(self.env.0.iter().map(as_entry).collect()),
            ..ExecConfig::default()
        }))
    }
}

/// In the order of Kubernetes's own clients, which run no plugin for a user who has any other proof.
fn source_in(profile: &Profile, password: Option<String>, has_certificate: bool) -> Result<Source, Diagnostic> {
    let user = &profile.user;
    if let Some(path) = filled(&user.token_file) {
        return Ok(Source::TokenFile(path));
    }
    if let Some(token) = exposed(&user.token) {
        return Ok(Source::Fixed(Proof::Token(token)));
    }
    if let Some(name) = filled(&user.username) {
        let password = password.or_else(|| exposed(&user.password)).unwrap_or_default();
        return Ok(Source::Fixed(Proof::Password { user: name, password }));
    }
    if let Some(provider) = &user.auth_provider {
        // kubectl renews this token in the file.
        if provider.name == "oidc"
            && let Some(token) = provider.config.get("id-token")
        {
            return Ok(Source::Fixed(Proof::Token(token.clone())));
        }
        return Err(Diagnostic::error(format!(
            "Terrane cannot get a token from the auth-provider {:?}",
            provider.name
        ))
        .hint("Give the kubeconfig's user an exec plugin, such as kubelogin, in its place."));
    }
    let Some(mut plugin) = user.exec.clone().filter(|_| !has_certificate) else {
        return Ok(Source::Fixed(Proof::Nothing));
    };
    if plugin.provide_cluster_info {
        let cluster = ExecAuthCluster::try_from(&profile.cluster);
        plugin.cluster = Some(cluster.map_err(|_| unusable_entry("certificate-authority", "It cannot be read."))?);
    }
    Ok(Source::Plugin(Box::new(plugin)))
}

/// From the argument, or else from the kubeconfig's `entry`, which is either `data` in base64 or a `file`.
fn pem(
    argument: &Text,
    entry: &str,
    data: Option<String>,
    file: Option<String>,
) -> Result<Option<Vec<u8>>, Diagnostic> {
    if let Some(text) = argument.get() {
        return Ok(Some(text.into_bytes()));
    }
    if let Some(data) = data {
        let decoded = BASE64_STANDARD.decode(data.split_whitespace().collect::<String>());
        return decoded.map(Some).map_err(|_| unusable_entry(&format!("{entry}-data"), "It is not base64."));
    }
    file.map(|path| terrane_diagnostic::read_file(Path::new(&path))).transpose()
}

fn unusable_entry(entry: &str, cause: &str) -> Diagnostic {
    Diagnostic::error(format!("Invalid {entry} in the kubeconfig")).detail(cause).hint("Correct it, or make it anew.")
}

/// An empty entry counts as unset.
fn filled(entry: &Option<String>) -> Option<String> {
    entry.clone().filter(|text| !text.is_empty())
}

fn exposed(entry: &Option<SecretString>) -> Option<String> {
    filled(&entry.as_ref().map(|secret| secret.expose_secret().to_owned()))
}
