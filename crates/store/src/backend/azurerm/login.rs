//! The login to Microsoft Entra ID that the settings of the azurerm backend describe.

use terrane_diagnostic::Diagnostic;
use terrane_net::cloud::{AzureCloud, AzureIdentity, AzureProof};

use super::settings::AzureSettings;
use crate::backend::settings::{BackendContext, Text, first_variable};

impl AzureSettings {
    pub(super) fn identity(&self, cloud: &AzureCloud, context: &BackendContext) -> Result<AzureIdentity, Diagnostic> {
        let is_in_pod = self.use_aks_workload_identity.is_on()?;
        let from_pod = |name| if is_in_pod { first_variable(&context.environment, &[name]) } else { None };
        let identity = AzureIdentity {
            cloud: cloud.clone(),
            tenant_id: self.tenant_id.get().or_else(|| from_pod("AZURE_TENANT_ID")),
            client_id: text_or_file(&self.client_id, &self.client_id_file_path)?
                .or_else(|| from_pod("AZURE_CLIENT_ID")),
            proof: match from_pod("AZURE_FEDERATED_TOKEN_FILE") {
                Some(file) => AzureProof::OidcTokenFile(file.into()),
                None => self.proof(context)?,
            },
        };
        let is_application = !matches!(identity.proof, AzureProof::Cli | AzureProof::ManagedIdentity { .. });
        if is_application && (identity.tenant_id.is_none() || identity.client_id.is_none()) {
            return Err(self.client_id.invalid("be set, with tenant_id, for a client secret or OIDC"));
        }
        Ok(identity)
    }

    /// Tries the ways to log in, in Terraform's order.
    fn proof(&self, context: &BackendContext) -> Result<AzureProof, Diagnostic> {
        if self.client_certificate.is_set() || self.client_certificate_path.is_set() {
            let hint = "Log in with `az login --service-principal --certificate`, or use OIDC.";
            return Err(context.unsupported("client certificates", hint));
        }
        if let Some(secret) = text_or_file(&self.client_secret, &self.client_secret_file_path)? {
            return Ok(AzureProof::ClientSecret(secret));
        }
        if self.use_oidc.is_on()?
            && let Some(proof) = self.oidc_proof()?
        {
            return Ok(proof);
        }
        if self.use_msi.is_on()? {
            return Ok(AzureProof::ManagedIdentity { endpoint: self.msi_endpoint.get() });
        }
        if self.use_cli.get()? == Some(false) {
            return Err(self.use_cli.invalid("be true, unless there is another way to log in"));
        }
        Ok(AzureProof::Cli)
    }

    /// `None` if nothing says where a token is.
    fn oidc_proof(&self) -> Result<Option<AzureProof>, Diagnostic> {
        if let Some(token) = self.oidc_token.get() {
            return Ok(Some(AzureProof::OidcToken(token)));
        }
        if let Some(file) = self.oidc_token_file_path.get() {
            return Ok(Some(AzureProof::OidcTokenFile(file.into())));
        }
        let Some(url) = self.oidc_request_url.get() else { return Ok(None) };
        let Some(bearer) = self.oidc_request_token.get() else { return Ok(None) };
        Ok(Some(match self.ado_pipeline_service_connection_id.get() {
            Some(service_connection) => AzureProof::AzurePipelines { url, bearer, service_connection },
            None => AzureProof::OidcRequest { url: self.oidc_request_url.parse_url(&url)?, bearer },
        }))
    }
}

fn text_or_file(text: &Text, file: &Text) -> Result<Option<String>, Diagnostic> {
    match (text.get(), file.get()) {
        (None, Some(path)) => Ok(Some(file.read_file(&path)?.trim().to_owned())),
        (given, _) => Ok(given),
    }
}
