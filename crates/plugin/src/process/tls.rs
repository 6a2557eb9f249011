//! Mutual TLS with a plugin that listens on a port, which any user of the machine can reach.
//!
//! Each side makes a certificate for this one launch and hands it over in private: ours in a variable, the plugin's
//! in its greeting. Each then accepts that certificate alone.

use std::io;
use std::sync::Arc;

use p521::ecdsa::signature::Verifier;
use p521::ecdsa::{Signature, VerifyingKey};
use rcgen::CertifiedKey;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{
    AlgorithmIdentifier, CertificateDer, InvalidSignature, PrivateKeyDer, ServerName, SignatureVerificationAlgorithm,
    UnixTime, alg_id,
};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, SignatureScheme};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

const NAME: &str = "localhost";

/// Go's plugin library signs with this alone, and `ring` lacks it.
const ALGORITHMS: WebPkiSupportedAlgorithms =
    WebPkiSupportedAlgorithms { all: &[&P521], mapping: &[(SignatureScheme::ECDSA_NISTP521_SHA512, &[&P521])] };

/// Our side's certificate and key.
pub struct Identity(CertifiedKey<rcgen::KeyPair>);

impl Identity {
    pub fn new() -> Result<Identity, rcgen::Error> {
        rcgen::generate_simple_self_signed([NAME.to_owned()]).map(Identity)
    }

    pub fn certificate_as_pem(&self) -> String {
        self.0.cert.pem()
    }

    /// Fails unless the other end holds the key of `theirs`.
    pub async fn secure<S>(&self, stream: S, theirs: &[u8]) -> io::Result<TlsStream<S>>
    where
        S: AsyncRead + AsyncWrite + Unpin,
    {
        let settings = self.settings(theirs).map_err(io::Error::other)?;
        let name = ServerName::try_from(NAME).map_err(io::Error::other)?;
        TlsConnector::from(Arc::new(settings)).connect(name, stream).await
    }

    #[expect(deprecated, reason = "the connection never leaves the machine, so it needs no post-quantum key exchange")]
    fn settings(&self, theirs: &[u8]) -> Result<ClientConfig, rustls::Error> {
        let key = PrivateKeyDer::Pkcs8(self.0.signing_key.serialize_der().into());
        let mut settings = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Only(theirs.to_vec())))
            .with_client_auth_cert(vec![self.0.cert.der().clone()], key)?;
        settings.alpn_protocols = vec![b"h2".to_vec()];
        Ok(settings)
    }
}

/// Accepts one certificate. The usual checks would refuse it, since it is marked as an authority.
#[derive(Debug)]
struct Only(Vec<u8>);

impl ServerCertVerifier for Only {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if **shown == self.0 {
            Ok(ServerCertVerified::assertion())
        } else {
            Err(CertificateError::UnknownIssuer.into())
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &ALGORITHMS)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &ALGORITHMS)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        ALGORITHMS.supported_schemes()
    }
}

#[derive(Debug)]
struct P521;

impl SignatureVerificationAlgorithm for P521 {
    fn verify_signature(&self, key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        let verify = || VerifyingKey::from_sec1_bytes(key)?.verify(message, &Signature::from_der(signature)?);
        verify().map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_P521
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_SHA512
    }
}

#[cfg(test)]
mod tests {
    use p521::ecdsa::SigningKey;
    use p521::ecdsa::signature::Signer;

    use super::*;

    #[test]
    fn a_signature_counts_only_for_its_key_and_its_message() {
        let key_of = |seed| SigningKey::from_slice(&[&[0][..], &[seed; 65]].concat()).unwrap();
        let signature: Signature = key_of(1).sign(b"hello");
        let verifies = |seed, message: &[u8]| {
            let key = VerifyingKey::from(&key_of(seed)).to_sec1_bytes();
            P521.verify_signature(&key, message, signature.to_der().as_bytes()).is_ok()
        };
        assert_eq!([verifies(1, b"hello"), verifies(2, b"hello"), verifies(1, b"hullo")], [true, false, false]);
    }
}
