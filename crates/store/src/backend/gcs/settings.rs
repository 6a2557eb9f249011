//! The arguments of the gcs backend, and the bucket and the login that they name.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};
use terrane_diagnostic::Diagnostic;
use terrane_net::cloud::GoogleLogin;
use terrane_net::{Client, Retries, Settings, Url, with_path};

use super::Gcs;
use crate::backend::error::cannot_log_in;
use crate::backend::service::{Headers, HttpService, decode_aes_256_key, escaped};
use crate::backend::settings::{BackendContext, List, Text, settings};
use crate::backend::{BackendStorage, Connect, StatePlace};

settings! {
    pub struct GcsSettings {
        bucket: Text => required(),
        prefix: Text,
        encryption_key: Text | "GOOGLE_ENCRYPTION_KEY",
        kms_encryption_key: Text | "GOOGLE_KMS_ENCRYPTION_KEY",
        storage_custom_endpoint: Text | "GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT" | "GOOGLE_STORAGE_CUSTOM_ENDPOINT",
        credentials: Text | "GOOGLE_BACKEND_CREDENTIALS" | "GOOGLE_CREDENTIALS",
        access_token: Text | "GOOGLE_OAUTH_ACCESS_TOKEN",
        impersonate_service_account: Text
            | "GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT"
            | "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT",
        impersonate_service_account_delegates: List,
        universe_domain: Text | "GOOGLE_BACKEND_UNIVERSE_DOMAIN" | "GOOGLE_CLOUD_UNIVERSE_DOMAIN" => of_opentofu(),
    }
}

impl Connect for GcsSettings {
    const NAME: &'static str = "gcs";
    const PLACING: &'static [&'static str] = &["bucket", "prefix"];

    fn place(&self, _context: &BackendContext, workspace: &str) -> Result<StatePlace, Diagnostic> {
        Ok(StatePlace::new(format!("gs://{}/{}{workspace}.tfstate", self.bucket.required()?, self.folder())))
    }

    fn connect(&self, context: &BackendContext) -> Result<Box<dyn BackendStorage>, Diagnostic> {
        let bucket = self.bucket.required()?;
        let endpoint = match self.storage_custom_endpoint.get() {
            Some(text) => self.storage_custom_endpoint.parse_url(&text)?,
            None => with_path(&self.address_of("storage")?, "storage/v1/"),
        };
        let objects = with_path(&endpoint, &format!("b/{}/o", escaped(&bucket)));
        let mut uploads = endpoint;
        uploads.set_path(&format!("/upload/storage/v1/b/{}/o", escaped(&bucket)));

        let customer_key = self.customer_key()?;
        let kms_key = self.kms_encryption_key.get();
        if kms_key.is_some() && !customer_key.is_empty() {
            return Err(self.encryption_key.invalid("not be set together with kms_encryption_key"));
        }
        let service = self.service(context)?;
        Ok(Box::new(Gcs { service, bucket, prefix: self.folder(), objects, uploads, customer_key, kms_key }))
    }
}

impl GcsSettings {
    /// A client with the login, which is good for any of Google's services.
    pub fn service(&self, context: &BackendContext) -> Result<HttpService, Diagnostic> {
        let retries = Retries { count: 5, ..Retries::default() };
        let client = Client::new(&context.environment, Settings { retries, ..Settings::default() });
        Ok(HttpService { signer: Some(self.login()?.signer(&client).map_err(cannot_log_in)?), client })
    }

    /// Where a service is in the universe of these settings.
    pub fn address_of(&self, service: &str) -> Result<Url, Diagnostic> {
        let host = format!("{service}.{}", self.universe_domain.get_or(GoogleLogin::USUAL_UNIVERSE));
        match format!("https://{host}").parse::<Url>() {
            Ok(url) if url.domain() == Some(&host.to_lowercase()) => Ok(url),
            _ => Err(self.universe_domain.invalid("be a domain, such as googleapis.com")),
        }
    }

    /// The prefix, with one slash after each of its steps.
    fn folder(&self) -> String {
        self.prefix.get_or("").split('/').filter(|step| !step.is_empty()).map(|step| format!("{step}/")).collect()
    }

    fn login(&self) -> Result<GoogleLogin, Diagnostic> {
        let credentials = match self.credentials.get() {
            // Terraform does not look at them then.
            _ if self.access_token.is_set() => None,
            Some(json) if json.trim_start().starts_with('{') => Some(json),
            Some(path) => Some(self.credentials.read_file(&path)?),
            None => None,
        };
        Ok(GoogleLogin {
            access_token: self.access_token.get(),
            credentials,
            impersonate: self.impersonate_service_account.get(),
            delegates: self.impersonate_service_account_delegates.0.clone(),
            universe: self.universe_domain.get(),
        })
    }

    fn customer_key(&self) -> Result<Headers, Diagnostic> {
        let Some(given) = self.encryption_key.get() else { return Ok(Headers::new()) };
        // What names no file is taken for the key itself.
        let text = self.encryption_key.read_file(&given).unwrap_or(given).trim().to_owned();
        let Some(key) = decode_aes_256_key(&text) else {
            return Err(self.encryption_key.invalid("be 32 bytes in base64, or a file that holds them"));
        };
        Ok(vec![
            ("x-goog-encryption-algorithm", "AES256".to_owned()),
            ("x-goog-encryption-key", text),
            ("x-goog-encryption-key-sha256", BASE64_STANDARD.encode(Sha256::digest(key))),
        ])
    }
}
