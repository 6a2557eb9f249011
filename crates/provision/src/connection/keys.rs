//! Reads the keys that log in to a machine, and those that the machine must present. No message quotes a key.

use std::sync::Arc;

use russh::keys::ssh_key::certificate::CertType;
use russh::keys::{self, Algorithm, Certificate, HashAlg, PrivateKey, PublicKey, PublicKeyOrCertificate};

use super::Hop;
use crate::failure::ProvisionFailure;

/// The key to log in with.
pub struct Identity {
    pub key: Arc<PrivateKey>,
    pub certificate: Option<Certificate>,
}

impl Identity {
    pub fn of(hop: &Hop) -> Result<Option<Identity>, ProvisionFailure> {
        let prefix = hop.prefix;
        let Some(text) = &hop.private_key else { return Ok(None) };
        let key = private_key(prefix, text)?;
        let certificate = match &hop.certificate {
            Some(text) => Some(certificate_for(&key, prefix, text)?),
            None => None,
        };
        Ok(Some(Identity { key: Arc::new(key), certificate }))
    }
}

fn certificate_for(key: &PrivateKey, prefix: &str, text: &str) -> Result<Certificate, ProvisionFailure> {
    let Ok(certificate) = Certificate::from_openssh(tidy(text).trim()) else {
        return Err(ProvisionFailure::new(format!("{prefix}certificate is not an OpenSSH certificate."))
            .hint("Give the contents of the file that ends in -cert.pub."));
    };
    if certificate.public_key() != key.public_key().key_data() {
        return Err(ProvisionFailure::new(format!(
            "{prefix}certificate was issued for another key than {prefix}private_key."
        )));
    }
    Ok(certificate)
}

/// Undoes what editors and heredocs do to a key.
fn tidy(text: &str) -> String {
    text.trim_start_matches('\u{feff}').lines().flat_map(|line| [line.trim(), "\n"]).collect()
}

fn private_key(prefix: &str, text: &str) -> Result<PrivateKey, ProvisionFailure> {
    let text = tidy(text);
    keys::decode_secret_key(&text, None).map_err(|error| {
        if matches!(error, keys::Error::KeyIsEncrypted) || text.contains("ENCRYPTED") {
            return ProvisionFailure::new(format!("{prefix}private_key needs a passphrase."))
                .hint(format!("Load the key into an agent with `ssh-add`, and leave {prefix}private_key out."));
        }
        let failure =
            ProvisionFailure::new(format!("{prefix}private_key is not an RSA, ECDSA or Ed25519 private key."));
        if PublicKey::from_openssh(text.trim()).is_ok() {
            failure.hint("It is a public key. Give its private half.")
        } else if !text.contains("BEGIN") {
            failure.hint("Give the key's contents, not its path: file(\"~/.ssh/id_ed25519\").")
        } else {
            failure
        }
    })
}

/// A line may begin with a host name, as `ssh-keyscan` prints it.
fn host_key_in(line: &str) -> Option<PublicKey> {
    if line.starts_with("@revoked") {
        return None;
    }
    let words: Vec<&str> = line.split_whitespace().collect();
    words.windows(2).find_map(|pair| PublicKey::from_openssh(&pair.join(" ")).ok())
}

/// The keys that a host may present, or that may have signed its certificate.
#[derive(Clone)]
pub struct HostKeys {
    host: String,
    keys: Vec<PublicKey>,
}

impl HostKeys {
    pub fn of(hop: &Hop) -> Result<Option<HostKeys>, ProvisionFailure> {
        let Some(text) = &hop.host_key else { return Ok(None) };
        let invalid = || {
            ProvisionFailure::new(format!("{}host_key is not an OpenSSH public key.", hop.prefix))
                .hint("It should look like \"ssh-ed25519 AAAA...\".")
        };
        let mut keys = Vec::new();
        for line in tidy(text).lines() {
            if !line.is_empty() && !line.starts_with('#') {
                keys.push(host_key_in(line).ok_or_else(invalid)?);
            }
        }
        if keys.is_empty() {
            return Err(invalid());
        }
        Ok(Some(HostKeys { host: hop.endpoint.host.value.clone(), keys }))
    }

    pub fn has_kind(&self, algorithm: &Algorithm) -> bool {
        self.keys
            .iter()
            .map(PublicKey::algorithm)
            .any(|ours| ours == *algorithm || ours.is_rsa() && algorithm.clone().is_rsa())
    }

    pub fn accept(&self, presented: &PublicKeyOrCertificate) -> bool {
        self.keys.iter().any(|key| key.key_data() == presented.public_key().key_data())
            || presented.certificate().is_some_and(|certificate| self.vouch_for(certificate))
    }

    fn vouch_for(&self, certificate: &Certificate) -> bool {
        let authorities: Vec<_> = self.keys.iter().map(|key| key.fingerprint(HashAlg::Sha256)).collect();
        let hosts = certificate.valid_principals();
        let now = jiff::Timestamp::now().as_second().unsigned_abs();
        certificate.cert_type() == CertType::Host
            && certificate.critical_options().is_empty()
            && (hosts.is_empty() || hosts.contains(&self.host))
            && certificate.validate_at(now, &authorities).is_ok()
    }
}
