//! The login to Microsoft Entra ID that the settings of the azurerm backend describe.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_net::cloud::{AzureCertificate, AzureIdentity, AzureProof, LoginError, OidcSource};

use super::settings::AzureSettings;
use crate::backend::error::cannot_log_in;
use crate::backend::settings::{Text, home_expanded};

impl AzureSettings {
    /// The first way to log in that is set up, in Terraform's order.
    pub(super) fn identity(&self, environment: &Environment) -> Result<AzureIdentity, Diagnostic> {
        let is_in_pod = self.use_aks_workload_identity.is_on()?;
        let of_pod = |name| if is_in_pod { environment.setting(name) } else { None };
        let tenant_id = agreed(&self.tenant_id, self.tenant_id.get(), of_pod("AZURE_TENANT_ID"), "AZURE_TENANT_ID")?;
        let client_id = text_or_file(&self.client_id, &self.client_id_file_path)?;
        let client_id = agreed(&self.client_id, client_id, of_pod("AZURE_CLIENT_ID"), "AZURE_CLIENT_ID")?;

        if let Some(proof) = self.proof(environment, of_pod("AZURE_FEDERATED_TOKEN_FILE"))? {
            let Some((tenant_id, client_id)) = tenant_id.zip(client_id) else {
                return Err(self
                    .client_id
                    .invalid("be set, with tenant_id, for a certificate, a client secret or OIDC"));
            };
            return Ok(AzureIdentity::Application { tenant_id, client_id, proof });
        }
        if self.use_msi.is_on()? {
            let endpoint = self.msi_endpoint.get().map(|text| self.msi_endpoint.parse_url(&text)).transpose()?;
            return Ok(AzureIdentity::Managed { client_id, endpoint });
        }
        if self.use_cli.get()? == Some(false) {
            return Err(self.use_cli.invalid("be true, unless there is another way to log in"));
        }
        Ok(AzureIdentity::Cli { tenant_id })
    }

    fn proof(&self, environment: &Environment, token_of_pod: Option<String>) -> Result<Option<AzureProof>, Diagnostic> {
        if let Some(archive) = self.certificate_archive(environment)? {
            let password = self.client_certificate_password.get_or("");
            let certificate = AzureCertificate::open(&archive, &password).map_err(cannot_log_in)?;
            return Ok(Some(AzureProof::Certificate(Arc::new(certificate))));
        }
        if let Some(secret) = text_or_file(&self.client_secret, &self.client_secret_file_path)? {
            return Ok(Some(AzureProof::Secret(secret)));
        }
        let source = match token_of_pod {
            Some(file) => Some(OidcSource::File(file.into())),
            None if self.use_oidc.is_on()? || self.use_aks_workload_identity.is_on()? => self.oidc_source()?,
            None => None,
        };
        Ok(source.map(AzureProof::Oidc))
    }

    fn certificate_archive(&self, environment: &Environment) -> Result<Option<Vec<u8>>, Diagnostic> {
        if let Some(text) = self.client_certificate.get() {
            // `base64` breaks its output into lines.
            let archive = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>());
            return archive.map(Some).map_err(|_| self.client_certificate.invalid("be a .pfx file in base64"));
        }
        let Some(path) = self.client_certificate_path.get() else { return Ok(None) };
        match std::fs::read(environment.locate(home_expanded(environment, &path))) {
            Ok(archive) => Ok(Some(archive)),
            Err(error) => Err(cannot_log_in(LoginError::new(format!("cannot read client_certificate_path: {error}")))),
        }
    }

    /// `None` if nothing says where a token is, as when a block that was written for CI is used at a desk.
    fn oidc_source(&self) -> Result<Option<OidcSource>, Diagnostic> {
        if self.oidc_token.is_set() {
            return Ok(text_or_file(&self.oidc_token, &self.oidc_token_file_path)?.map(OidcSource::Text));
        }
        if let Some(file) = self.oidc_token_file_path.get() {
            return Ok(Some(OidcSource::File(file.into())));
        }
        let Some((url, bearer)) = self.oidc_request_url.get().zip(self.oidc_request_token.get()) else {
            return Ok(None);
        };
        let url = self.oidc_request_url.parse_url(&url)?;
        let connection = self.ado_service_connection_id.get().or_else(|| self.ado_pipeline_service_connection_id.get());
        Ok(Some(match connection {
            Some(service_connection) => OidcSource::AzurePipelines { url, bearer, service_connection },
            None => OidcSource::GitHubActions { url, bearer },
        }))
    }
}

fn text_or_file(text: &Text, file: &Text) -> Result<Option<String>, Diagnostic> {
    let in_file = match file.get() {
        Some(path) => Some(file.read_file(&path)?.trim().to_owned()),
        None => None,
    };
    agreed(text, text.get(), in_file, "the file that is named for it")
}

/// The value of a setting that two places may give. They must not name two identities.
fn agreed(
    setting: &Text,
    own: Option<String>,
    other: Option<String>,
    other_place: &str,
) -> Result<Option<String>, Diagnostic> {
    match (own, other) {
        (Some(own), Some(other)) if own.trim() != other => {
            Err(setting.invalid(&format!("be left out, or agree with {other_place}")))
        }
        (own, other) => Ok(other.or(own)),
    }
}
