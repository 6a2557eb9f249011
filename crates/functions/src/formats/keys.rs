//! `rsadecrypt`, and the private keys that it reads.

use rsa::pkcs1::DecodeRsaPrivateKey;
use rsa::pkcs8::DecodePrivateKey;
use rsa::{Pkcs1v15Encrypt, PrivateKey};
use terrane_eval::{Call, CallError};
use terrane_value::Type;

use super::base64;
use crate::Library;
use crate::arguments::{Arguments, CallResult, function, string};

pub fn define(library: &mut Library) {
    library.add(
        "rsadecrypt",
        "Decrypts Base64 ciphertext, in PKCS #1 v1.5, with an RSA private key.",
        function([string("ciphertext"), string("privatekey")], Type::String, decrypt),
    );
}

fn decrypt(call: &Call) -> CallResult {
    let ciphertext = base64::decode(call.text(0)).map_err(|problem| CallError::argument(0, problem))?;
    let key = read_key(call.text(1)).ok_or_else(|| {
        CallError::argument(
            1,
            "an RSA private key without a passphrase is required, in PKCS #1, PKCS #8 or OpenSSH form",
        )
    })?;
    let plain = key.decrypt(Pkcs1v15Encrypt, &ciphertext);
    let plain = plain.map_err(|_| CallError::general("this key does not decrypt the ciphertext"))?;
    Ok(base64::decoded_text(plain).map_err(CallError::general)?.into())
}

fn read_key(text: &str) -> Option<PrivateKey> {
    // Keys come with comments around them and lines of any length, which the PEM readers refuse.
    let (label, rest) = text.split_once("-----BEGIN ")?.1.split_once("-----")?;
    let der = base64::decode(&rest.split_once("-----END ")?.0.replace([' ', '\t'], "")).ok()?;
    match label {
        "RSA PRIVATE KEY" => PrivateKey::from_pkcs1_der(&der).ok(),
        "PRIVATE KEY" => PrivateKey::from_pkcs8_der(&der).ok(),
        "OPENSSH PRIVATE KEY" => ssh_key::PrivateKey::from_bytes(&der).ok()?.key_data().rsa()?.try_into().ok(),
        _ => None,
    }
}
