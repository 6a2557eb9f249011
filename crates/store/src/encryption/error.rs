//! Why something cannot be encrypted or decrypted. Each error is a clause, and quotes nothing secret.

use terrane_diagnostic::Diagnostic;

#[derive(Debug, thiserror::Error)]
pub enum EncryptError {
    #[error("it is too large to encrypt")]
    TooLarge,
    #[error("the system gives no random numbers")]
    NoRandomness,
    #[error("the key has the wrong length")]
    KeyLength,
    #[error(transparent)]
    Envelope(#[from] serde_json::Error),
    #[error("its key cannot be had")]
    NoKey(Diagnostic),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DecryptError {
    #[error("it has the unknown encryption version {0:?}")]
    UnknownVersion(String),
    #[error("its encrypted data is not base64")]
    NotBase64,
    #[error("it is encrypted with {key_names}, and no configured method opens it")]
    NoMethodFits { key_names: String },
    #[error("it is encrypted with {key_names}, and no encryption is configured")]
    NotConfigured { key_names: String },
    #[error("it is not encrypted, and no fallback names an \"unencrypted\" method")]
    NotEncrypted,
    #[error("its key has the wrong length")]
    KeyLength,
    #[error("its key cannot be had. {}", .0.detail.trim_end_matches('.'))]
    NoKey(Diagnostic),
}

impl From<EncryptError> for Diagnostic {
    fn from(error: EncryptError) -> Diagnostic {
        if let EncryptError::NoKey(failure) = error {
            return failure;
        }
        Diagnostic::error("Cannot encrypt").detail(format!("Nothing was written, because {error}."))
    }
}

impl DecryptError {
    /// `subject` is what cannot be read.
    pub fn explain(&self, subject: &str) -> Diagnostic {
        if let DecryptError::NoKey(failure) = self {
            return failure
                .clone()
                .detail(format!("{subject} cannot be read without its key. {}", failure.detail).trim_end());
        }
        let hint = "Check the passphrase. To change a key, or to turn encryption on or off, keep the earlier method, \
                    under its earlier names, in a `fallback` block until the next apply.";
        Diagnostic::error("The encryption settings do not fit")
            .detail(format!("{subject} cannot be read: {self}."))
            .hint(hint)
    }
}
