//! From the settings of the azurerm backend to a container that is ready for use.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value as Json;
use sha2::{Digest, Sha256};
use terrane_diagnostic::Diagnostic;
use terrane_net::cloud::{AzureCloud, AzureIdentity, AzureSecret, AzureService, Signer, subscription_of_azure_cli};
use terrane_net::{Client, Method, Request, Settings, Url};

use super::settings::AzureSettings;
use super::{Container, ServerSideEncryption};
use crate::backend::error::cannot_log_in;
use crate::backend::service::{Headers, HttpService, below, decode_aes_256_key, has_dot_step, with_query};
use crate::backend::settings::{BackendContext, first_variable};
use crate::backend::{BackendError, BackendStorage, Connect, StatePlace};

const EMULATOR_VARIABLE: &str = "TERRANE_AZURE_BLOB_ENDPOINT";

impl Connect for AzureSettings {
    const NAME: &'static str = "azurerm";
    const PLACING: &'static [&'static str] = &["storage_account_name", "container_name", "key"];

    fn place(&self, _context: &BackendContext, workspace: &str) -> Result<StatePlace, Diagnostic> {
        let (account, container) = (self.storage_account_name.required()?, self.container_name.required()?);
        let blob = super::blob_name(&self.key.required()?, workspace);
        Ok(StatePlace::new(format!("azurerm://{account}/{container}/{blob}")))
    }

    fn connect(&self, context: &BackendContext) -> Result<Box<dyn BackendStorage>, Diagnostic> {
        let name = self.storage_account_name.required()?;
        let container = self.container_name.required()?;
        let key = self.key.required()?;
        if !name.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(self.storage_account_name.invalid("hold only letters and digits"));
        }
        if has_dot_step(&key) {
            return Err(self.key.invalid("hold neither \"./\" nor \"../\""));
        }
        let encryption = self.server_side_encryption()?;
        let client = Client::new(&context.environment, Settings::default());
        let account = StorageAccount { settings: self, context, client: &client, cloud: self.cloud(&client)?, name };
        Ok(Box::new(Container {
            url: below(&account.blob_endpoint()?, &container),
            service: HttpService { signer: Some(account.signer()?), client },
            key,
            encryption,
            keeps_snapshots: self.snapshot.is_on()?,
        }))
    }
}

impl AzureSettings {
    /// A client for the vaults below `domain`, for settings that hold only a login.
    pub fn key_service(&self, context: &BackendContext, domain: &str) -> Result<HttpService, Diagnostic> {
        let client = Client::new(&context.environment, Settings::default());
        let identity = self.identity(&context.environment)?;
        let signer = identity.signer(&client, &self.cloud(&client)?, AzureService::KeyVault { domain });
        Ok(HttpService { client, signer: Some(signer) })
    }

    fn server_side_encryption(&self) -> Result<ServerSideEncryption, Diagnostic> {
        let scope = self.encryption_scope.get();
        let Some(text) = self.customer_provided_key.get() else {
            let writing = Vec::from_iter(scope.map(|scope| ("x-ms-encryption-scope", scope)));
            return Ok(ServerSideEncryption { reading: Headers::new(), writing });
        };
        if scope.is_some() {
            return Err(self.customer_provided_key.invalid("not be set together with encryption_scope"));
        }
        let key =
            decode_aes_256_key(&text).ok_or_else(|| self.customer_provided_key.invalid("be 32 bytes in base64"))?;
        let headers = vec![
            ("x-ms-encryption-algorithm", "AES256".to_owned()),
            ("x-ms-encryption-key", text),
            ("x-ms-encryption-key-sha256", BASE64_STANDARD.encode(Sha256::digest(key))),
        ];
        Ok(ServerSideEncryption { reading: headers.clone(), writing: headers })
    }

    fn cloud(&self, client: &Client) -> Result<AzureCloud, Diagnostic> {
        let Some(host) = self.metadata_host.get() else {
            let cloud = AzureCloud::named(&self.environment.get_or("public"));
            return cloud.ok_or_else(|| self.environment.invalid("be public, usgovernment or china"));
        };
        let url = self.metadata_host.parse_url(&format!("https://{host}/metadata/endpoints?api-version=2022-09-01"))?;
        let service = HttpService { client: client.clone(), signer: None };
        let answer =
            service.succeed(Request::get(url)).map_err(|error| failure("read the cloud's addresses", &error))?;
        described_cloud(&answer.json())
            .ok_or_else(|| self.metadata_host.invalid("name a server that describes an Azure cloud"))
    }
}

