//! Random keys that Google's Cloud KMS wraps, with the login of the gcs backend.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use terrane_diagnostic::Reported;
use terrane_syntax::BodySchema;

use super::service::{Base64, KeyService};
use super::types::{Declaration, KeyProviderType};
use super::{KeyFailure, KeySource, Metadata, NewKey, Secret, parse_description};
use crate::backend::GcsSettings;
use crate::encryption::key::random;

pub const TYPE: KeyProviderType = KeyProviderType {
    name: "gcp_kms",
    schema: BodySchema {
        required: &["kms_encryption_key", "key_length"],
        optional: &["additional_authenticated_data"],
        blocks: &[],
    },
    login: &["access_token", "credentials", "impersonate_service_account", "impersonate_service_account_delegates"],
    source,
};

/// In OpenTofu these are for the bucket alone.
const VARIABLES_OF_BACKEND: [&str; 2] = ["GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_BACKEND_UNIVERSE_DOMAIN"];

struct GcpKms {
    service: KeyService,
    key_name: String,
    key_length: usize,
    /// In base64.
    authenticated_data: Option<String>,
}

/// As the service answers, and as it is stored.
#[derive(Serialize, Deserialize)]
struct WrappedKey {
    ciphertext: Base64,
}

#[derive(Deserialize)]
struct Decrypted {
    plaintext: Base64,
}

fn source(Declaration { arguments, context, .. }: &Declaration) -> Result<Box<dyn KeySource>, Reported> {
    let key_name = arguments.text("kms_encryption_key")?;
    // A version of a key can encrypt too, but what it wrote could not be decrypted under that name.
    let steps: Vec<&str> = key_name.split('/').collect();
    if !matches!(steps[..], ["projects", _, "locations", _, "keyRings", _, "cryptoKeys", _]) {
        return Err(arguments.refuse("kms_encryption_key", "projects/…/locations/…/keyRings/…/cryptoKeys/NAME"));
    }
    let mut context = context.clone();
    for name in VARIABLES_OF_BACKEND {
        context.environment = context.environment.with_variable(name, "");
    }
    let login: GcsSettings = arguments.login(TYPE.login, &context)?;
    Ok(Box::new(GcpKms {
        service: KeyService::new(move || Ok((login.service(&context)?, login.address_of("cloudkms")?))),
        key_name,
        key_length: arguments.number_or("key_length", 1..=1024, 32) as usize,
        authenticated_data: arguments.optional_base64("additional_authenticated_data")?,
    }))
}

impl GcpKms {
    fn call<T: DeserializeOwned>(&self, verb: &str, mut input: Json) -> Result<T, KeyFailure> {
        if let Some(data) = &self.authenticated_data {
            input["additionalAuthenticatedData"] = json!(data);
        }
        self.service.call(&format!("v1/{}", self.key_name), &input, |mut request| {
            // This colon must not be escaped.
            request.url.set_path(&format!("{}:{verb}", request.url.path()));
            request
        })
    }
}

impl KeySource for GcpKms {
    fn generate(&self) -> Result<NewKey, KeyFailure> {
        let secret = Base64(random(self.key_length)?);
        let wrapped: WrappedKey = self.call("encrypt", json!({"plaintext": secret}))?;
        NewKey::new(secret.0, &wrapped)
    }

    fn recover(&self, description: &[u8], _: &Metadata) -> Result<Secret, KeyFailure> {
        let wrapped: WrappedKey = parse_description(description)?;
        Ok(self.call::<Decrypted>("decrypt", json!(wrapped))?.plaintext.0)
    }
}
