//! TLS settings, for HTTP and for other protocols. They trust what Terraform trusts, which is not what `rustls` would.

mod authorities;
mod verifier;

use std::sync::Arc;

pub use authorities::{Authorities, system_certificates};
use rustls::ClientConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use terrane_environment::Environment;
pub use verifier::ServerCheck;
use verifier::Verifier;

use crate::{Error, Settings};

/// Which HTTP servers to believe.
#[derive(Clone, Default)]
pub enum Trust {
    /// The system's authorities, and those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name.
    #[default]
    System,
    /// The system's, and those of this PEM text.
    SystemAnd(Vec<u8>),
    /// Those of this PEM text, and no others.
    Only(Vec<u8>),
    /// No check at all, where the user asked for that.
    Anyone,
}

/// What a client shows to a server that asks who it is.
pub struct ClientIdentity {
    pub key: PrivateKeyDer<'static>,
    pub chain: Vec<CertificateDer<'static>>,
}

pub fn client_config(check: ServerCheck, identity: Option<ClientIdentity>) -> Result<ClientConfig, Error> {
    let provider = provider();
    let verifier = Verifier { check, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()
        .map_err(unusable)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    match identity {
        Some(identity) => {
            Ok(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity.certified()?))))
        }
        None => Ok(builder.with_no_client_auth()),
    }
}

/// rustls has no words for this refusal, which anyone meets who signs with a bare `openssl x509 -req`.
pub fn in_plain_words(failure: &dyn std::error::Error) -> String {
    let plain = "it is of X.509 version 1, which cannot be verified";
    failure.to_string().replace("Other(OtherError(UnsupportedCertVersion))", plain)
}

pub(crate) fn http_config(environment: &Environment, settings: &Settings) -> Result<ClientConfig, Error> {
    let identity = settings.identity.as_deref().map(ClientIdentity::from_pem).transpose()?;
    let trusted = match &settings.trust {
        Trust::System => authorities::web_certificates(environment),
        Trust::SystemAnd(pem) => [authorities::web_certificates(environment), certificates(pem)?].concat(),
        Trust::Only(pem) => certificates(pem)?,
        Trust::Anyone => return client_config(ServerCheck::Nothing, identity),
    };
    let name = settings.server_name.clone().map(ServerName::try_from).transpose();
    let name = name.map_err(|_| unusable("the name expected of the server is not a host name"))?;
    client_config(ServerCheck::Web(Authorities::new(trusted), name), identity)
}

impl ClientIdentity {
    fn from_pem(pem: &[u8]) -> Result<ClientIdentity, Error> {
        let Ok(key) = PrivateKeyDer::from_pem_slice(pem) else {
            return Err(unusable("the client's key is not an unencrypted PEM key"));
        };
        Ok(ClientIdentity { key, chain: certificates(pem)? })
    }

    fn certified(self) -> Result<CertifiedKey, Error> {
        let key = provider().key_provider.load_private_key(self.key).map_err(unusable)?;
        let certified = CertifiedKey::new(self.chain, key);
        match certified.keys_match() {
            // rustls cannot read a certificate of X.509 version 1. Judging it is the server's business.
            Ok(()) | Err(rustls::Error::InvalidCertificate(_)) => Ok(certified),
            Err(error) => Err(unusable(error)),
        }
    }
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with Rust and a C compiler alone")]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn unusable(cause: impl ToString) -> Error {
    Error::Settings(cause.to_string())
}

fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, Error> {
    match CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>() {
        Ok(all) if !all.is_empty() => Ok(all),
        _ => Err(unusable("a certificate is not in PEM form")),
    }
}
