//! Data keys from AWS's Key Management Service, with the login of the s3 backend.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use terrane_diagnostic::Reported;
use terrane_net::header;
use terrane_syntax::BodySchema;

use super::service::{Base64, KeyService};
use super::types::{Declaration, KeyProviderType};
use super::{KeyFailure, KeySource, Metadata, NewKey, Secret, parse_description};
use crate::backend::S3Settings;

pub const TYPE: KeyProviderType = KeyProviderType {
    name: "aws_kms",
    schema: BodySchema {
        required: &["kms_key_id", "key_spec"],
        optional: &["encryption_context"],
        blocks: &[("endpoints", &[])],
    },
    login: &[
        "access_key",
        "allowed_account_ids",
        "assume_role",
        "assume_role_with_web_identity",
        "custom_ca_bundle",
        "ec2_metadata_service_endpoint",
        "ec2_metadata_service_endpoint_mode",
        "forbidden_account_ids",
        "http_proxy",
        "https_proxy",
        "insecure",
        "max_retries",
        "no_proxy",
        "profile",
        "region",
        "retry_mode",
        "secret_key",
        "shared_config_files",
        "shared_credentials_files",
        "skip_credentials_validation",
        "skip_metadata_api_check",
        "skip_requesting_account_id",
        "sts_region",
        "token",
        "use_dualstack_endpoint",
        "use_fips_endpoint",
    ],
    source,
};

type EncryptionContext = BTreeMap<String, String>;

struct AwsKms {
    service: KeyService,
    key_id: String,
    key_spec: String,
    context: EncryptionContext,
}

#[derive(Serialize, Deserialize)]
struct WrappedKey {
    ciphertext_blob: Base64,
    /// Reading takes it from here, so the setting can change without a fallback.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    encryption_context: EncryptionContext,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Generated {
    plaintext: Base64,
    ciphertext_blob: Base64,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Decrypted {
    plaintext: Base64,
}

fn source(Declaration { arguments, context, .. }: &Declaration) -> Result<Box<dyn KeySource>, Reported> {
    let key_spec = arguments.text("key_spec")?;
    if !matches!(key_spec.as_str(), "AES_256" | "AES_128") {
        return Err(arguments.refuse("key_spec", "\"AES_256\" or \"AES_128\""));
    }
    let login: S3Settings = arguments.login(TYPE.login, context)?;
    let context = context.clone();
    Ok(Box::new(AwsKms {
        service: KeyService::new(move || login.key_service(&context)),
        key_id: arguments.text("kms_key_id")?,
        key_spec,
        context: arguments.texts_by_name("encryption_context")?,
    }))
}

impl AwsKms {
    fn call<T: DeserializeOwned>(
        &self,
        action: &str,
        mut input: Json,
        context: &EncryptionContext,
    ) -> Result<T, KeyFailure> {
        input["KeyId"] = json!(self.key_id);
        if !context.is_empty() {
            input["EncryptionContext"] = json!(context);
        }
        self.service.call("", &input, |request| {
            request
                .header(header::CONTENT_TYPE, "application/x-amz-json-1.1")
                .header("x-amz-target", format!("TrentService.{action}"))
        })
    }
}

impl KeySource for AwsKms {
    fn generate(&self) -> Result<NewKey, KeyFailure> {
        let Generated { plaintext, ciphertext_blob } =
            self.call("GenerateDataKey", json!({"KeySpec": self.key_spec}), &self.context)?;
        NewKey::new(plaintext.0, &WrappedKey { ciphertext_blob, encryption_context: self.context.clone() })
    }

    fn recover(&self, description: &[u8], _: &Metadata) -> Result<Secret, KeyFailure> {
        let wrapped: WrappedKey = parse_description(description)?;
        let input = json!({"CiphertextBlob": wrapped.ciphertext_blob});
        Ok(self.call::<Decrypted>("Decrypt", input, &wrapped.encryption_context)?.plaintext.0)
    }
}
