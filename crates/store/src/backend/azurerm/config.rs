use terrane_diagnostic::Diagnostic;
use terrane_net::cloud::{AzureCloud, AzureIdentity, AzureProof, AzureSecret, AzureService, Signer};
use terrane_net::{Client, Method, Request, Url};

use super::Container;
use crate::backend::arguments::{Arguments, Shape, variable};
use crate::backend::service::{Service, below, has_dot_step, with_query};
use crate::backend::{Fault, Kind, Storage};

pub(in crate::backend) const KIND: Kind = Kind {
    name: "azurerm",
    parameters: &[
        (Shape::Text, &["storage_account_name", "container_name", "key", "resource_group_name", "subscription_id"]),
        (Shape::Text, &["environment", "metadata_host", "endpoint", "access_key", "sas_token", "tenant_id"]),
        (Shape::Text, &["client_id", "client_id_file_path", "client_secret", "client_secret_file_path"]),
        (Shape::Text, &["client_certificate", "client_certificate_password", "client_certificate_path"]),
        (Shape::Text, &["oidc_token", "oidc_token_file_path", "oidc_request_url", "oidc_request_token"]),
        (Shape::Text, &["ado_pipeline_service_connection_id", "msi_endpoint"]),
        (Shape::Flag, &["use_azuread_auth", "use_cli", "use_msi", "use_oidc", "use_aks_workload_identity"]),
        (Shape::Flag, &["snapshot", "lookup_blob_endpoint"]),
    ],
    required: &["storage_account_name", "container_name", "key"],
    deprecated: &[("endpoint", "metadata_host")],
    connect,
};

/// Most arguments have an environment variable named after them.
fn text(arguments: &Arguments, name: &str) -> Option<String> {
    arguments.text_or(name, &[&format!("ARM_{}", name.to_uppercase())])
}

fn flag(arguments: &Arguments, name: &str) -> Result<Option<bool>, Diagnostic> {
    arguments.flag_or(name, &[&format!("ARM_{}", name.to_uppercase())])
}

fn text_or_file(arguments: &Arguments, name: &str) -> Result<Option<String>, Diagnostic> {
    let file = format!("{name}_file_path");
    match (text(arguments, name), text(arguments, &file)) {
        (None, Some(path)) => Ok(Some(arguments.file(&file, &path)?.trim().to_owned())),
        (given, _) => Ok(given),
    }
}

fn connect(arguments: &Arguments) -> Result<Box<dyn Storage>, Diagnostic> {
    let name = arguments.required("storage_account_name", &[])?;
    let (container, key) = (arguments.required("container_name", &[])?, arguments.required("key", &[])?);
    if !name.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Err(arguments.invalid("storage_account_name", "hold only letters and digits"));
    }
    if has_dot_step(&key) {
        return Err(arguments.invalid("key", "hold neither \"./\" nor \"../\""));
    }
    let client = Client::new(arguments.environment, terrane_net::Settings::default());
    let account = Account { cloud: cloud(arguments, &client)?, arguments, client: client.clone(), name };
    Ok(Box::new(Container {
        url: below(&account.blob_endpoint()?, &container),
        service: Service { signer: Some(account.signer()?), client },
        key,
        keeps_snapshots: flag(arguments, "snapshot")? == Some(true),
    }))
}

fn cloud(arguments: &Arguments, client: &Client) -> Result<AzureCloud, Diagnostic> {
    let Some(host) = arguments.text_or("metadata_host", &["ARM_METADATA_HOSTNAME", "ARM_METADATA_HOST"]) else {
        let cloud = AzureCloud::named(&text(arguments, "environment").unwrap_or_else(|| "public".to_owned()));
        return cloud.ok_or_else(|| arguments.invalid("environment", "be public, usgovernment or china"));
    };
    let url = arguments.url("metadata_host", &format!("https://{host}/metadata/endpoints?api-version=2022-09-01"))?;
    let answer = Service { client: client.clone(), signer: None }.succeed(Request::get(url));
    let found = answer.map_err(|fault| failure("read the cloud's addresses", &fault))?.json();
    let at = |place: &str| Some(found.pointer(place)?.as_str()?.trim_end_matches('/').to_owned());
    let described = || {
        let management = at("/resourceManager")?.trim_start_matches("https://").to_owned();
        Some(AzureCloud { login: at("/authentication/loginEndpoint")?, management, storage: at("/suffixes/storage")? })
    };
    described().ok_or_else(|| arguments.invalid("metadata_host", "name a server that describes an Azure cloud"))
}