fn described_cloud(description: &Json) -> Option<AzureCloud> {
    let text_at = |pointer: &str| Some(description.pointer(pointer)?.as_str()?.trim_end_matches('/'));
    Some(AzureCloud {
        login: text_at("/authentication/loginEndpoint")?.to_owned(),
        management: text_at("/resourceManager")?.trim_start_matches("https://").to_owned(),
        storage: text_at("/suffixes/storage")?.to_owned(),
    })
}

/// Finds the address of a storage account, and what opens it.
struct StorageAccount<'a> {
    settings: &'a AzureSettings,
    context: &'a BackendContext,
    client: &'a Client,
    cloud: AzureCloud,
    name: String,
}

impl StorageAccount<'_> {
    fn blob_endpoint(&self) -> Result<Url, Diagnostic> {
        if let Some(emulator) = first_variable(&self.context.environment, &[EMULATOR_VARIABLE]) {
            return self.context.url(EMULATOR_VARIABLE, &emulator);
        }
        let text = if self.settings.lookup_blob_endpoint.is_on()? {
            self.ask_resource_manager(Method::GET, "", "/properties/primaryEndpoints/blob")?
        } else {
            format!("https://{}.blob.{}", self.name, self.cloud.storage)
        };
        self.settings.storage_account_name.parse_url(&text)
    }

    fn signer(&self) -> Result<Signer, Diagnostic> {
        let with_key = |key| AzureSecret::AccessKey { account: self.name.clone(), key }.signer();
        if let Some(key) = self.settings.access_key.get() {
            return Ok(with_key(key));
        }
        if let Some(token) = self.settings.sas_token.get() {
            return Ok(AzureSecret::Sas(token).signer());
        }
        if self.settings.use_azuread_auth.is_on()? {
            return Ok(self.identity()?.signer(self.client, &self.cloud, AzureService::Storage));
        }
        Ok(with_key(self.ask_resource_manager(Method::POST, "/listKeys", "/keys/0/value")?))
    }

    fn identity(&self) -> Result<AzureIdentity, Diagnostic> {
        self.settings.identity(&self.context.environment)
    }

    /// Makes a call on the storage account, and gives the text at `pointer` in the answer.
    fn ask_resource_manager(&self, method: Method, call: &str, pointer: &str) -> Result<String, Diagnostic> {
        let Some(group) = self.settings.resource_group_name.get() else {
            let rule = "be set, unless access_key, sas_token or use_azuread_auth is";
            return Err(self.settings.resource_group_name.invalid(rule));
        };
        let identity = self.identity()?;
        let subscription = self.subscription(&identity)?;
        let path = format!(
            "subscriptions/{subscription}/resourceGroups/{group}/providers/Microsoft.Storage/storageAccounts/{}{call}",
            self.name
        );
        let base = self.settings.environment.parse_url(&format!("https://{}", self.cloud.management))?;
        let request = Request::new(method, with_query(below(&base, &path), [("api-version", "2023-01-01")]));
        let signer = identity.signer(self.client, &self.cloud, AzureService::ResourceManager);
        let service = HttpService { client: self.client.clone(), signer: Some(signer) };
        let failed = |error: BackendError| failure("look up the storage account", &error);
        match service.succeed(request).map_err(failed)?.json().pointer(pointer) {
            Some(Json::String(text)) => Ok(text.clone()),
            _ => Err(failed(format!("the answer lacks {pointer}").into())),
        }
    }

    fn subscription(&self, identity: &AzureIdentity) -> Result<String, Diagnostic> {
        if !self.settings.subscription_id.is_set() && matches!(identity, AzureIdentity::Cli { .. }) {
            return subscription_of_azure_cli(&self.context.environment).map_err(cannot_log_in);
        }
        self.settings.subscription_id.required()
    }
}

fn failure(task: &str, error: &BackendError) -> Diagnostic {
    let usual = Diagnostic::error(format!("The azurerm backend cannot {task}"))
        .detail(format!("The cause: {error}."))
        .hint("Check the backend's arguments, your login and its roles.");
    error.titled(usual)
}
