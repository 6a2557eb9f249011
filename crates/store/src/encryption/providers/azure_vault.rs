//! Random keys that an Azure key vault or managed HSM wraps, with the login of the azurerm backend.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use terrane_diagnostic::Reported;
use terrane_net::Url;
use terrane_syntax::BodySchema;

use super::service::{Base64, KeyService, unexpected_answer};
use super::types::{Declaration, KeyProviderType};
use super::{KeyFailure, KeySource, Metadata, NewKey, Secret, parse_description};
use crate::backend::AzureSettings;
use crate::backend::service::with_query;
use crate::encryption::arguments::BlockArguments;
use crate::encryption::key::random;

pub const TYPE: KeyProviderType = KeyProviderType {
    name: "azure_vault",
    schema: BodySchema {
        required: &["vault_uri", "vault_key_name", "key_length"],
        optional: &["symmetric", "symmetric_key_size"],
        blocks: &[],
    },
    login: &[
        "client_certificate",
        "client_certificate_password",
        "client_certificate_path",
        "client_id",
        "client_id_file_path",
        "client_secret",
        "client_secret_file_path",
        "environment",
        "metadata_host",
        "msi_endpoint",
        "oidc_request_token",
        "oidc_request_url",
        "oidc_token",
        "oidc_token_file_path",
        "subscription_id",
        "tenant_id",
        "use_aks_workload_identity",
        "use_cli",
        "use_msi",
        "use_oidc",
    ],
    source,
};

struct AzureVault {
    service: KeyService,
    key_name: String,
    key_length: usize,
    algorithm: String,
}

/// It names the version and the algorithm, so that either can change without a fallback.
#[derive(Serialize, Deserialize)]
struct WrappedKey {
    ciphertext: Base64,
    iv: Option<Base64>,
    authentication_tag: Option<Base64>,
    additional_authenticated_data: Option<Base64>,
    #[serde(default)]
    key_version: String,
    #[serde(default)]
    algo: String,
}

/// Its bytes are in the base64 of URLs.
#[derive(Deserialize)]
struct Outcome {
    /// The address of the key, which ends with its version.
    kid: String,
    value: String,
    iv: Option<String>,
    tag: Option<String>,
    aad: Option<String>,
}

fn source(Declaration { arguments, context, .. }: &Declaration) -> Result<Box<dyn KeySource>, Reported> {
    let Some((address, domain)) = address_and_domain(&arguments.text("vault_uri")?) else {
        return Err(arguments.refuse("vault_uri", "an address such as https://NAME.vault.azure.net"));
    };
    let key_name = arguments.text("vault_key_name")?;
    if !is_name(&key_name) {
        return Err(arguments.refuse("vault_key_name", "made of letters, digits and hyphens"));
    }
    let login: AzureSettings = arguments.login(TYPE.login, context)?;
    let context = context.clone();
    Ok(Box::new(AzureVault {
        service: KeyService::new(move || Ok((login.key_service(&context, &domain)?, address))),
        key_name,
        key_length: arguments.number_or("key_length", 1..=1024, 32) as usize,
        algorithm: algorithm(arguments)?,
    }))
}

/// The token is asked for the domain that the vault is in, so it is of no use to a server in any other.
fn address_and_domain(text: &str) -> Option<(Url, String)> {
    let address = text.parse::<Url>().ok().filter(|address| address.scheme() == "https")?;
    let domain = address.domain()?.split_once('.')?.1.to_owned();
    Some((address, domain))
}

fn is_name(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

fn algorithm(arguments: &BlockArguments) -> Result<String, Reported> {
    if !arguments.is_on("symmetric") {
        return Ok("RSA-OAEP-256".to_owned());
    }
    match arguments.number_or("symmetric_key_size", 0..=u32::MAX, 0) {
        size @ (128 | 192 | 256) => Ok(format!("A{size}GCM")),
        _ => Err(arguments.refuse("symmetric_key_size", "128, 192 or 256 for a symmetric key")),
    }
}

impl AzureVault {
    /// Without a version, the latest one serves.
    fn call(&self, version: &str, verb: &str, input: &Json) -> Result<Outcome, KeyFailure> {
        let steps = ["keys", &self.key_name, version, verb].into_iter().filter(|step| !step.is_empty());
        self.service.call(&Vec::from_iter(steps).join("/"), input, |mut request| {
            request.url = with_query(request.url, [("api-version", "7.5")]);
            request
        })
    }
}

impl KeySource for AzureVault {
    fn generate(&self) -> Result<NewKey, KeyFailure> {
        let secret = random(self.key_length)?;
        let input = json!({"alg": self.algorithm, "value": BASE64_URL_SAFE_NO_PAD.encode(&secret)});
        let outcome = self.call("", "encrypt", &input)?;
        let wrapped = WrappedKey {
            ciphertext: decoded(&outcome.value)?,
            iv: outcome.iv.as_deref().map(decoded).transpose()?,
            authentication_tag: outcome.tag.as_deref().map(decoded).transpose()?,
            additional_authenticated_data: outcome.aad.as_deref().map(decoded).transpose()?,
            key_version: outcome.kid.split('/').nth(5).unwrap_or_default().to_owned(),
            algo: self.algorithm.clone(),
        };
        NewKey::new(secret, &wrapped)
    }

    fn recover(&self, description: &[u8], _: &Metadata) -> Result<Secret, KeyFailure> {
        let wrapped: WrappedKey = parse_description(description)?;
        // It comes from a file, and goes into an address.
        if !is_name(&wrapped.key_version) {
            return Err(KeyFailure::new("the stored version of its key is malformed", "Restore the file."));
        }
        let mut input = json!({"alg": if wrapped.algo.is_empty() { &self.algorithm } else { &wrapped.algo }});
        let parts = [
            ("value", Some(wrapped.ciphertext)),
            ("iv", wrapped.iv),
            ("tag", wrapped.authentication_tag),
            ("aad", wrapped.additional_authenticated_data),
        ];
        for (name, part) in parts {
            if let Some(Base64(bytes)) = part {
                input[name] = json!(BASE64_URL_SAFE_NO_PAD.encode(bytes));
            }
        }
        Ok(decoded(&self.call(&wrapped.key_version, "decrypt", &input)?.value)?.0)
    }
}

fn decoded(text: &str) -> Result<Base64, KeyFailure> {
    BASE64_URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).map(Base64).map_err(|_| unexpected_answer())
}