struct Account<'a> {
    arguments: &'a Arguments<'a>,
    client: Client,
    cloud: AzureCloud,
    name: String,
}

impl Account<'_> {
    fn blob_endpoint(&self) -> Result<Url, Diagnostic> {
        if let Some(emulator) = variable(&["TERRANE_AZURE_BLOB_ENDPOINT"]) {
            return self.arguments.url("TERRANE_AZURE_BLOB_ENDPOINT", &emulator);
        }
        let text = if self.arguments.flag_or("lookup_blob_endpoint", &["ARM_USE_DNS_ZONE_ENDPOINT"])? == Some(true) {
            self.ask_resource_manager(Method::GET, "", "/properties/primaryEndpoints/blob")?
        } else {
            format!("https://{}.blob.{}", self.name, self.cloud.storage)
        };
        self.arguments.url("storage_account_name", &text)
    }

    fn signer(&self) -> Result<Signer, Diagnostic> {
        let key = match (text(self.arguments, "access_key"), text(self.arguments, "sas_token")) {
            (Some(key), _) => key,
            (None, Some(token)) => return Ok(AzureSecret::Sas(token).signer()),
            (None, None) if self.arguments.flag_or("use_azuread_auth", &["ARM_USE_AZUREAD"])? == Some(true) => {
                return Ok(self.identity()?.signer(&self.client, AzureService::Storage));
            }
            (None, None) => self.ask_resource_manager(Method::POST, "/listKeys", "/keys/0/value")?,
        };
        Ok(AzureSecret::AccessKey { account: self.name.clone(), key }.signer())
    }

    fn identity(&self) -> Result<AzureIdentity, Diagnostic> {
        let of_pod = flag(self.arguments, "use_aks_workload_identity")? == Some(true);
        let from_pod = |name| variable(&[name]).filter(|_| of_pod);
        let identity = AzureIdentity {
            cloud: self.cloud.clone(),
            tenant_id: text(self.arguments, "tenant_id").or_else(|| from_pod("AZURE_TENANT_ID")),
            client_id: text_or_file(self.arguments, "client_id")?.or_else(|| from_pod("AZURE_CLIENT_ID")),
            proof: match from_pod("AZURE_FEDERATED_TOKEN_FILE") {
                Some(file) => AzureProof::OidcTokenFile(file.into()),
                None => proof(self.arguments)?,
            },
        };
        let is_application = !matches!(identity.proof, AzureProof::Cli | AzureProof::ManagedIdentity { .. });
        if is_application && (identity.tenant_id.is_none() || identity.client_id.is_none()) {
            return Err(self.arguments.invalid("client_id", "be set, with tenant_id, for a client secret or OIDC"));
        }
        Ok(identity)
    }

    /// The text at `place` in the answer to a call on the storage account.
    fn ask_resource_manager(&self, method: Method, call: &str, place: &str) -> Result<String, Diagnostic> {
        let group = self.arguments.text("resource_group_name").ok_or_else(|| {
            self.arguments.invalid("resource_group_name", "be set, unless access_key, sas_token or use_azuread_auth is")
        })?;
        let identity = self.identity()?;
        let of_cli = || matches!(identity.proof, AzureProof::Cli).then(|| cli_subscription(self.arguments)).flatten();
        let subscription = text(self.arguments, "subscription_id").or_else(of_cli);
        let subscription =
            subscription.map_or_else(|| self.arguments.required("subscription_id", &["ARM_SUBSCRIPTION_ID"]), Ok)?;
        let path = format!(
            "subscriptions/{subscription}/resourceGroups/{group}/providers/Microsoft.Storage/storageAccounts/{}{call}",
            self.name
        );
        let base = self.arguments.url("environment", &format!("https://{}", self.cloud.management))?;
        let request = Request::new(method, with_query(below(&base, &path), [("api-version", "2023-01-01")]));
        let service = Service {
            client: self.client.clone(),
            signer: Some(identity.signer(&self.client, AzureService::ResourceManager)),
        };
        let found = service.succeed(request).and_then(|answer| {
            answer
                .json()
                .pointer(place)
                .and_then(|it| it.as_str())
                .map(str::to_owned)
                .ok_or_else(|| format!("the answer lacks {place}").into())
        });
        found.map_err(|fault| failure("look up the storage account", &fault))
    }
}

