//! OpenTofu's encryption of state and plans, readable by both tools.

mod arguments;
mod config;
mod error;
mod key;
mod providers;

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
pub(crate) use error::DecryptError;
use error::EncryptError;
pub(crate) use key::Key;
use providers::{KeyProvider, Metadata};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use terrane_diagnostic::Diagnostic;
use terrane_model::State;

const ENVELOPE_VERSION: &str = "v0";

/// The `encryption` block, merged with `TF_ENCRYPTION`. The default encrypts nothing.
#[derive(Clone, Default)]
pub struct Encryption {
    /// It also covers the journal and history.
    pub state: Cipher,
    pub plan: Cipher,
    /// For the states that `terraform_remote_state` reads.
    pub remote_state: Cipher,
}

/// The first method writes, and any of them may read. With none, bytes pass through.
#[derive(Clone, Default)]
pub struct Cipher(Vec<Method>);

#[derive(Clone)]
enum Method {
    Unencrypted,
    AesGcm { keys: Arc<KeyProvider>, associated_data: Vec<u8> },
}

/// What [`Cipher::open`] gives.
#[derive(Debug, PartialEq)]
pub(crate) struct Opened {
    pub plain: Vec<u8>,
    /// The method that opened it is not the one that writes.
    pub took_fallback: bool,
}

/// The JSON document that stands in the place of an encrypted file.
#[derive(Serialize, Deserialize)]
struct Envelope {
    /// This and the lineage stay readable, for backends that check them.
    #[serde(skip_serializing_if = "Option::is_none")]
    serial: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lineage: Option<String>,
    #[serde(default)]
    meta: Metadata,
    encrypted_data: String,
    encryption_version: String,
}

impl Cipher {
    /// Whether it has any method, even if only for reading.
    pub fn is_configured(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn encrypts(&self) -> bool {
        matches!(self.0.first(), Some(Method::AesGcm { .. }))
    }

    /// Gets the key for writing now. Nothing that is encrypted afterwards needs a key service.
    pub(crate) fn prepare_to_write(&self) -> Result<(), Diagnostic> {
        match self.0.first() {
            Some(Method::AesGcm { keys, .. }) => keys.for_writing().map(drop),
            Some(Method::Unencrypted) | None => Ok(()),
        }
    }

    pub fn encrypt(&self, plain: Vec<u8>) -> Result<Vec<u8>, Diagnostic> {
        Ok(self.seal(plain, None)?)
    }

    pub fn decrypt(&self, stored: Vec<u8>) -> Result<Vec<u8>, Diagnostic> {
        Ok(self.open(stored).map_err(|error| error.explain("The file"))?.plain)
    }

    /// For a file that may as well be plain, such as one from `state pull`.
    pub fn decrypt_if_encrypted(&self, stored: Vec<u8>) -> Result<Vec<u8>, Diagnostic> {
        if Envelope::parse(&stored).is_some() { self.decrypt(stored) } else { Ok(stored) }
    }

    pub(crate) fn encrypt_state(&self, plain: Vec<u8>, state: &State) -> Result<Vec<u8>, Diagnostic> {
        Ok(self.seal(plain, Some(state))?)
    }

    fn seal(&self, plain: Vec<u8>, state: Option<&State>) -> Result<Vec<u8>, EncryptError> {
        let Some(Method::AesGcm { keys, associated_data }) = self.0.first() else { return Ok(plain) };
        let (key, meta) = keys.for_writing().map_err(EncryptError::NoKey)?;
        Ok(serde_json::to_vec(&Envelope {
            serial: state.map(|state| state.serial),
            lineage: state.map(|state| state.lineage.clone()),
            meta,
            encrypted_data: BASE64_STANDARD.encode(key.seal(plain, associated_data)?),
            encryption_version: ENVELOPE_VERSION.to_owned(),
        })?)
    }

    /// Tries each method in turn.
    pub(crate) fn open(&self, stored: Vec<u8>) -> Result<Opened, DecryptError> {
        let Some(envelope) = Envelope::parse(&stored) else { return self.open_plain(stored) };
        if envelope.encryption_version != ENVELOPE_VERSION {
            return Err(DecryptError::UnknownVersion(envelope.encryption_version));
        }
        let sealed = BASE64_STANDARD.decode(&envelope.encrypted_data).map_err(|_| DecryptError::NotBase64)?;
        let mut first_failure = None;
        for (position, method) in self.0.iter().enumerate() {
            let Method::AesGcm { keys, associated_data } = method else { continue };
            let key = keys.for_reading(&envelope.meta).unwrap_or_else(|failure| {
                first_failure.get_or_insert(failure);
                None
            });
            if let Some(plain) = key.and_then(|key| key.open(sealed.clone(), associated_data)) {
                return Ok(Opened { plain, took_fallback: position > 0 });
            }
        }
        if let Some(failure) = first_failure {
            return Err(DecryptError::NoKey(failure));
        }
        let key_names = Vec::from_iter(envelope.meta.into_keys()).join(", ");
        if self.is_configured() {
            Err(DecryptError::NoMethodFits { key_names })
        } else {
            Err(DecryptError::NotConfigured { key_names })
        }
    }

    fn open_plain(&self, plain: Vec<u8>) -> Result<Opened, DecryptError> {
        match self.0.iter().position(Method::is_unencrypted) {
            Some(position) => Ok(Opened { plain, took_fallback: position > 0 }),
            None if self.is_configured() => Err(DecryptError::NotEncrypted),
            None => Ok(Opened { plain, took_fallback: false }),
        }
    }

    /// A random key for a journal's lines, and the same key encrypted. `None` if nothing is encrypted.
    pub(crate) fn new_wrapped_key(&self) -> Result<Option<(Key, Box<RawValue>)>, EncryptError> {
        if !self.encrypts() {
            return Ok(None);
        }
        let secret = key::random(32)?;
        let key = Key::new(&secret).ok_or(EncryptError::KeyLength)?;
        Ok(Some((key, serde_json::from_slice(&self.seal(secret, None)?)?)))
    }

    /// A journal without a key is plain, and is refused wherever a plain state would be.
    pub(crate) fn unwrap_key(&self, wrapped: Option<&RawValue>) -> Result<Option<Key>, DecryptError> {
        let Some(wrapped) = wrapped else {
            self.open_plain(Vec::new())?;
            return Ok(None);
        };
        let secret = self.open(wrapped.get().into())?.plain;
        Ok(Some(Key::new(&secret).ok_or(DecryptError::KeyLength)?))
    }
}

impl Method {
    fn is_unencrypted(&self) -> bool {
        matches!(self, Method::Unencrypted)
    }
}

impl Envelope {
    /// `None` for anything that is not encrypted.
    fn parse(stored: &[u8]) -> Option<Envelope> {
        let text = str::from_utf8(stored).ok()?;
        // This spares a large plain state a second parse.
        if !text.contains("\"encryption_version\"") {
            return None;
        }
        serde_json::from_str(text.strip_prefix('\u{feff}').unwrap_or(text)).ok()
    }
}

#[cfg(test)]
pub(crate) mod tests;
