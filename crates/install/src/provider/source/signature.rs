//! OpenPGP signatures over lists of checksums.

use std::time::{Duration, SystemTime};

use pgp::composed::{Deserializable, DetachedSignature, SignedPublicKey, SignedPublicSubKey};
use pgp::packet::{Signature, SignatureType};
use pgp::types::{ExpirationDuration, KeyDetails};
use terrane_diagnostic::Diagnostic;

use super::Trust;
use crate::remote::failure;

/// Checks a detached signature against the keys that a registry lists.
///
/// A key that has expired still counts, since old releases are never signed again. A revoked key does not.
pub(super) fn verify(document: &[u8], signature: &[u8], armored_keys: &[&str]) -> Result<Trust, Diagnostic> {
    let refusal = |cause: &str| {
        failure(format!("The signature of the publisher's checksums is not valid: {cause}."))
            .hint("Do not use this release. Tell its publisher or the registry.")
    };
    let (signatures, _) = DetachedSignature::from_reader_many(signature).map_err(|_| refusal("it is not OpenPGP"))?;
    let signatures: Vec<Signature> =
        signatures.map_while(Result::ok).map(|detached| detached.signature).filter(is_of_data).collect();
    // A key that cannot be read must not hide another that can.
    let keys = armored_keys.iter().filter_map(|text| SignedPublicKey::from_string_many(text).ok());
    let mut keys = keys.flat_map(|(keys, _)| keys.map_while(Result::ok));
    let signer = keys.find(|key| signatures.iter().any(|signature| has_signed(key, signature, document)));
    let signer = signer.ok_or_else(|| refusal("none of the registry's keys signed this list"))?;
    if !signer.details.revocation_signatures.is_empty() {
        return Err(refusal("its key has been revoked"));
    }
    let expired = expiry(&signer).is_some_and(|end| end < SystemTime::now());
    Ok(Trust::Signed { key_id: hex::encode_upper(signer.legacy_key_id()), expired })
}

/// Other kinds of signature do not cover the document's bytes.
fn is_of_data(signature: &Signature) -> bool {
    matches!(signature.typ(), Some(SignatureType::Binary | SignatureType::Text))
}

fn has_signed(key: &SignedPublicKey, signature: &Signature, document: &[u8]) -> bool {
    let by_subkey =
        |subkey: &SignedPublicSubKey| signature.verify(&subkey.key, document).is_ok() && may_sign(key, subkey);
    signature.verify(&key.primary_key, document).is_ok() || key.public_subkeys.iter().any(by_subkey)
}

fn may_sign(key: &SignedPublicKey, subkey: &SignedPublicSubKey) -> bool {
    let binds = |signature: &Signature| {
        signature.key_flags().sign() && signature.verify_subkey_binding(&key.primary_key, &subkey.key).is_ok()
    };
    let revokes = |signature: &Signature| signature.typ() == Some(SignatureType::SubkeyRevocation);
    subkey.signatures.iter().any(binds) && !subkey.signatures.iter().any(revokes)
}

/// When a key expires, as the latest of its signatures on itself says.
fn expiry(key: &SignedPublicKey) -> Option<SystemTime> {
    let is_own = |signature: &&Signature| signature.issuer_key_id().contains(&&key.legacy_key_id());
    let own = key.details.users.iter().flat_map(|user| &user.signatures).filter(is_own);
    match own.max_by_key(|signature| signature.created().map(SystemTime::from))?.key_expiration_time()? {
        ExpirationDuration::NoExpiration => None,
        ExpirationDuration::Expiring { duration } => {
            Some(SystemTime::from(key.created_at()) + Duration::from_secs(duration.get().into()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The fixtures are keys made with GnuPG, and their signatures of "checksums\n". Gives whether the key has expired.
    fn check(name: &str, document: &str) -> Result<bool, Diagnostic> {
        let read =
            |extension| std::fs::read_to_string(format!("tests/fixtures/signatures/{name}.{extension}")).unwrap();
        let trust = verify(document.as_bytes(), read("sig").as_bytes(), &["not a key", &read("asc")])?;
        Ok(matches!(trust, Trust::Signed { expired: true, .. }))
    }

    #[test]
    fn subkeys_and_expired_keys_count_but_revoked_ones_do_not() {
        assert_eq!(check("subkey", "checksums\n"), Ok(false));
        assert_eq!(check("expired", "checksums\n"), Ok(true));
        assert!(check("revoked", "checksums\n").unwrap_err().detail.contains("revoked"));
        assert!(check("subkey", "other\n").unwrap_err().detail.contains("none of the registry's keys"));
    }
}
