//! Google's sovereign clouds. Each is a universe with its own domain, whose credentials are good nowhere else.

use jiff::{SignedDuration, Timestamp};
use ring::signature::RsaKeyPair;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::json;

use super::{GoogleLogin, SCOPE, Source};
use crate::cloud::LoginError;
use crate::cloud::exchange::{Document, rsa_web_token};
use crate::cloud::renewal::Issued;

impl GoogleLogin {
    /// Keeps one universe's tokens from the servers of another.
    pub(super) fn check_universe(&self, source: &Source) -> Result<(), LoginError> {
        let wanted = self.universe.as_deref().unwrap_or(GoogleLogin::USUAL_UNIVERSE);
        if let Source::Credentials(name, file) = source
            && !of(file).eq_ignore_ascii_case(wanted)
        {
            return Err(LoginError::new(format!("{name} is for the universe {}, not {wanted}", of(file)))
                .hint("Use credentials of that universe, or correct universe_domain."));
        }
        if self.impersonate.is_some() && wanted != GoogleLogin::USUAL_UNIVERSE {
            return Err(LoginError::new("Terrane does not support impersonate_service_account with universe_domain")
                .hint("Give that account's token in GOOGLE_OAUTH_ACCESS_TOKEN."));
        }
        Ok(())
    }
}

/// The universe of a credentials file.
pub fn of(file: &Document) -> String {
    file.optional_text("universe_domain").unwrap_or_else(|| GoogleLogin::USUAL_UNIVERSE.to_owned())
}

/// Other universes have no token service for a service account's key: the account signs its own token.
pub fn self_signed_token(file: &Document) -> Result<Issued<String>, LoginError> {
    let key = PrivatePkcs8KeyDer::from_pem_slice(file.text("private_key")?.as_bytes()).ok();
    let key = key.and_then(|key| RsaKeyPair::from_pkcs8(key.secret_pkcs8_der()).ok());
    let key = key.ok_or_else(|| LoginError::new("its private_key is not an RSA key in PKCS #8"))?;
    let account = file.text("client_email")?;
    let now = Timestamp::now();
    let expiry = now + SignedDuration::from_hours(1);
    let header = json!({"alg": "RS256", "typ": "JWT", "kid": file.text("private_key_id")?});
    let claims =
        json!({"iss": account, "sub": account, "scope": SCOPE, "iat": now.as_second(), "exp": expiry.as_second()});
    Ok(Issued { value: rsa_web_token(&header, &claims, &key)?, expiry: Some(expiry) })
}
