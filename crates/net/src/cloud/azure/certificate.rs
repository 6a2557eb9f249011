//! An application's certificate, and the assertions that are signed with its key.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use p12_keystore::Pkcs12Archive;
use p12_keystore::error::Error as ArchiveError;
use ring::signature::RsaKeyPair;
use serde_json::json;
use sha1::{Digest, Sha1};
use url::Url;

use crate::cloud::LoginError;
use crate::cloud::exchange::rsa_web_token;

const ASSERTION_SECONDS: i64 = 600;

pub struct AzureCertificate {
    key: RsaKeyPair,
    /// By which Entra finds the certificate.
    thumbprint: String,
}

impl AzureCertificate {
    /// Reads a PKCS #12 archive: a `.pfx` or `.p12` file.
    pub fn open(archive: &[u8], password: &str) -> Result<AzureCertificate, LoginError> {
        let archive = Pkcs12Archive::from_pkcs12(archive, password).map_err(unreadable)?;
        let Some(key) = archive.keys.first() else {
            return Err(LoginError::new("the client certificate comes without its private key"));
        };
        let key = RsaKeyPair::from_pkcs8(key.key.as_der()).map_err(|cause| {
            LoginError::new(format!("the client certificate's key is not an RSA key of 2048 to 4096 bits ({cause})"))
        })?;
        // The archive may hold the issuers' certificates too, in any order. Ours is the one with our public key in it.
        let public = key.public().as_ref();
        let mut certificates = archive.certs.iter().map(|bag| bag.cert.as_der());
        let Some(own) = certificates.find(|bytes| bytes.windows(public.len()).any(|part| part == public)) else {
            return Err(LoginError::new("the client certificate's archive has no certificate for its private key"));
        };
        Ok(AzureCertificate { thumbprint: BASE64_URL_SAFE_NO_PAD.encode(Sha1::digest(own)), key })
    }

    pub(super) fn assertion(&self, client_id: &str, token_url: &Url) -> Result<String, LoginError> {
        let now = jiff::Timestamp::now().as_second();
        let header = json!({"alg": "RS256", "typ": "JWT", "x5t": self.thumbprint});
        let claims = json!({
            "aud": token_url.as_str(),
            "iss": client_id,
            "sub": client_id,
            "jti": uuid::Uuid::new_v4().to_string(),
            "nbf": now,
            "exp": now + ASSERTION_SECONDS,
        });
        rsa_web_token(&header, &claims, &self.key)
    }
}

fn unreadable(error: ArchiveError) -> LoginError {
    match error {
        ArchiveError::MacError(_) => LoginError::new("the password does not open the client certificate")
            .hint("Check client_certificate_password, or ARM_CLIENT_CERTIFICATE_PASSWORD."),
        other => LoginError::new(format!("the client certificate is not a PKCS #12 archive that can be read: {other}"))
            .hint("Make one with `openssl pkcs12 -export -in CERTIFICATE.pem -inkey KEY.pem -out client.pfx`."),
    }
}
