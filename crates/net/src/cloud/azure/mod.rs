//! Logins to Azure: the secrets of a storage account, and identities in Microsoft Entra ID.

mod certificate;
mod cli;
mod tokens;

use std::path::PathBuf;
use std::sync::Arc;

pub use certificate::AzureCertificate;
pub use cli::subscription_of_azure_cli;
use reqsign::azure::Credential;
use url::Url;

use super::Signer;
use super::renewal::{Issued, Renewing};
use super::signer::Scheme;
use crate::Client;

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
        let credential = match self {
            AzureSecret::AccessKey { account, key } => Credential::with_shared_key(account, key),
            AzureSecret::Sas(token) => Credential::with_sas_token(token.trim_start_matches('?')),
        };
        Signer(Scheme::Azure(Arc::new(Renewing::new(move || Ok(Issued { value: credential.clone(), expiry: None })))))
    }
}

/// A login to Microsoft Entra ID. No variable has a say in it.
#[derive(Clone)]
pub enum AzureIdentity {
    Application { tenant_id: String, client_id: String, proof: AzureProof },
    Managed { client_id: Option<String>, endpoint: Option<Url> },
    Cli { tenant_id: Option<String> },
}

/// What shows Entra that we are an application.
#[derive(Clone)]
pub enum AzureProof {
    Secret(String),
    Certificate(Arc<AzureCertificate>),
    Oidc(OidcSource),
}

/// Where the token of another issuer comes from, at each renewal.
#[derive(Clone)]
pub enum OidcSource {
    Text(String),
    File(PathBuf),
    GitHubActions { url: Url, bearer: String },
    AzurePipelines { url: Url, bearer: String, service_connection: String },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AzureService<'a> {
    Storage,
    ResourceManager,
    /// `domain` is what follows a vault's name, such as `vault.azure.net` or `managedhsm.azure.net`.
    KeyVault {
        domain: &'a str,
    },
}

impl AzureIdentity {
    pub fn signer(&self, client: &Client, cloud: &AzureCloud, service: AzureService) -> Signer {
        let resource = match service {
            AzureService::Storage => "https://storage.azure.com".to_owned(),
            AzureService::ResourceManager => format!("https://{}", cloud.management),
            AzureService::KeyVault { domain } => format!("https://{domain}"),
        };
        let wanted = tokens::TokenRequest { client: client.clone(), login: cloud.login.clone(), resource };
        let identity = self.clone();
        Signer(Scheme::Azure(Arc::new(Renewing::new(move || {
            let token = wanted.send_as(&identity)?;
            Ok(Issued { value: Credential::with_bearer_token(&token.value, None), expiry: token.expiry })
        }))))
    }
}
