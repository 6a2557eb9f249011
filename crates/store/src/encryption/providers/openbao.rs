//! Data keys from the transit engine of OpenBao or Vault.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use terrane_diagnostic::{Diagnostic, Reported};
use terrane_net::{Client, Retries, Settings, Trust, Url};
use terrane_syntax::BodySchema;

use super::service::{Base64, KeyService};
use super::types::{Declaration, KeyProviderType};
use super::{KeyFailure, KeySource, Metadata, NewKey, Secret, parse_description};
use crate::backend::service::{Headers, HttpService};
use crate::backend::settings::{BackendContext, FlagOrVariable, Number, Text, settings};

pub const TYPE: KeyProviderType = KeyProviderType {
    name: "openbao",
    schema: BodySchema {
        required: &["key_name"],
        optional: &["key_length", "transit_engine_path", "associated_data"],
        blocks: &[],
    },
    login: &["address", "token"],
    source,
};

settings! {
    /// Only the first two are arguments. The others are named for the variables that errors are to blame.
    #[expect(non_snake_case)]
    struct Login {
        address: Text | "BAO_ADDR" | "VAULT_ADDR",
        token: Text | "BAO_TOKEN" | "VAULT_TOKEN",
        BAO_NAMESPACE: Text | "BAO_NAMESPACE" | "VAULT_NAMESPACE",
        BAO_CACERT: Text | "BAO_CACERT" | "VAULT_CACERT",
        BAO_CLIENT_CERT: Text | "BAO_CLIENT_CERT" | "VAULT_CLIENT_CERT",
        BAO_CLIENT_KEY: Text | "BAO_CLIENT_KEY" | "VAULT_CLIENT_KEY",
        BAO_SKIP_VERIFY: FlagOrVariable | "BAO_SKIP_VERIFY" | "VAULT_SKIP_VERIFY",
        BAO_MAX_RETRIES: Number | "BAO_MAX_RETRIES" | "VAULT_MAX_RETRIES",
    }
}

struct OpenBao {
    service: KeyService,
    headers: Headers,
    engine: String,
    key_name: String,
    key_length: u32,
    /// In base64.
    associated_data: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct WrappedKey {
    /// The server's text, such as `vault:v1:…`.
    ciphertext: Base64,
    /// Reading takes it from here, so the setting can change without a fallback.
    #[serde(skip_serializing_if = "Option::is_none")]
    associated_data: Option<String>,
}

#[derive(Deserialize)]
struct Reply<T> {
    data: T,
}

#[derive(Deserialize)]
struct Generated {
    plaintext: Base64,
    ciphertext: String,
}

#[derive(Deserialize)]
struct Decrypted {
    plaintext: Base64,
}

fn source(Declaration { arguments, context, .. }: &Declaration) -> Result<Box<dyn KeySource>, Reported> {
    let key_length = arguments.number_or("key_length", 1..=1024, 32);
    if !matches!(key_length, 16 | 32 | 64) {
        return Err(arguments.refuse("key_length", "16, 32 or 64"));
    }
    let login: Login = arguments.login(TYPE.login, context)?;
    // An agent in front of the server may add the token, and may insist on the first of these.
    let mut headers = vec![("x-vault-request", "true".to_owned())];
    headers.extend(login.token.get().map(|token| ("x-vault-token", token.trim().to_owned())));
    headers.extend(login.BAO_NAMESPACE.get().map(|namespace| ("x-vault-namespace", namespace)));
    let context = context.clone();
    Ok(Box::new(OpenBao {
        service: KeyService::new(move || login.connect(&context)),
        headers,
        engine: arguments.text_or("transit_engine_path", "transit").trim_matches('/').to_owned(),
        key_name: arguments.text("key_name")?,
        key_length,
        associated_data: arguments.optional_base64("associated_data")?,
    }))
}

impl Login {
    fn connect(&self, context: &BackendContext) -> Result<(HttpService, Url), Diagnostic> {
        let address = self.address.parse_url(&self.address.get_or("https://127.0.0.1:8200"))?;
        let file = |setting: &Text| setting.get().map(|path| setting.read_file(&path)).transpose();
        let trust = match file(&self.BAO_CACERT)? {
            _ if self.BAO_SKIP_VERIFY.is_on()? => Trust::Anyone,
            Some(pem) => Trust::SystemAnd(pem.into_bytes()),
            None => Trust::System,
        };
        let identity = match (file(&self.BAO_CLIENT_CERT)?, file(&self.BAO_CLIENT_KEY)?) {
            (Some(certificate), Some(key)) => Some(format!("{certificate}\n{key}\n").into_bytes()),
            (None, None) => None,
            _ => return Err(self.BAO_CLIENT_CERT.invalid("be set together with BAO_CLIENT_KEY")),
        };
        let retries = Retries { count: self.BAO_MAX_RETRIES.get_or(2)?, ..Retries::default() };
        let client = Client::new(&context.environment, Settings { trust, identity, retries, ..Settings::default() });
        Ok((HttpService { client, signer: None }, address))
    }
}

impl OpenBao {
    fn call<T: DeserializeOwned>(
        &self,
        operation: &str,
        mut input: Json,
        associated_data: Option<&str>,
    ) -> Result<T, KeyFailure> {
        if let Some(data) = associated_data {
            input["associated_data"] = json!(data);
        }
        let path = format!("v1/{}/{operation}/{}", self.engine, self.key_name);
        Ok(self.service.call::<Reply<T>>(&path, &input, |request| request.headers(&self.headers))?.data)
    }

    fn decrypt(&self, wrapped: &WrappedKey) -> Result<Secret, KeyFailure> {
        let input = json!({"ciphertext": String::from_utf8_lossy(&wrapped.ciphertext.0)});
        Ok(self.call::<Decrypted>("decrypt", input, wrapped.associated_data.as_deref())?.plaintext.0)
    }
}

impl KeySource for OpenBao {
    fn generate(&self) -> Result<NewKey, KeyFailure> {
        let input = json!({"bits": self.key_length * 8});
        let Generated { plaintext, ciphertext } =
            self.call("datakey/plaintext", input, self.associated_data.as_deref())?;
        let wrapped =
            WrappedKey { ciphertext: Base64(ciphertext.into_bytes()), associated_data: self.associated_data.clone() };
        // A server may ignore the data when it makes a key, and heed it when it decrypts. Nothing could then be read.
        if wrapped.associated_data.is_some()
            && let Err(KeyFailure::Cause(cause, _)) = self.decrypt(&wrapped)
        {
            return Err(KeyFailure::new(
                format!("the server does not decrypt the key that it has just made with associated_data ({cause})"),
                "Remove associated_data, or use a server whose transit engine takes it for data keys.",
            ));
        }
        NewKey::new(plaintext.0, &wrapped)
    }

    fn recover(&self, description: &[u8], _: &Metadata) -> Result<Secret, KeyFailure> {
        self.decrypt(&parse_description(description)?)
    }
}
