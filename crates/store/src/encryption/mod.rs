//! OpenTofu's encryption of state and plans, readable by both tools.

mod config;
mod key;

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
pub(crate) use key::Key;
use key::{Derivation, Passphrase};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use terrane_diagnostic::Diagnostic;
use terrane_model::State;

const ENVELOPE_VERSION: &str = "v0";

/// The `encryption` block, merged with `TF_ENCRYPTION`. The default encrypts nothing.
#[derive(Clone, Default)]
pub struct Encryption {
    /// Also for the journal and history.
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
    AesGcm { keys: Arc<Passphrase>, associated_data: Vec<u8> },
}

#[derive(Serialize, Deserialize)]
struct Envelope {
    /// This and the lineage stay readable, for backends that check them.
    #[serde(skip_serializing_if = "Option::is_none")]
    serial: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lineage: Option<String>,
    /// How each key was derived, as JSON in base64.
    #[serde(default)]
    meta: BTreeMap<String, String>,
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

    pub fn encrypt(&self, plain: Vec<u8>) -> Result<Vec<u8>, Diagnostic> {
        self.seal(plain, None)
    }

    pub fn decrypt(&self, stored: Vec<u8>) -> Result<Vec<u8>, Diagnostic> {
        Ok(self.open(stored).map_err(|cause| locked_out("The file", &cause))?.0)
    }

    /// For a file that may as well be plain, such as one from `state pull`.
    pub fn decrypt_if_encrypted(&self, stored: Vec<u8>) -> Result<Vec<u8>, Diagnostic> {
        if envelope(&stored).is_some() { self.decrypt(stored) } else { Ok(stored) }
    }

    pub(crate) fn encrypt_state(&self, plain: Vec<u8>, state: &State) -> Result<Vec<u8>, Diagnostic> {
        self.seal(plain, Some(state))
    }

    fn seal(&self, plain: Vec<u8>, state: Option<&State>) -> Result<Vec<u8>, Diagnostic> {
        let Some(Method::AesGcm { keys, associated_data }) = self.0.first() else { return Ok(plain) };
        let seal = || -> Result<Vec<u8>, Box<dyn std::error::Error>> {
            let (derivation, key) = keys.writing_key()?;
            Ok(serde_json::to_vec(&Envelope {
                serial: state.map(|state| state.serial),
                lineage: state.map(|state| state.lineage.clone()),
                meta: [(keys.name.clone(), BASE64_STANDARD.encode(serde_json::to_vec(&derivation)?))].into(),
                encrypted_data: BASE64_STANDARD.encode(key.seal(plain, associated_data)?),
                encryption_version: ENVELOPE_VERSION.to_owned(),
            })?)
        };
        seal().map_err(cannot_encrypt)
    }

    /// The plain bytes, and whether it took a fallback to get them.
    pub(crate) fn open(&self, stored: Vec<u8>) -> Result<(Vec<u8>, bool), String> {
        let Some(envelope) = envelope(&stored) else { return Ok((stored, self.accept_plain()?)) };
        if envelope.encryption_version != ENVELOPE_VERSION {
            return Err(format!("it has the unknown encryption version {:?}", envelope.encryption_version));
        }
        let sealed = BASE64_STANDARD.decode(&envelope.encrypted_data).or(Err("its encrypted data is not base64"))?;
        let attempt = |(place, method): (usize, &Method)| {
            let Method::AesGcm { keys, associated_data } = method else { return None };
            let derivation = BASE64_STANDARD.decode(envelope.meta.get(&keys.name)?).ok()?;
            let key = keys.key(&serde_json::from_slice::<Derivation>(&derivation).ok()?)?;
            Some((key.open(sealed.clone(), associated_data)?, place > 0))
        };
        self.0.iter().enumerate().find_map(attempt).ok_or_else(|| {
            let names = envelope.meta.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            let trouble =
                if self.is_configured() { "no configured method opens it" } else { "no encryption is configured" };
            format!("it is encrypted with {names}, and {trouble}")
        })
    }

    /// Whether it takes a fallback to accept plain text.
    fn accept_plain(&self) -> Result<bool, String> {
        match self.0.iter().position(|method| matches!(method, Method::Unencrypted)) {
            None if self.is_configured() => {
                Err("it is not encrypted, and no fallback names an \"unencrypted\" method".to_owned())
            }
            place => Ok(place.is_some_and(|place| place > 0)),
        }
    }

    /// A random key for a journal's lines, and the same key encrypted.
    pub(crate) fn new_wrapped_key(&self) -> Result<Option<(Key, Box<RawValue>)>, Diagnostic> {
        if !self.encrypts() {
            return Ok(None);
        }
        let secret = key::random(32).map_err(cannot_encrypt)?;
        let key = Key::new(&secret).ok_or_else(|| cannot_encrypt("the key has the wrong length"))?;
        Ok(Some((key, serde_json::from_slice(&self.encrypt(secret)?).map_err(cannot_encrypt)?)))
    }

    pub(crate) fn unwrap_key(&self, wrapped: Option<&RawValue>) -> Result<Option<Key>, String> {
        let Some(wrapped) = wrapped else { return self.accept_plain().map(|_| None) };
        let (secret, _) = self.open(wrapped.get().into())?;
        Ok(Some(Key::new(&secret).ok_or("its key has the wrong length")?))
    }
}

fn envelope(stored: &[u8]) -> Option<Envelope> {
    // Spares a large plain state a second parse.
    str::from_utf8(stored).ok().filter(|text| text.contains("\"encryption_version\""))?;
    serde_json::from_slice(stored.strip_prefix("\u{feff}".as_bytes()).unwrap_or(stored)).ok()
}

fn cannot_encrypt(cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error("Cannot encrypt").detail(format!("Nothing was written, because {cause}."))
}

pub(crate) fn locked_out(subject: &str, cause: &str) -> Diagnostic {
    Diagnostic::error("The encryption settings do not fit").detail(format!("{subject} cannot be read: {cause}.")).hint(
        "Check the passphrase. To change a key, or to turn encryption on or off, keep the earlier method, under its \
         earlier names, in a `fallback` block until the next apply.",
    )
}

#[cfg(test)]
pub(crate) mod tests;
