//! Key providers: each makes a key and a description of it, and gets the key back from that description.
//!
//! Invariant: a provider is asked for one new key in a run, and once for each key that the run reads with. So a key
//! service that goes away after a run has its key cannot keep that run from saving anything.

mod aws_kms;
mod azure_vault;
mod external;
mod gcp_kms;
mod openbao;
mod pbkdf2;
mod service;
mod types;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
pub use pbkdf2::chain_of;
use serde::Serialize;
use serde::de::DeserializeOwned;
use terrane_diagnostic::{Diagnostic, Span};
pub use types::{KeyProviderType, Surroundings};

use super::config::without_secret_source;
use super::{EncryptError, Key};
use crate::backend::{BackendError, BackendErrorKind, FAILED_LOGIN};

/// What is stored beside encrypted data: under the name of each provider, the description of its key as JSON in base64.
pub type Metadata = BTreeMap<String, String>;

type Secret = Vec<u8>;

/// What differs between the types of key provider.
trait KeySource: Send + Sync {
    fn generate(&self) -> Result<NewKey, KeyFailure>;

    /// `description` is the JSON that `generate` gave, in this run or in another.
    fn recover(&self, description: &[u8], metadata: &Metadata) -> Result<Secret, KeyFailure>;
}

struct NewKey {
    secret: Secret,
    description: Vec<u8>,
    /// That of the providers which this one is chained to.
    upstream: Metadata,
}

/// Why a source gives no key.
enum KeyFailure {
    /// A clause, and a way out in whole sentences.
    Cause(String, String),
    /// It says all that there is to say, as a bad setting does.
    Told(Diagnostic),
}

/// A `key_provider` block, ready for use. Making one asks nothing of any service or program.
pub struct KeyProvider {
    address: String,
    header: Span,
    /// What its description is stored under.
    stored_name: String,
    source: Box<dyn KeySource>,
    new_key: OnceLock<Result<(Secret, Metadata), Diagnostic>>,
    /// By description.
    recovered: Mutex<BTreeMap<String, Result<Secret, Diagnostic>>>,
}

impl KeyProvider {
    pub fn for_writing(&self) -> Result<(Key, Metadata), Diagnostic> {
        let (secret, metadata) = self.new_secret()?;
        let key = Key::new(&secret).ok_or_else(|| {
            let cause = format!("its key has {} bytes", secret.len());
            self.explain(KeyFailure::new(cause, "Make that 16 or 32. AES-192 is not supported."))
        })?;
        Ok((key, metadata))
    }

    /// `None` if the data was not written with a key of this provider.
    pub fn for_reading(&self, metadata: &Metadata) -> Result<Option<Key>, Diagnostic> {
        Ok(self.stored_secret(metadata)?.and_then(|secret| Key::new(&secret)))
    }

    fn new_secret(&self) -> Result<(Secret, Metadata), Diagnostic> {
        let generate = || {
            let NewKey { secret, description, upstream: mut metadata } = self.source.generate()?;
            if metadata.insert(self.stored_name.clone(), BASE64_STANDARD.encode(description)).is_some() {
                let cause = "a key provider that it is chained to has the same encrypted_metadata_alias";
                return Err(KeyFailure::new(cause, "Give each its own."));
            }
            Ok((secret, metadata))
        };
        self.new_key.get_or_init(|| generate().map_err(|failure| self.explain(failure))).clone()
    }

    fn stored_secret(&self, metadata: &Metadata) -> Result<Option<Secret>, Diagnostic> {
        // An earlier release took an empty alias for a name. To OpenTofu it is none.
        let Some(stored) = metadata.get(&self.stored_name).or_else(|| metadata.get("")) else { return Ok(None) };
        if let Some(Ok((secret, own))) = self.new_key.get()
            && own.get(&self.stored_name) == Some(stored)
        {
            return Ok(Some(secret.clone()));
        }
        let Ok(description) = BASE64_STANDARD.decode(stored) else { return Ok(None) };
        let recover = || self.source.recover(&description, metadata).map_err(|failure| self.explain(failure));
        self.recovered.lock().entry(stored.clone()).or_insert_with(recover).clone().map(Some)
    }

    fn explain(&self, failure: KeyFailure) -> Diagnostic {
        let title = format!("Cannot get a key from {}", self.address);
        let error = match failure {
            KeyFailure::Cause(cause, hint) => {
                Diagnostic::error(title).detail(format!("The cause: {cause}.")).hint(hint)
            }
            KeyFailure::Told(mut error) if error.summary == FAILED_LOGIN => {
                error.summary = title;
                error
            }
            KeyFailure::Told(error) => error,
        };
        without_secret_source(error.or_at(&self.header))
    }
}

impl NewKey {
    fn new(secret: Secret, description: &impl Serialize) -> Result<NewKey, KeyFailure> {
        let description = serde_json::to_vec(description).map_err(EncryptError::from)?;
        Ok(NewKey { secret, description, upstream: Metadata::new() })
    }
}

fn parse_description<T: DeserializeOwned>(description: &[u8]) -> Result<T, KeyFailure> {
    serde_json::from_slice(description).map_err(|_| {
        let hint = "Keep the key provider that wrote it, with its earlier name or alias, in a `fallback` block.";
        KeyFailure::new("what is stored under its name does not describe a key of this type of provider", hint)
    })
}

impl KeyFailure {
    fn new(cause: impl Into<String>, hint: impl Into<String>) -> KeyFailure {
        KeyFailure::Cause(cause.into(), hint.into())
    }
}

impl From<Diagnostic> for KeyFailure {
    fn from(error: Diagnostic) -> KeyFailure {
        KeyFailure::Told(error)
    }
}

impl From<EncryptError> for KeyFailure {
    fn from(error: EncryptError) -> KeyFailure {
        KeyFailure::Told(error.into())
    }
}

impl From<BackendError> for KeyFailure {
    fn from(error: BackendError) -> KeyFailure {
        let usual = match error.kind {
            BackendErrorKind::Login => "Check the key provider's credentials, and renew them if they have expired.",
            _ => "Check that the key service can be reached, that the key exists, and that this login may use it.",
        };
        KeyFailure::new(error.to_string(), error.hint.as_deref().unwrap_or(usual))
    }
}
