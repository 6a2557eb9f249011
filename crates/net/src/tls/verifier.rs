//! Judges a server's certificate, as strictly as each protocol and mode asks.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, SignatureScheme};

use super::Authorities;

/// What a server's certificate has to prove.
#[derive(Debug)]
pub enum ServerCheck {
    /// Not even that the server holds its key, since any key would do. So rustls never reads the certificate, and
    /// does not refuse one of X.509 version 1, or one with a short key.
    Nothing,
    /// That one of these has signed it, for whatever name.
    Authority(Authorities),
    /// That one of these has signed it for the server's name.
    AuthorityAndName(Authorities),
    /// As `AuthorityAndName`, but it may also be one of these itself, as Go's HTTP client allows. A name given here
    /// stands for the server's.
    Web(Authorities, Option<ServerName<'static>>),
}

#[derive(Debug)]
pub(super) struct Verifier {
    pub check: ServerCheck,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let signed_by = |authorities: &Authorities| {
            let parsed = ParsedCertificate::try_from(own)?;
            verify_server_cert_signed_by_trust_anchor(&parsed, &authorities.roots, chain, now, self.algorithms.all)
        };
        let has_name = |name| verify_server_name(&ParsedCertificate::try_from(own)?, name);
        match &self.check {
            ServerCheck::Nothing => {}
            ServerCheck::Authority(authorities) => signed_by(authorities)?,
            ServerCheck::AuthorityAndName(authorities) => {
                signed_by(authorities)?;
                has_name(name)?;
            }
            ServerCheck::Web(authorities, other_name) => {
                match signed_by(authorities) {
                    // A self-signed certificate is usually marked as an authority, which rustls allows no server to
                    // be. It passes if the user trusts that very certificate. Its dates were checked before its marks.
                    Err(Error::InvalidCertificate(CertificateError::Other(_)))
                        if authorities.certificates.contains(own) => {}
                    verdict => verdict?,
                }
                has_name(other_name.as_ref().unwrap_or(name))?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match self.check {
            ServerCheck::Nothing => Ok(HandshakeSignatureValid::assertion()),
            _ => verify_tls12_signature(message, certificate, signature, &self.algorithms),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match self.check {
            ServerCheck::Nothing => Ok(HandshakeSignatureValid::assertion()),
            _ => verify_tls13_signature(message, certificate, signature, &self.algorithms),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::tls::{certificates, provider};

    fn self_signed() -> Vec<CertificateDer<'static>> {
        certificates(include_bytes!("../../tests/fixtures/self-signed.pem")).unwrap()
    }

    fn passes(check: ServerCheck, name: &str, year: u64) -> bool {
        let verifier = Verifier { check, algorithms: provider().signature_verification_algorithms };
        let now = UnixTime::since_unix_epoch(Duration::from_secs((year - 1970) * 365 * 24 * 3600));
        verifier.verify_server_cert(&self_signed()[0], &[], &name.try_into().unwrap(), &[], now).is_ok()
    }

    #[test]
    fn a_self_signed_server_passes_only_when_trusted_named_and_current() {
        for (trusted, name, year, expected) in [
            (true, "a.test", 2030, true),
            (false, "a.test", 2030, false),
            (true, "b.test", 2030, false),
            (true, "a.test", 2020, false),
            (true, "a.test", 2040, false),
        ] {
            let authorities = Authorities::new(if trusted { self_signed() } else { Vec::new() });
            assert_eq!(passes(ServerCheck::Web(authorities, None), name, year), expected, "{trusted} {name} {year}");
        }
    }

    #[test]
    fn the_other_checks_let_no_authority_be_a_server() {
        for check in [ServerCheck::Authority, ServerCheck::AuthorityAndName] {
            assert!(!passes(check(Authorities::new(self_signed())), "a.test", 2030));
        }
        assert!(passes(ServerCheck::Nothing, "b.test", 2040));
    }
}
