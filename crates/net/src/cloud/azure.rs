//! Logins to Azure: the secrets of a storage account, and identities in Microsoft Entra ID.

use std::fmt;
use std::path::PathBuf;

use http::header;
use reqsign::azure::{
    AzureCliCredentialProvider, AzurePipelinesCredentialProvider, ClientSecretCredentialProvider, Credential,
    ImdsCredentialProvider, RequestSigner, StaticCredentialProvider, WorkloadIdentityCredentialProvider,
};
use reqsign::{Context, ProvideCredential};
use url::Url;

use super::surroundings::Surroundings;
use super::{Signer, failure};
use crate::{Client, Request};

const ADVICE: &str = "Azure takes an access key, a SAS token, a client secret, OIDC, a managed identity, or the \
                      login of the Azure CLI";

/// The addresses of one of Azure's clouds.
#[derive(Clone)]
pub struct AzureCloud {
    /// With its scheme, and no slash at the end.
    pub login: String,
    /// The resource manager's host.
    pub management: String,
    /// What follows `ACCOUNT.blob.`.
    pub storage: String,
}

impl AzureCloud {
    pub fn named(environment: &str) -> Option<AzureCloud> {
        let (login, management, storage) = match environment.to_lowercase().as_str() {
            "public" | "global" => ("login.microsoftonline.com", "management.azure.com", "core.windows.net"),
            "usgovernment" | "usgovernmentl4" | "usgovernmentl5" => {
                ("login.microsoftonline.us", "management.usgovcloudapi.net", "core.usgovcloudapi.net")
            }
            "china" => ("login.chinacloudapi.cn", "management.chinacloudapi.cn", "core.chinacloudapi.cn"),
            _ => return None,
        };
        Some(AzureCloud { login: format!("https://{login}"), management: management.into(), storage: storage.into() })
    }
}

/// What opens a storage account without any login.
pub enum AzureSecret {
    AccessKey { account: String, key: String },
    Sas(String),
}

impl AzureSecret {
    pub fn signer(&self) -> Signer {
        let source = match self {
            AzureSecret::AccessKey { account, key } => StaticCredentialProvider::new_shared_key(account, key),
            AzureSecret::Sas(token) => StaticCredentialProvider::new_sas_token(token.trim_start_matches('?')),
        };
        Signer::new(reqsign::Signer::new(Context::new(), source, RequestSigner::new()), with_length, ADVICE)
    }
}

/// A login to Microsoft Entra ID.
#[derive(Clone)]
pub struct AzureIdentity {
    pub cloud: AzureCloud,
    pub tenant_id: Option<String>,
    pub client_id: Option<String>,
    pub proof: AzureProof,
}

#[derive(Clone)]
pub enum AzureProof {
    ClientSecret(String),
    OidcToken(String),
    OidcTokenFile(PathBuf),
    /// An address that hands out OIDC tokens, as GitHub Actions has.
    OidcRequest {
        url: Url,
        bearer: String,
    },
    AzurePipelines {
        url: String,
        bearer: String,
        service_connection: String,
    },
    ManagedIdentity {
        endpoint: Option<String>,
    },
    Cli,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AzureService {
    Storage,
    ResourceManager,
}

impl AzureIdentity {
    pub fn signer(&self, client: &Client, service: AzureService) -> Signer {
        let mut surroundings = Surroundings::new(client);
        surroundings.renamed.push(("https://login.microsoftonline.com", self.cloud.login.clone()));
        if service == AzureService::ResourceManager {
            surroundings.renamed.push(("storage.azure.com", self.cloud.management.clone()));
        }
        surroundings.set("AZURE_TENANT_ID", self.tenant_id.as_ref());
        surroundings.set("AZURE_CLIENT_ID", self.client_id.as_ref());
        if let AzureProof::AzurePipelines { url, bearer, .. } = &self.proof {
            surroundings.set("SYSTEM_OIDCREQUESTURI", Some(url));
            surroundings.set("SYSTEM_ACCESSTOKEN", Some(bearer));
        }
        let source = TokenSource { client: client.clone(), proof: self.proof.clone() };
        Signer::new(
            reqsign::Signer::new(surroundings.into_context(), source, RequestSigner::new()),
            with_length,
            ADVICE,
        )
    }
}

/// A shared key's signature covers the length.
fn with_length(request: Request) -> Request {
    match request.body.len() {
        0 => request,
        length => request.header(header::CONTENT_LENGTH, length.to_string()),
    }
}

struct TokenSource {
    client: Client,
    proof: AzureProof,
}

impl TokenSource {
    fn request_oidc_token(&self, url: &Url, bearer: &str) -> reqsign::Result<String> {
        #[derive(serde::Deserialize)]
        struct Answer {
            value: String,
        }
        let mut url = url.clone();
        if !url.query_pairs().any(|(name, _)| name == "audience") {
            url.query_pairs_mut().append_pair("audience", "api://AzureADTokenExchange");
        }
        let response = self.client.send(&Request::get(url).bearer(bearer)).map_err(failure)?;
        let status = response.status();
        match response.json::<Answer>() {
            Ok(answer) if status.is_success() => Ok(answer.value),
            _ => Err(failure(format!("the request for an OIDC token got {status} and no token"))),
        }
    }
}

impl ProvideCredential for TokenSource {
    type Credential = Credential;

    async fn provide_credential(&self, context: &Context) -> reqsign::Result<Option<Credential>> {
        let federated = WorkloadIdentityCredentialProvider::new();
        match &self.proof {
            AzureProof::ClientSecret(secret) => {
                ClientSecretCredentialProvider::new().with_client_secret(secret).provide_credential(context).await
            }
            AzureProof::OidcToken(token) => federated.with_subject_token(token).provide_credential(context).await,
            AzureProof::OidcTokenFile(file) => {
                federated.with_federated_token_file(file.to_string_lossy()).provide_credential(context).await
            }
            AzureProof::OidcRequest { url, bearer } => {
                federated.with_subject_token(self.request_oidc_token(url, bearer)?).provide_credential(context).await
            }
            AzureProof::AzurePipelines { service_connection, .. } => {
                let source = AzurePipelinesCredentialProvider::new().with_service_connection_id(service_connection);
                source.provide_credential(context).await
            }
            AzureProof::ManagedIdentity { endpoint } => {
                let mut source = ImdsCredentialProvider::new();
                if let Some(endpoint) = endpoint {
                    source = source.with_endpoint(endpoint);
                }
                source.provide_credential(context).await
            }
            AzureProof::Cli => AzureCliCredentialProvider::new().provide_credential(context).await,
        }
    }
}

impl fmt::Debug for TokenSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TokenSource").finish_non_exhaustive()
    }
}
