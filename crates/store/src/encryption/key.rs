//! Keys for AES-GCM.

use ring::aead::{AES_128_GCM, AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::rand::{SecureRandom, SystemRandom};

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