/// In the order in which Terraform tries them.
fn proof(arguments: &Arguments) -> Result<AzureProof, Diagnostic> {
    if text(arguments, "client_certificate").or_else(|| text(arguments, "client_certificate_path")).is_some() {
        return Err(arguments.unsupported(
            "client certificates",
            "Log in with `az login --service-principal --certificate`, or use OIDC.",
        ));
    }
    if let Some(secret) = text_or_file(arguments, "client_secret")? {
        return Ok(AzureProof::ClientSecret(secret));
    }
    if flag(arguments, "use_oidc")? == Some(true)
        && let Some(proof) = oidc_proof(arguments)?
    {
        return Ok(proof);
    }
    if flag(arguments, "use_msi")? == Some(true) {
        return Ok(AzureProof::ManagedIdentity { endpoint: text(arguments, "msi_endpoint") });
    }
    if flag(arguments, "use_cli")? == Some(false) {
        return Err(arguments.invalid("use_cli", "be true, unless there is another way to log in"));
    }
    Ok(AzureProof::Cli)
}

fn oidc_proof(arguments: &Arguments) -> Result<Option<AzureProof>, Diagnostic> {
    if let Some(token) = text(arguments, "oidc_token") {
        return Ok(Some(AzureProof::OidcToken(token)));
    }
    if let Some(file) = text(arguments, "oidc_token_file_path") {
        return Ok(Some(AzureProof::OidcTokenFile(file.into())));
    }
    let url = arguments.text_or(
        "oidc_request_url",
        &["ARM_OIDC_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_URL", "SYSTEM_OIDCREQUESTURI"],
    );
    let bearer = arguments.text_or(
        "oidc_request_token",
        &["ARM_OIDC_REQUEST_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN", "SYSTEM_ACCESSTOKEN"],
    );
    let Some((url, bearer)) = url.zip(bearer) else { return Ok(None) };
    let variables = [
        "ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID",
        "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID",
        "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID",
    ];
    Ok(Some(match arguments.text_or("ado_pipeline_service_connection_id", &variables) {
        Some(service_connection) => AzureProof::AzurePipelines { url, bearer, service_connection },
        None => AzureProof::OidcRequest { url: arguments.url("oidc_request_url", &url)?, bearer },
    }))
}

fn cli_subscription(arguments: &Arguments) -> Option<String> {
    let output = terrane_os::limits::child(arguments.environment, "az")
        .args(["account", "show", "--output", "json"])
        .output()
        .ok()?;
    Some(serde_json::from_slice::<serde_json::Value>(&output.stdout).ok()?["id"].as_str()?.to_owned())
}

fn failure(task: &str, fault: &Fault) -> Diagnostic {
    Diagnostic::error(format!("The azurerm backend cannot {task}"))
        .detail(format!("The cause: {fault}."))
        .hint("Check the backend's arguments, your login and its roles.")
}
