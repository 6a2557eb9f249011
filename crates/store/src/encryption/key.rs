//! Keys for AES-GCM, and their derivation from a passphrase.

use std::num::NonZeroU32;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use ring::aead::{AES_128_GCM, AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::pbkdf2;
use ring::rand::{SecureRandom, SystemRandom};
use serde::{Deserialize, Serialize};

use super::EncryptError;

/// A key for AES-GCM. Sealed data starts with its random nonce.
#[derive(Clone)]
pub struct Key(Box<LessSafeKey>);

impl Key {
    /// `None` unless the secret has 16 or 32 bytes.
    pub(super) fn new(secret: &[u8]) -> Option<Key> {
        let algorithm = if secret.len() == 16 { &AES_128_GCM } else { &AES_256_GCM };
        Some(Key(Box::new(LessSafeKey::new(UnboundKey::new(algorithm, secret).ok()?))))
    }

    pub fn seal(&self, mut data: Vec<u8>, associated: &[u8]) -> Result<Vec<u8>, EncryptError> {
        let nonce = random(NONCE_LEN)?;
        Nonce::try_assume_unique_for_key(&nonce)
            .and_then(|nonce| self.0.seal_in_place_append_tag(nonce, Aad::from(associated), &mut data))
            .map_err(|_| EncryptError::TooLarge)?;
        data.splice(..0, nonce);
        Ok(data)
    }

    /// `None` if this key did not seal the data, or the data has changed since.
    pub fn open(&self, mut sealed: Vec<u8>, associated: &[u8]) -> Option<Vec<u8>> {
        let nonce = Nonce::try_assume_unique_for_key(sealed.get(..NONCE_LEN)?).ok()?;
        let length = self.0.open_within(nonce, Aad::from(associated), &mut sealed, NONCE_LEN..).ok()?.len();
        sealed.truncate(length);
        Some(sealed)
    }
}

pub(super) fn random(length: usize) -> Result<Vec<u8>, EncryptError> {
    let mut bytes = vec![0; length];
    SystemRandom::new().fill(&mut bytes).map_err(|_| EncryptError::NoRandomness)?;
    Ok(bytes)
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum HashFunction {
    Sha256,
    Sha512,
}

/// All but the passphrase that it takes to make a key again. It is stored beside the data.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Derivation {
    /// In base64.
    pub salt: String,
    pub iterations: NonZeroU32,
    pub hash_function: HashFunction,
    pub key_length: u8,
}

/// A `pbkdf2` key provider. Deriving is slow by design, so each key is derived once, and only when needed.
pub(super) struct Passphrase {
    /// What its derivation is stored under.
    pub name: String,
    passphrase: String,
    /// It has a new salt in each run.
    pub for_writing: Derivation,
    derived: Mutex<Vec<(Derivation, Key)>>,
}

impl Passphrase {
    pub fn new(name: String, passphrase: String, for_writing: Derivation) -> Passphrase {
        Passphrase { name, passphrase, for_writing, derived: Mutex::default() }
    }

    /// `None` if the derivation, which may come from a file, is malformed.
    pub fn key(&self, derivation: &Derivation) -> Option<Key> {
        let mut derived = self.derived.lock();
        if let Some((_, key)) = derived.iter().find(|(known, _)| known == derivation) {
            return Some(key.clone());
        }
        let algorithm = match derivation.hash_function {
            HashFunction::Sha256 => pbkdf2::PBKDF2_HMAC_SHA256,
            HashFunction::Sha512 => pbkdf2::PBKDF2_HMAC_SHA512,
        };
        let salt = BASE64_STANDARD.decode(&derivation.salt).ok()?;
        let mut secret = vec![0; derivation.key_length.into()];
        pbkdf2::derive(algorithm, derivation.iterations, &salt, self.passphrase.as_bytes(), &mut secret);
        let key = Key::new(&secret)?;
        derived.push((derivation.clone(), key.clone()));
        Some(key)
    }
}
